"""Uploads of text and Markdown, and the jobs that clients expect them to be."""

from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.core.errors import NotFound
from awareness.protocol.requests import uploaded_text
from memories.catalog import memory_of_event
from memories.events.recording import Outcome
from memories.events.uploads import record_document

_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}


class JobReply(TypedDict):
    job_id: str
    status: str


class UploadReply(TypedDict):
    upload_job_id: str
    status: str
    session_id: str
    ids: list[str]
    written: int
    redactions: dict[str, int]


class Upload(Endpoint):
    @documented(
        "Record a text or Markdown file",
        request={"multipart/form-data": _FORM},
        reply=UploadReply,
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        name, text = uploaded_text(request._request)
        session, receipt = record_document(self.caller, memory, name, text)
        return Response(
            UploadReply(
                upload_job_id=receipt.ids[0],
                status="completed",
                session_id=session,
                ids=receipt.ids,
                written=receipt.outcomes.count(Outcome.WRITTEN),
                redactions=receipt.redactions,
            )
        )


class Job(Endpoint):
    """All work is done before the reply, so a job is the id of its first event."""

    @documented("A write's job, which is always complete", reply=JobReply)
    @by_user
    def get(self, request: Request, job_id: str) -> Response:
        return _job(job_id, memory_of_event(self.caller, job_id) is not None)


class UploadJob(Endpoint):
    @documented("An upload's job, which is always complete", reply=JobReply)
    @by_user
    def get(self, request: Request, memory_id: str, job_id: str) -> Response:
        return _job(job_id, self.memory() == memory_of_event(self.caller, job_id))


def _job(job_id: str, exists: bool) -> Response:
    if not exists:
        raise NotFound("No such job.")
    return Response(JobReply(job_id=job_id, status="completed"))
