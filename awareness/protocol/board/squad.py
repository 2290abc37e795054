"""The lead's words, live workers and the account, as clients send and read them."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, cast
from uuid import UUID

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.board.tasks import DETAIL_CHARS, TaskReply, describe_task, unless_empty
from awareness.protocol.fields import Count, Flag, Input, Strings, Text
from awareness.protocol.knowledge.cards import OriginInput
from awareness.protocol.listing import ListInput
from squads.board.leading import Word
from squads.board.transitions import Status
from squads.models import Task
from squads.runs.account import Account, Seat
from squads.runs.workers import Terms

MOST_LISTED = 50
_MOST_ROLES = 256


class KeyIds(Strings):
    def __init__(self) -> None:
        super().__init__(limits.TAGS, help_text="Only tasks written by the keys with these ids.")

    @staticmethod
    def given(only_from: list[str], raw: Mapping[str, Any]) -> list[UUID]:
        # A blank id, as from an unset variable, must not turn the filter off.
        named = only_from or ([""] if raw.get("only_from") else [])
        try:
            return [UUID(each) for each in named]
        except ValueError:
            raise Invalid(
                "only_from: must be ids of keys. GET /api/v1/apikeys lists them."
            ) from None


class _SpeakerInput(OriginInput):
    claim_token = Text(help_text="If you hold the task.")


class DecisionInput(_SpeakerInput):
    aliases = {"reason": ("text",)}

    reason = Text(max_length=DETAIL_CHARS, help_text="Why. A rejection needs one.")
    force = Flag(
        required=False, help_text="Approve it, though something that it depends on is not done."
    )

    def word(self) -> Word:
        return Word(self.origin(), self.reason, self.claim_token, self.force)


class CommentInput(_SpeakerInput):
    aliases = {"text": ("comment", "reason")}

    text = Text(required=True, max_length=DETAIL_CHARS)

    def word(self) -> Word:
        return Word(self.origin(), self.text, self.claim_token)


class LongListInput(ListInput):
    limit = Count(1, 500, default=500)


class WorkerInput(Input):
    roles = Strings(_MOST_ROLES, help_text="One for each agent that it runs.")
    acts_as = Text(help_text="A second role whose tasks it takes.")
    agent = Text()
    machine = Text()
    merges = Flag(required=False)
    only_from = KeyIds()

    def terms(self) -> Terms:
        if not self.roles:
            raise Invalid("roles: required.")
        keys = KeyIds.given(self.only_from, self._raw)
        return Terms(self.roles, self.acts_as, self.agent, self.machine, self.merges, keys)


class DecidedReply(TaskReply):
    redactions: NotRequired[dict[str, int]]


class AliveReply(TypedDict):
    # For how long it counts as alive, unless it says so again.
    alive_seconds: int


class SeatReply(TypedDict):
    role: str
    last_seen: str
    agent: NotRequired[str]
    machine: NotRequired[str]
    merges: NotRequired[bool]
    task_id: NotRequired[str]
    title: NotRequired[str]
    stage: NotRequired[str]


class ConcernReply(TypedDict):
    id: str
    title: str
    status: str
    stage: NotRequired[str]
    why: str


class AccountReply(TypedDict):
    workers: list[SeatReply]
    needs_you: list[ConcernReply]
    stuck: list[ConcernReply]
    totals: dict[str, int]
    # How many more there are than each list holds.
    more: dict[str, int]


def parse_worker_id(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise Invalid("worker_id: must be a UUID, which the worker makes up.") from None


def describe_decision(task: Task, redactions: Mapping[str, int]) -> DecidedReply:
    return cast(DecidedReply, {**describe_task(task), **unless_empty({"redactions": redactions})})


def describe_account(account: Account, most: int = MOST_LISTED) -> AccountReply:
    lists = {"needs_you": account.needs_you, "stuck": account.stuck}
    return AccountReply(
        workers=[*map(_seat, account.seats)],
        needs_you=[_concern(*each) for each in account.needs_you[:most]],
        stuck=[_concern(*each) for each in account.stuck[:most]],
        totals={status: account.totals[status] for status in Status.values},
        more={name: len(whole[most:]) for name, whole in lists.items()},
    )


def _seat(seat: Seat) -> SeatReply:
    facts = {x: getattr(seat.worker, x) for x in ("agent", "machine", "merges", "last_seen")}
    if task := seat.task:
        facts |= {"task_id": task.id, "title": task.title, "stage": task.stage}
    return cast(SeatReply, {"role": seat.role, **unless_empty(facts)})


def _concern(task: Task, why: str) -> ConcernReply:
    facts = {"id": task.id, "title": task.title, "status": task.status}
    return cast(ConcernReply, unless_empty(facts | {"stage": task.current_stage, "why": why}))
