"""Uploads of text and Markdown, and the jobs that clients expect them to be."""

import codecs
from typing import TypedDict

from django.http.multipartparser import MultiPartParserError
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint, documented
from awareness.core.cleaning import clean_text
from awareness.core.errors import Invalid, NotFound
from memories.catalog import memory_of_event
from memories.documents import record_document
from memories.recording import Outcome

_NOT_TEXT = "file: not text in UTF-8 or UTF-16. Convert it to text or Markdown first."


class UploadInput(serializers.Serializer):
    file = serializers.FileField()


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
        request={"multipart/form-data": UploadInput},
        reply=UploadReply,
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        try:
            file = request._request.FILES.getlist("file")[0]
        except (IndexError, MultiPartParserError):
            raise Invalid("file: required, as a field of a multipart form.") from None
        name, text = clean_text(file.name or ""), _decode(file.read())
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
    def get(self, request: Request, job_id: str) -> Response:
        return _job(job_id, memory_of_event(self.caller, job_id) is not None)


class UploadJob(Endpoint):
    @documented("An upload's job, which is always complete", reply=JobReply)
    def get(self, request: Request, memory_id: str, job_id: str) -> Response:
        return _job(job_id, self.memory() == memory_of_event(self.caller, job_id))


def _job(job_id: str, exists: bool) -> Response:
    if not exists:
        raise NotFound("No such job.")
    return Response(JobReply(job_id=job_id, status="completed"))


def _decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(_NOT_TEXT) from None
    if "\0" in text or text.startswith("%PDF-"):
        raise Invalid(_NOT_TEXT)
    if not text.strip():
        raise Invalid("file: empty.")
    return text.replace("\r\n", "\n")
