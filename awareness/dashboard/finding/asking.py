"""Read the search form. A refusal names the form's own field, so that it is shown beside it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.dashboard import tag_lists
from awareness.protocol.events.recall import RecallInput
from awareness.protocol.fields import Input, Text
from memories.search.recall import Query
from squads.schedules.timing import checked_zone

FILTERS = ("scope", "since", "until", "file", "tags", "role", "user_id")
SCOPES = {
    "timeline": "Events",
    "conversations": "Conversations",
    "knowledge": "Documents, cards and skills",
    "insights": "Cards and skills",
}
_AS_TYPED = ("scope", "file", "user_id", "effort")


class _RoleInput(Input):
    role = Text()


def read_query(typed: dict[str, str], zone: ZoneInfo, limit: int) -> Query:
    """An address may name a `timezone` of its own."""
    typed = {name: text.strip() for name, text in typed.items()}
    if named := typed.get("timezone"):
        zone = ZoneInfo(checked_zone(named))
    if typed.get("scope", "") not in ("", "all", *SCOPES):
        raise Invalid("scope: choose one of these kinds.")
    since, until = (_moment(name, typed.get(name, ""), zone) for name in ("since", "until"))
    if since and until and since >= until:
        raise Invalid("until: this day is left out, so it must be later than the one under From.")
    given = RecallInput.parse(
        {name: typed.get(name) for name in _AS_TYPED}
        | {"query": typed["q"], "timezone": zone.key, "since": since, "until": until}
        | {"tags": tag_lists.read(typed.get("tags", ""))}
        | {"metadata_filter": {"agent_role": _RoleInput.parse(typed).role}}
    )
    return replace(given.as_query(), limit=limit)


def _moment(name: str, text: str, zone: ZoneInfo) -> datetime | None:
    """A day begins at the viewer's midnight."""
    if not text:
        return None
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).year in limits.YEARS[1:-1]:
            return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    raise Invalid(f"{name}: give a whole date, with four digits for its year.")
