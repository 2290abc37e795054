"""The filter fields that recall, listing and deletion have in common."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from django.db.models import Q

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.core.redaction import IDENTIFIERS, forms_of
from awareness.protocol.fields import Identifier, Input, Object, Strings, Time
from memories.events.filters import COLUMNS, EventFilter
from memories.models import Kind, Scope

# The protocol's other names for scopes.
SCOPES = {"full_source": Scope.KNOWLEDGE, "document": Scope.KNOWLEDGE, "insights": Scope.INSIGHT}
SCOPE_KEYS = ("aw_content_scope", "content_scope")
_MOST_VALUES = 100

# A name, and the values that it may have.
Match = tuple[str, list[Any]]


class FilterInput(Input):
    # agent_role is missing on purpose: on a read it says who is asking, and filters nothing.
    session_id = Identifier(help_text="Only this session.")
    user_id = Identifier(help_text="Only this end user.")
    since = Time(help_text="Only from this ISO 8601 time on.")
    until = Time(help_text="Only before this ISO 8601 time.")
    tags = Strings(limits.TAGS, help_text="Only events with all of these tags.")
    metadata_filter = Object(
        limits.METADATA_BYTES,
        help_text="Event fields or metadata keys, each with a value or a list of allowed ones.",
    )

    def event_filter(self) -> EventFilter:
        labels = {"session_id": self.session_id, "user_id": self.user_id}
        matches: list[Match] = [(name, [value]) for name, value in labels.items() if value]
        matches += _matches_in(self.metadata_filter)
        if sum(len(values) for _, values in matches) > _MOST_VALUES:
            raise Invalid(f"metadata_filter: more than {_MOST_VALUES} values. Send fewer.")
        matches = [(name, _stored_forms(name, values)) for name, values in matches]
        return EventFilter(
            since=self.since,
            until=self.until,
            tags=tuple(self.tags),
            matches=tuple(matches),
            tags_in_any_case=True,
        )


def within_scope(chosen: EventFilter, scope: str) -> EventFilter:
    if scope in ("all", ""):
        return chosen
    if scope == "conversations":
        return replace(chosen, where=~Q(session_id="") & ~Q(actor=""))
    if _scopes([scope]) == [Scope.INSIGHT]:
        # Only mirrors have it, and naming their kinds spares a search by time all other events.
        chosen = replace(chosen, kinds=[each for each in Kind.values if each != Kind.EVENT])
    return replace(chosen, matches=(*chosen.matches, ("scope", _scopes([scope]))))


def _matches_in(metadata_filter: Mapping[str, object]) -> Iterator[Match]:
    for name, wanted in metadata_filter.items():
        if wanted in (None, "", []):
            continue
        values = wanted if isinstance(wanted, list) else [wanted]
        if any(isinstance(value, dict | list) for value in values):
            raise Invalid(f"metadata_filter.{name[:60]}: must be a value or a list of values.")
        yield ("scope", _scopes(values)) if name in SCOPE_KEYS else (name, values)


def _stored_forms(name: str, values: list[Any]) -> list[Any]:
    is_identifier = name in IDENTIFIERS and name in COLUMNS
    texts = (x if isinstance(x, str) else str(x) for x in values)
    return [form for text in texts for form in forms_of(text)] if is_identifier else values


def _scopes(names: list[Any]) -> list[Any]:
    """To a reader, knowledge is documents and cards alike."""
    scopes = [SCOPES.get(name, name) for name in names]
    return [*scopes, Scope.INSIGHT] if Scope.KNOWLEDGE in names else scopes
