"""A file's story, and the checking of citations."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.core.ids import parse_id
from awareness.protocol.code.citations import (
    CitedListInput,
    CitedListReply,
    FindingsInput,
    FindingsReply,
    describe_cited,
)
from awareness.protocol.code.story import StoryInput, StoryReply, describe_story
from awareness.workflows.story import story_of
from memories.knowledge import citations


class Why(Endpoint):
    @documented("Tell the story of a file", request=StoryInput, reply=StoryReply)
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), StoryInput.parse(self.body())
        story = story_of(memory, given.names(), given.limit, with_commits=given.commits)
        return Response(describe_story(given.path, story))


class Citations(Endpoint):
    @documented("List the cards that cite code", reply=CitedListReply, parameters=[CitedListInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        cards, given = citations.citing_cards(self.memory()), self.query(CitedListInput)
        rest = cards.filter(id__gt=parse_id(given.after)) if given.after else cards
        return Response(CitedListReply(cards=[*map(describe_cited, rest[: given.limit])]))

    @documented(
        "Report what a check on the default branch found",
        request=FindingsInput,
        reply=FindingsReply,
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), FindingsInput.parse(self.body())
        stale = citations.note_findings(self.caller, memory, given.read())
        return Response(FindingsReply(stale=[*map(str, stale)]))
