"""The filter fields that recall, listing and deletion have in common."""

from typing import Any

from django.db.models import Q

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.fields import Input, Object, Strings, Text, Time
from memories.events.filters import EventFilter
from memories.models import Scope

# The protocol's other names for scopes.
SCOPES = {"full_source": Scope.KNOWLEDGE, "document": Scope.KNOWLEDGE, "insights": Scope.INSIGHT}
SCOPE_KEYS = ("aw_content_scope", "content_scope")
_MOST_VALUES = 100


class FilterInput(Input):
    # agent_role is missing on purpose: on a read it says who is asking, and filters nothing.
    session_id = Text(help_text="Only this session.")
    user_id = Text(help_text="Only this end user.")
    since = Time(help_text="Only from this ISO 8601 time on.")
    until = Time(help_text="Only before this ISO 8601 time.")
    tags = Strings(limits.TAGS, help_text="Only events with all of these tags.")
    metadata_filter = Object(
        limits.METADATA_BYTES,
        help_text="Event fields or metadata keys, each with a value or a list of allowed ones.",
    )


def event_filter(given: dict[str, Any], where: Q | None = None) -> EventFilter:
    matches = [(name, [given[name]]) for name in ("session_id", "user_id") if given.get(name)]
    for name, wanted in given.get("metadata_filter", {}).items():
        if wanted in (None, "", []):
            continue
        values = wanted if isinstance(wanted, list) else [wanted]
        if any(isinstance(value, dict | list) for value in values):
            raise Invalid(f"metadata_filter.{name[:60]}: must be a value or a list of values.")
        if name in SCOPE_KEYS:
            name, values = "scope", _scopes(values)
        matches.append((name, values))
    if sum(len(values) for _, values in matches) > _MOST_VALUES:
        raise Invalid(f"metadata_filter: more than {_MOST_VALUES} values. Send fewer.")
    if given.get("scope") == "conversations":
        where = ~Q(session_id="") & ~Q(actor="") & (where or Q())
    elif given.get("scope", "all") not in ("all", ""):
        matches.append(("scope", _scopes([given["scope"]])))
    return EventFilter(
        ids=given.get("ids", ()),
        since=given.get("since"),
        until=given.get("until"),
        tags=given.get("tags", ()),
        matches=tuple(matches),
        where=where,
        excluded_sources=given.get("source_exclude", ()),
    )


def _scopes(names: list[Any]) -> list[Any]:
    """To a reader, knowledge is documents and cards alike."""
    scopes = [SCOPES.get(name, name) for name in names]
    return [*scopes, Scope.INSIGHT] if Scope.KNOWLEDGE in names else scopes
