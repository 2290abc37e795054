"""Changes to one card, as REST and MCP both make them."""

from typing import Any, NotRequired, cast

from awareness.accounts.callers import Caller
from awareness.protocol.events.advice import AdviceReply, describe_advice
from awareness.protocol.knowledge.cards import CardReply, describe_card, parse_card, parse_origin
from awareness.protocol.knowledge.insights import DROPPED
from awareness.workflows.advice import advise
from awareness.workflows.recording import save_card
from billing import quotas
from memories.knowledge.cards import Outcome
from memories.models import Memory

_NOTICES = {
    Outcome.DROPPED: DROPPED,
    Outcome.BACKDATED: "It is older than what its key says now, so it went into the history only.",
}


class SavedReply(CardReply, AdviceReply):
    outcome: str
    redactions: NotRequired[dict[str, int]]
    notice: NotRequired[str]


def save(
    caller: Caller, memory: Memory, body: Any, card_id: str = "", *, compare: bool = True
) -> SavedReply:
    draft = parse_card(body, updates=card_id)
    card, outcome, redactions = save_card(caller, memory, draft, parse_origin(body))
    reworded = outcome in (Outcome.CREATED, Outcome.UPDATED) and (draft.title or draft.summary)
    advice = advise(caller, memory, [], [card.id] if reworded and compare else [])
    reply = cast(SavedReply, {**describe_card(card), **describe_advice(advice), "outcome": outcome})
    if redactions:
        reply["redactions"] = redactions
    if notice := f"{_NOTICES.get(outcome, '')} {quotas.grace_notice(caller.workspace_id)}".strip():
        reply["notice"] = notice
    return reply
