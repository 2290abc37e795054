"""Note what a hook was answered with, so that people can see what their agents were told."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core.limits import LABEL_CHARS
from awareness.workflows.injection import Moment
from memories.events import injections
from memories.events.injections import Item
from memories.models import Injection, Memory


class Keeping(StrEnum):
    ALL = "all"
    # For a conversation that is not captured.
    TOTALS = "totals"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Record:
    items: Sequence[Item]
    tokens: int
    reminded: bool
    host: str
    request: UUID | None
    by_sub_agent: bool
    keeping: Keeping


def keep(caller: Caller, memory: Memory, moment: Moment, record: Record) -> None:
    """Whoever may be told leaves a record, with a key that only reads too."""
    if record.keeping == Keeping.NOTHING or not (moment.opening or moment.prompt or moment.files):
        return
    redactor = memory.redactor()
    injection = Injection(
        request=record.request,
        host=redactor.text(record.host)[:LABEL_CHARS],
        member_id=caller.member_id if any(each.personal for each in record.items) else None,
        opening=moment.opening,
        of_files=bool(moment.files),
        by_sub_agent=record.by_sub_agent,
        items=[each.stored() for each in record.items],
        reminded=record.reminded,
        tokens=record.tokens,
        asked_at=moment.as_of or timezone.now(),
    )
    if record.keeping == Keeping.ALL:
        injection.session_id = redactor.name(moment.conversation.id)
        if moment.prompt:
            start = redactor.text(moment.prompt[: injections.PROMPT_CHARS])
            injection.prompt = injections.prompt_digest(injection.session_id, start)
    injections.keep(memory, injection)
