"""Check what an archived contribution says, since a later deletion may put that into its row."""

from django.core.exceptions import ValidationError

from awareness.archive.rows import checked_value
from awareness.archive.tables import Row
from awareness.core.errors import Invalid
from memories.knowledge import card_sources, graph, skills
from memories.lineage.contributions import Traced
from squads.board import editing
from squads.schedules import catalog as schedules

_TRACED = (
    *(card_sources.STANDING, skills.TRACED, graph.ENTITIES, graph.RELATIONS),
    *(editing.TRACED, schedules.TRACED),
)


def traced_as(kind: str) -> Traced:
    for traced in _TRACED:
        if traced.kind == kind:
            return traced
    raise Invalid("kind: not as an export writes it.")


def checked(traced: Traced, said: Row) -> Row:
    names, given = traced.fields, dict(said)
    if traced is card_sources.STANDING and said == card_sources.WITHDRAWN:
        return said
    if traced is card_sources.STANDING and "effective_at" in said:
        names = (*card_sources.SAID, "effective_at")
        if given.get(card_sources.IS_SECTION) is True and "summary" in said:
            del given[card_sources.IS_SECTION]
    try:
        for name, value in given.items():
            if name not in names:
                raise ValueError
            checked_value(traced.model._meta.get_field(name), value)
    except (ValidationError, ValueError, TypeError, OverflowError):
        raise Invalid("said: not as an export writes it.") from None
    return said
