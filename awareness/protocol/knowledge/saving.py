"""The reply to a saved card or page."""

from collections.abc import Sequence
from typing import NotRequired, cast

from awareness.protocol.events.advice import AdviceReply, describe_advice
from awareness.protocol.fields import as_notice
from awareness.protocol.knowledge.cards import CardReply, describe_card
from awareness.protocol.knowledge.insights import DROPPED
from awareness.workflows.curation import Saved
from memories.knowledge.cards import Outcome

_NOTICES = {
    Outcome.DROPPED: DROPPED,
    Outcome.BACKDATED: "It is older than what its key says now, so it went into the history only.",
}


class SavedReply(CardReply, AdviceReply):
    outcome: str
    redactions: NotRequired[dict[str, int]]
    notice: NotRequired[str]


def describe_saved(saved: Saved, notices: Sequence[str] = ()) -> SavedReply:
    parts = {**describe_card(saved.card), **describe_advice(saved.advice), "outcome": saved.outcome}
    reply = cast(SavedReply, parts)
    if saved.redactions:
        reply["redactions"] = saved.redactions
    if notice := as_notice([_NOTICES.get(saved.outcome, ""), saved.notice, *notices]):
        reply["notice"] = notice
    return reply
