"""The review list, and the buttons that settle one doubt wherever it is shown."""

from django.http import HttpResponse

from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.dashboard.knowledge import authors
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows import browsing
from memories.knowledge import card_queries, cards, reviews
from memories.knowledge.origin import lock_for_change
from memories.models import Review

_REVIEWS_SHOWN = 10


@memory_page
def review_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        return visit.done(_settle(visit), "reviews")
    doubts = browsing.reviews_with_cards(visit.memory)
    return visit.render("knowledge/reviews", reviews=visit.paged(doubts, size=_REVIEWS_SHOWN))


def _settle(visit: MemoryVisit) -> str:
    caller, memory, form = visit.caller, visit.memory, visit.form
    lock_for_change(caller, memory)
    try:
        review = reviews.get_review(memory, form.get("review"))
    except NotFound as refusal:
        raise _why_it_is_gone(visit) or refusal from None
    visit.expect(review.findings, what="checked its code again")
    if "retire" in form:
        cards.supersede(caller, memory, review.card_id)
        return "Retired. It is kept, but agents no longer see it."
    if "keep" in form:
        return _keep_only(visit, review, form["keep"])
    reviews.dismiss(caller, memory, review.id)
    if review.reason == Review.Reason.CITATION:
        if not card_queries.get_card(memory, review.card_id).citations:
            return "Confirmed. The code that it cited is gone, so it now cites none."
        return "Confirmed for the code as it is now. It comes back if that changes again."
    return f"{'Both are' if review.other else 'It is'} kept, and this will not be raised again."


def _keep_only(visit: MemoryVisit, review: Review, card_id: str) -> str:
    if not review.other or parse_id(card_id) not in (review.card_id, review.other_id):
        raise Invalid("That card is not one of these two.")
    kept, lost = sorted((review.card, review.other), key=lambda x: x.id != parse_id(card_id))
    cards.supersede(visit.caller, visit.memory, lost.id, kept.id)
    pin = " The one that stays has its pin." if lost.pinned and not kept.pinned else ""
    return f"“{lost.title}” is superseded, and agents no longer see it.{pin}"


def _why_it_is_gone(visit: MemoryVisit) -> Conflict | None:
    """An edit takes the review away, so the form names its cards too."""
    if not (ids := {parse_id(each) for each in visit.form.get("cards", "").split()}):
        return None
    shown = list(card_queries.all_cards(visit.memory).filter(id__in=ids).order_by("-updated_at"))
    review_id = parse_id(visit.form.get("review"))
    # To confirm a citation takes its review away too, but makes no new version.
    is_confirmed = [str(each.version) for each in shown] == [visit.form.get("version")]
    if len(shown) < len(ids):
        happened = "One of its cards was deleted"
    elif retired := next((each for each in shown if not each.live), None):
        happened = (
            f"{authors.editor_of(visit.memory, retired) or 'Someone'} retired “{retired.title}”"
        )
    elif expired := next((each for each in shown if each.has_expired), None):
        happened = f"“{expired.title}” expired"
    elif is_confirmed or visit.memory.rows(Review).filter(id=review_id).exists():
        happened = "Someone settled this"
    else:
        happened = (
            f"{authors.editor_of(visit.memory, shown[0]) or 'Someone'} changed “{shown[0].title}”"
        )
    return Conflict(f"{happened} in the meantime. Nothing was done.")
