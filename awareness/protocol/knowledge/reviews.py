"""The review list, of cards that are in doubt."""

from typing import NotRequired, TypedDict

from awareness.core.marks import Citation
from awareness.protocol.fields import Count
from awareness.protocol.knowledge.cards import CardBrief, brief_card
from awareness.protocol.listing import ForUserInput, ListInput
from memories.models import Review

_ADVICE = {
    Review.Reason.CONTRADICTION: "Supersede the one that is wrong, or dismiss this.",
    Review.Reason.DUPLICATE: "Supersede or delete one of them, or dismiss this.",
    Review.Reason.STALE: "Edit, archive or delete it, or dismiss this.",
    Review.Reason.CITATION: "Its code has changed. Supersede it, or dismiss this if it holds.",
}


class ReviewListInput(ListInput, ForUserInput):
    limit = Count(1, 100, default=20)


class ReviewReply(TypedDict):
    id: str
    reason: str
    # The older first.
    cards: list[CardBrief]
    advice: str
    # For the reason `citation`.
    citations: NotRequired[list[Citation]]


def describe_review(review: Review) -> ReviewReply:
    reply = ReviewReply(
        id=str(review.id),
        reason=review.reason,
        cards=[brief_card(card, 300) for card in (review.card, review.other) if card],
        advice=_ADVICE[Review.Reason(review.reason)],
    )
    if review.reason == Review.Reason.CITATION:
        reply["citations"] = review.card.citations
    return reply
