"""What a hook asks for, and the reply that it gets."""

import math
from functools import cached_property
from typing import TypedDict

from awareness.core import limits, marks
from awareness.core.ids import parse_id
from awareness.core.timestamps import timestamp_or_none
from awareness.protocol.code.fields import CheckoutInput, Paths
from awareness.protocol.context.injected_text import show_injection, show_opening
from awareness.protocol.context.opening import ContextBudget
from awareness.protocol.fields import (
    Choice,
    Count,
    Flag,
    Identifier,
    Input,
    Object,
    Strings,
    Text,
    Time,
)
from awareness.workflows.injection import Conversation, Injection, Moment, Opening, Shown
from awareness.workflows.told import Keeping, Record
from memories.search import budget

_TOLD_KEPT = 500


class ToldInput(Input):
    ids = Strings(_TOLD_KEPT)
    opened_at = Time()
    compacted_at = Time()
    reminded_at = Count(0, 2**31, default=0)


class InjectInput(CheckoutInput):
    session_id = Identifier(
        required=True, help_text="The conversation, whose own turns are left out."
    )
    prompt = Text(max_length=limits.REQUEST_BYTES, default="", help_text="What the user typed.")
    files = Paths(help_text="Those that the agent has just opened or edited.")
    opening = Choice(
        ["start", "fork", "compaction"], required=False, help_text="Give the opening too."
    )
    as_of = Time(keeps_zone=True, help_text="The user's time and offset, for “yesterday”.")
    token_budget = ContextBudget(default=2500)
    checkpoint = Flag(default=True, help_text="After a compaction, give the checkpoint.")
    told = Object(help_text="From the last reply to this conversation.")
    inherited = Strings(_TOLD_KEPT, help_text="Events that it holds because it is a fork.")
    host = Identifier(help_text="The program that runs the agent, such as codex.")
    request_id = Text(
        help_text="A UUID. Sent again with the same `as_of`, its record replaces the first one."
    )
    sub_agent = Flag(default=False, help_text="A sub-agent of the conversation is to be told.")
    record = Choice(
        [each.value for each in Keeping],
        default=Keeping.ALL.value,
        help_text="What is kept of the answer. `totals` ties it to no conversation.",
    )

    @cached_property
    def earlier(self) -> ToldInput:
        return ToldInput.parse(self.told, within="told.")

    @property
    def still_told(self) -> list[str]:
        """A compaction takes all of it out of the model's window."""
        return [] if self.opening == "compaction" else self.earlier.ids

    def moment(self) -> Moment:
        earlier = self.earlier
        is_whole = not (self.opening == "compaction" or earlier.compacted_at)
        held = [*self.still_told, *(self.inherited if is_whole else [])]
        conversation = Conversation(
            self.session_id,
            {parse_id(each) for each in held},
            earlier.opened_at,
            earlier.compacted_at,
            earlier.reminded_at,
        )
        return Moment(
            conversation,
            self.opening,
            self.prompt,
            self.checkpoint,
            self.as_of,
            self.files,
            frozenset(self.unmerged_branches),
        )

    def show(self, opening: Opening) -> Shown:
        return show_opening(opening, self.token_budget)


class ToldReply(TypedDict):
    ids: list[str]
    opened_at: str | None
    compacted_at: str | None
    reminded_at: int


class InjectReply(TypedDict):
    # Empty when there is nothing worth saying.
    text: str
    ids: list[str]
    told: ToldReply
    # Those on which anything that was weighed was said, each with a commit of it.
    branches: dict[str, str]


def describe_injection(given: InjectInput, chosen: Injection) -> tuple[InjectReply, Record]:
    conversation, unmerged = chosen.conversation, given.unmerged_branches
    text, items = show_injection(chosen, unmerged)
    ids = [str(each) for item in items for each in item.held]
    reply = InjectReply(
        text=given.labelled(text),
        ids=ids,
        told=ToldReply(
            ids=list(dict.fromkeys([*given.still_told, *ids]))[-_TOLD_KEPT:],
            opened_at=timestamp_or_none(conversation.opened_at),
            compacted_at=timestamp_or_none(conversation.compacted_at),
            reminded_at=conversation.reminded_at,
        ),
        branches=chosen.recollections.branches | marks.branches_in(text),
    )
    size = len(marks.labelled(text, unmerged=unmerged).encode())
    return reply, Record(
        items,
        math.ceil(size / budget.BYTES_PER_TOKEN),
        chosen.remind,
        given.host,
        parse_id(given.request_id) if given.request_id else None,
        given.sub_agent,
        Keeping(given.record),
    )
