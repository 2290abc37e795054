"""Save one card or one page, where a fault is an error and not a skipped item."""

from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.errors import Conflict, Invalid
from awareness.workflows.advice import Advice, advise
from billing import quotas
from memories.knowledge import card_sources, cards, pages
from memories.knowledge.cards import Draft, Outcome
from memories.knowledge.origin import NOBODY, KnowledgeWriter, Origin, lock_for_change
from memories.models import Card, Memory
from memories.models.events import PAGE

_PLACE = ("files", "commit", "branch", "citations")


@dataclass(frozen=True)
class Saved:
    card: Card
    outcome: Outcome
    redactions: dict[str, int]
    advice: Advice
    # That the plan's limit has been passed.
    notice: str


@dataclass(frozen=True)
class PageChange:
    # Such as people/sam.
    path: str
    text: str
    # The heading of the one section that the text replaces.
    section: str = ""
    title: str | None = None
    version: int | None = None
    agent_role: str = ""
    session_id: str = ""
    # Each end user has pages of their own.
    user_id: str = ""


def save(
    caller: Caller, memory: Memory, draft: Draft, origin: Origin = NOBODY, *, compare: bool = True
) -> Saved:
    if memory.is_personal:
        # It holds in every project, wherever it was said.
        draft = replace(draft, details={x: y for x, y in draft.details.items() if x not in _PLACE})
    with transaction.atomic():
        card, outcome = cards.save_card(KnowledgeWriter(caller, memory), draft, origin)
    redactions = dict(memory.redactions)
    reworded = outcome in (Outcome.CREATED, Outcome.UPDATED) and (draft.title or draft.summary)
    advice = advise(caller, memory, [], [card.id]) if reworded and compare else Advice()
    return Saved(card, outcome, redactions, advice, quotas.grace_notice(caller.workspace_id))


@transaction.atomic
def create(caller: Caller, memory: Memory, draft: Draft, origin: Origin = NOBODY) -> Saved:
    """Unlike `save`, it never takes a repeat for a change to the card that is there."""
    saved = save(caller, memory, draft, origin)
    # Under its key, a card is replaced by its own next version.
    is_meant = saved.outcome == Outcome.UPDATED and str(saved.card.id) == draft.supersedes
    if saved.outcome != Outcome.CREATED and not (is_meant and draft.key):
        raise Conflict(
            f"summary: the {saved.card.kind} “{saved.card.title}” says exactly this already. "
            "Nothing was added or changed."
        )
    return saved


@transaction.atomic
def create_page(caller: Caller, memory: Memory, change: PageChange) -> Saved:
    lock_for_change(caller, memory)
    if page := pages.find_page(memory, change.path, change.user_id):
        raise Conflict(f"name: the page {page.key} is there already. Edit it, or use another name.")
    return save_page(caller, memory, change)


@transaction.atomic
def save_page(caller: Caller, memory: Memory, change: PageChange) -> Saved:
    # From the read on, so that two sections written at once both land.
    writer = KnowledgeWriter(caller, memory)
    change = replace(change, user_id=memory.user(change.user_id))
    origin = Origin(change.session_id, change.user_id, change.agent_role)
    old, text = _page_to_change(writer, change), change.text
    if change.section:
        # Redacted first, or a tag that it leaves open would swallow the sections after it.
        text = pages.with_section(old.summary if old else "", change.section, memory.redact(text))
    draft = Draft(title=change.title, summary=text.strip(), version=change.version)
    if old:
        draft = replace(draft, updates=str(old.id))
    else:
        name = change.path.strip("/ ").partition("/")[2].strip()
        title = name if change.title is None else change.title
        draft = replace(draft, key=pages.page_key(change.path), title=title, category=PAGE)
    _check_lengths(draft)
    saved = save(caller, memory, draft, origin, compare=False)
    if old and saved.card.summary == old.summary:
        card_sources.note_repeat(writer, saved.card, _repeated(memory, saved.card, change), origin)
    return saved


def _page_to_change(writer: KnowledgeWriter, change: PageChange) -> Card | None:
    """A user's own page hides the shared one, whose other sections it must therefore keep."""
    own = pages.find_page(writer.memory, change.path, change.user_id)
    if own or not (change.user_id and change.section):
        return own
    shared = pages.find_page(writer.memory, change.path)
    return shared and cards.copy_for(writer, shared, change.user_id)


def _repeated(memory: Memory, page: Card, change: PageChange) -> dict[str, Any]:
    """What a writer has said who changed none of the page's text."""
    if not change.section:
        return {"summary": page.summary} | ({"title": page.title} if change.title else {})
    section = memory.redactor().text(pages.with_section("", change.section, change.text))
    return {"summary": section, card_sources.IS_SECTION: True}


def _check_lengths(page: Draft) -> None:
    """Its path names it, and its sections add up, so the limits of the input are not enough."""
    for name, text, most in (
        ("title", page.title, limits.TITLE_CHARS),
        ("summary", page.summary, limits.CARD_CHARS),
        ("key", page.key, limits.LABEL_CHARS),
    ):
        if text and len(text) > most:
            raise Invalid(f"{name}: longer than {most} characters. Shorten it.")
