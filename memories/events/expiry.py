"""What counts as a raw conversation, and when one is older than its workspace keeps them.

The rule is here twice: as a query for what is stored, and as a test of what arrives.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from awareness.accounts.models import Workspace
from awareness.core.ids import digest_id
from memories.models import Event, Kind, Memory, Scope, Tombstone
from memories.models.events import CHECKPOINT, DRAWN_FROM, HOST_SUMMARY

# An actor and a text.
Said = tuple[str, str]

LEAST_DAYS = 1
_TYPES = ("message", HOST_SUMMARY)
# With one of these as its actor, an event is a turn too: if it has no type, or one that the
# vendor's SDK guesses from a turn's words.
_ROLES = ("user", "assistant", "tool", "system")
_VAGUE_TYPES = ("", "tool_call", "file_diff", "planning", "issue")
# The vendor's plugins capture an exchange under the type that they give to every note.
_BRIEF, _CAPTURED = "turn_brief", "Request: "

_IS_RAW = Q(scope=Scope.TIMELINE) & (
    Q(event_type__in=_TYPES)
    | Q(event_type__in=_VAGUE_TYPES, actor__in=_ROLES)
    | Q(event_type=_BRIEF, content__startswith=_CAPTURED)
    | Q(event_type=CHECKPOINT, metadata__has_key=DRAWN_FROM)
)


def _is_raw(event: Event) -> bool:
    return event.scope == Scope.TIMELINE and (
        event.event_type in _TYPES
        or (event.event_type in _VAGUE_TYPES and event.actor in _ROLES)
        or (event.event_type == _BRIEF and event.content.startswith(_CAPTURED))
        or (event.event_type == CHECKPOINT and DRAWN_FROM in event.metadata)
    )


def days_ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def kept_since(workspace_id: UUID) -> datetime | None:
    """None if conversations are kept for ever."""
    days = Workspace.objects.filter(id=workspace_id).values_list("retention_days", flat=True)
    return days_ago(chosen) if (chosen := days.first()) else None


def older_than(since: datetime) -> Q:
    """One that is dated in the future would never expire, and so goes by when it arrived."""
    is_old = Q(occurred_at__lt=since) | Q(occurred_at__gt=timezone.now(), recorded_at__lt=since)
    return Q(kind=Kind.EVENT) & is_old & _IS_RAW


def too_old_among(memory: Memory, arriving: Sequence[Event]) -> set[UUID]:
    """It takes no query unless some turn is older than any workspace's limit."""
    recent = days_ago(LEAST_DAYS)
    dated = [each for each in arriving if each.occurred_at < recent and _is_raw(each)]
    since = kept_since(memory.workspace_id) if dated else None
    return {each.id for each in dated if since and each.occurred_at < since}


def mark_of(memory: Memory, session_id: str, user_id: str, actor: str, content: str) -> UUID:
    """What is left of an expired turn that had neither an id nor a time of its own."""
    return digest_id(memory.id, "expired", session_id, user_id, actor, content)


def expired_start(
    memory: Memory, session_id: str, said: Sequence[Said], oldest_stored: Said | None
) -> int:
    """How many turns at the start of a transcript have expired here.

    "Go on" may well be said again, so one alone counts only if the stored turns follow it.
    """
    marks = [mark_of(memory, session_id, memory.only_user_id, *each) for each in said]
    buried = set(memory.rows(Tombstone).filter(id__in=marks).values_list("id", flat=True))
    count = len([*takewhile(buried.__contains__, marks)])
    return count if count > 1 or oldest_stored in said[1:2] else 0
