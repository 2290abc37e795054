"""Put right what agents are told, be it a card, a skill or an event.

An event stays as it was said. It is outdated the way that any event is: by way of a card that has
its words, and is retired.
"""

from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.text import clip
from awareness.workflows import curation
from memories.knowledge import card_queries, card_sources, cards, skills
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Card, CardVersion, Event, Memory, Skill


@transaction.atomic
def correct(
    caller: Caller, memory: Memory, wrong: Card | Event, *, title: str | None, text: str | None
) -> curation.Saved:
    """Saves the card that says what is true. What is None of a card stays as it is."""
    if isinstance(wrong, Card):
        draft = Draft(title=title, summary=text, updates=str(wrong.id))
        return curation.save(caller, memory, draft, compare=False)
    said = _as_card(caller, memory, wrong)
    draft = Draft(title=title, summary=text, details={"files": wrong.files} if wrong.files else {})
    right = curation.save(caller, memory, draft, Origin(user_id=wrong.user_id), compare=False)
    cards.supersede(caller, memory, said.id, right.card.id)
    return right


@transaction.atomic
def mark_outdated(caller: Caller, memory: Memory, wrong: Card | Skill | Event) -> None:
    """It is kept, and no hook tells it again."""
    if isinstance(wrong, Skill):
        skills.edit(caller, memory, wrong.id, skills.SkillDraft(status=Skill.Status.ARCHIVED))
    else:
        card = wrong if isinstance(wrong, Card) else _as_card(caller, memory, wrong)
        cards.supersede(caller, memory, card.id)


def still_told_from(memory: Memory, event: Event) -> list[Card]:
    """The current cards that were drawn from it. Outdating an event leaves them as they are."""
    drawn = memory.rows(CardVersion).filter(source_event_id=event.id).values("card")
    return list(card_queries.current_cards(memory).filter(id__in=drawn).order_by("id"))


def _as_card(caller: Caller, memory: Memory, event: Event) -> Card:
    writer = KnowledgeWriter(caller, memory)
    origin = Origin(event.session_id, event.user_id, source_event_id=event.id)
    text = clip(event.content, limits.CARD_CHARS)
    words = {"title": cards.title_from(text), "summary": text}
    # Such a card that was deleted cannot come back under the same words.
    while card_sources.is_barred(memory, Card(**writer.stamp(origin)), words):
        words["title"] += " (again)"
    return cards.save_card(writer, Draft(title=words["title"], summary=text), origin)[0]
