"""Make a card of each standing rule that a user lays down in a conversation."""

import re
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Value
from django.db.models.functions import Lower
from django.db.models.lookups import In

from memories.events.recording import NewEvent
from memories.knowledge import card_queries, card_sources, cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.knowledge.standing_rules import find_rules

PREFERENCE = "personal_preference"
MOST_RULES_IN_A_TURN = 10
# What a user asks to have kept for themselves must not become a rule for their colleagues.
_FOR_ONESELF = re.compile(
    r"\b(?:(?:all|any|every|across)(?: of)?(?: my)? (?:projects?|repos?|repositor(?:y|ies))"
    r"|personal (?:preference|memory)|as personal|(?:just|only) for me|for me only)\b",
    re.IGNORECASE,
)


def keep_rules(writer: KnowledgeWriter, turn: NewEvent, event_id: UUID) -> None:
    preferences = card_queries.current_cards(writer.memory).filter(category=PREFERENCE)
    # Redacted whole, since a sentence may lie within a private span.
    said = writer.memory.redactor().text(turn.content) if turn.actor == "user" else ""
    if writer.caller.personal and _FOR_ONESELF.search(said):
        return
    origin = Origin(turn.session_id, source_event_id=event_id, occurred_at=turn.occurred_at)
    for rule in find_rules(said)[:MOST_RULES_IN_A_TURN]:
        if known := preferences.filter(saying([rule])).first():
            words = {"title": known.title, "summary": known.summary}
            card_sources.note_repeat(writer, known, words, origin)
        else:
            draft = Draft(summary=rule, category=PREFERENCE, metadata=turn.metadata)
            cards.save_card(writer, draft, origin)


def saying(rules: Iterable[str]) -> In:
    """For a `summary` that is one of these rules, in any letter case and with any final stop."""
    forms = {rule.rstrip(".! ") + end for rule in rules for end in ("", ".", "!")}
    return In(Lower("summary"), [Lower(Value(each)) for each in forms])
