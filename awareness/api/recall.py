"""The routes that recall."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.protocol.context.injection import InjectInput, InjectReply, describe_injection
from awareness.protocol.context.opening import ContextInput, ContextReply, describe_context
from awareness.protocol.events.recall import RecallInput, RecallReply, describe_recall
from awareness.workflows import told
from awareness.workflows.context import brief
from awareness.workflows.finding import find
from awareness.workflows.injection import inject


class Retrieve(Endpoint):
    @documented("Search a memory", request=RecallInput, reply=RecallReply)
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), RecallInput.parse(self.body())
        recalled = find(self.caller, memory, given.as_query(), agent_role=given.agent_role)
        return Response(describe_recall(memory.id, given, recalled))


class Context(Endpoint):
    @documented("What to tell an agent at its start", reply=ContextReply, parameters=[ContextInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(ContextInput)
        briefing = brief(self.caller, memory, given.wanted())
        return Response(describe_context(memory.id, given, briefing))


class Inject(Endpoint):
    @documented(
        "What a hook should tell the model, unasked", request=InjectInput, reply=InjectReply
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), InjectInput.parse(self.body())
        moment = given.moment()
        reply, record = describe_injection(given, inject(self.caller, memory, moment, given.show))
        told.keep(self.caller, memory, moment, record)
        return Response(reply)
