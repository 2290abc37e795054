"""The routes that recall."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.protocol.context.injection import InjectInput, InjectReply, inject
from awareness.protocol.context.opening import ContextInput, ContextReply, context
from awareness.protocol.events.recall import RecallInput, RecallReply, answer, parse_recall


class Retrieve(Endpoint):
    @documented("Search a memory", request=RecallInput, reply=RecallReply)
    def post(self, request: Request, memory_id: str) -> Response:
        return Response(answer(self.caller, self.memory(), parse_recall(self.body())))


class Context(Endpoint):
    @documented("What to tell an agent at its start", reply=ContextReply, parameters=[ContextInput])
    def get(self, request: Request, memory_id: str) -> Response:
        return Response(context(self.caller, self.memory(), self.query(ContextInput)))


class Inject(Endpoint):
    @documented(
        "What a hook should tell the model, unasked", request=InjectInput, reply=InjectReply
    )
    def post(self, request: Request, memory_id: str) -> Response:
        return Response(inject(self.caller, self.memory(), self.body()))
