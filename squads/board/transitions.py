"""The statuses of a task, the moves between them, and the stages within them, as tables.

The checks of a move, the log's action, the SQL conditions, the inputs' choices, and the dashboard's
columns and choices all follow from `Status`. To add a status, add a row and run `makemigrations`.
Released clients know only these statuses, so a finer state is a row of `Stage`.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from django.db import models


class Action(models.TextChoices):
    """What an entry of the log says has happened."""

    CREATED = "created"
    EDITED = "edited"
    CLAIMED = "claimed"
    STARTED = "started"
    RENEWED = "renewed"
    # It went on to another stage of the same status.
    ADVANCED = "advanced"
    NOTED = "noted"
    HANDED_OFF = "handed_off"
    FINISHED = "finished"
    REOPENED = "reopened"
    LAPSED = "lapsed"
    ATTESTED = "attested"
    APPROVED = "approved"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    RETRIED = "retried"
    DISMISSED = "dismissed"
    COMMENTED = "commented"
    BLOCKERS_CHANGED = "blockers_changed"
    DELETED = "deleted"


# Each starts another try, and its reason is for whoever makes that.
REOPENINGS = (Action.REOPENED, Action.REJECTED, Action.RETRIED)
# A task with one of these in its history has something to tell its next holder.
FOR_THE_NEXT_HOLDER = (*REOPENINGS, Action.COMMENTED)


class Phase(Enum):
    # Nobody holds the task, and anyone who may write can bring it back here.
    FREE = auto()
    # It may be under a lease. It gets here only when all that it depends on is done.
    UNDER_WAY = auto()
    # The work and its lease have ended, which is recorded as an event, but the task is unfinished.
    HALTED = auto()
    # Likewise, and the task is finished.
    FINISHED = auto()


@dataclass(frozen=True)
class Rules:
    """What a status means, and what a move to it needs and does."""

    phase: Phase
    # What the log calls the move, and what it calls it when it is not the holder's.
    action: Action
    action_of_others: Action | None = None
    # The statuses from which the move can be made. With none, it can be made from any.
    only_from: tuple[str, ...] = ()
    # The move gives its maker a lease and a token. The work has not begun.
    claims: bool = False
    frees_dependents: bool = False
    # Somebody should look into it, so a schedule whose task comes to this raises a flag.
    is_trouble: bool = False
    # The word that some clients send for it.
    alias: str = ""
    # How the recorded event says it, as in "Task reopened", unless the status itself will do.
    in_words: str = ""


class Status(models.TextChoices):
    """In the order of the board's columns."""

    rules: Rules

    OPEN = (
        "open",
        Rules(Phase.FREE, Action.HANDED_OFF, Action.REOPENED, alias="pending", in_words="reopened"),
    )
    CLAIMED = "claimed", Rules(Phase.UNDER_WAY, Action.CLAIMED, only_from=("open",), claims=True)
    DOING = (
        "doing",
        Rules(Phase.UNDER_WAY, Action.STARTED, alias="in_progress", in_words="in progress"),
    )
    BLOCKED = "blocked", Rules(Phase.HALTED, Action.FINISHED, is_trouble=True)
    DONE = "done", Rules(Phase.FINISHED, Action.FINISHED, frees_dependents=True, alias="completed")
    FAILED = "failed", Rules(Phase.FINISHED, Action.FINISHED, is_trouble=True)

    def __new__(cls, word: str, rules: Rules) -> Self:
        status = str.__new__(cls, word)
        status._value_, status.rules = word, rules
        return status


@dataclass(frozen=True)
class StageRules:
    """What a stage means, and what a move to it needs and does."""

    status: Status
    # It follows from the task's other fields, and is not stored.
    is_derived: bool = False
    # A move may name it.
    can_be_named: bool = True
    # What the move makes of `awaits_merge`. Work that needs a review gets it only by approval.
    awaits_merge: bool | None = None
    # Only accepted work gets here, and then only the holder's token moves it on.
    is_fence: bool = False
    # Nothing has gone wrong, though its status says so.
    is_no_trouble: bool = False
    # A person has decided to leave it so, and need not be told of it again.
    is_settled: bool = False
    # What the task is, as in "Task in review", unless its status says enough.
    in_words: str = ""


class Stage(models.TextChoices):
    rules: StageRules

    WAITING = "waiting", StageRules(Status.OPEN, is_derived=True, can_be_named=False)
    MERGEABLE = "mergeable", StageRules(Status.OPEN, is_derived=True, can_be_named=False)
    RUNNING = "running", StageRules(Status.DOING, awaits_merge=False)
    CHECKING = "checking", StageRules(Status.DOING)
    MERGING = "merging", StageRules(Status.DOING)
    LANDING = "landing", StageRules(Status.DOING, awaits_merge=True, is_fence=True)
    REVIEW = "review", StageRules(Status.BLOCKED, is_no_trouble=True, in_words="in review")
    QUESTION = "question", StageRules(Status.BLOCKED, in_words="waiting for an answer")
    UNMERGED = "unmerged", StageRules(Status.BLOCKED, awaits_merge=True, in_words="not merged")
    CANCELLED = (
        "cancelled",
        StageRules(Status.FAILED, can_be_named=False, is_settled=True, in_words="cancelled"),
    )
    DISMISSED = "dismissed", StageRules(Status.FAILED, can_be_named=False, is_settled=True)
    MERGED = "merged", StageRules(Status.DONE)

    def __new__(cls, word: str, rules: StageRules) -> Self:
        stage = str.__new__(cls, word)
        stage._value_, stage.rules = word, rules
        return stage


def _in(*phases: Phase) -> tuple[Status, ...]:
    return tuple(status for status in Status if status.rules.phase in phases)


RULES: dict[str, Rules] = {status: status.rules for status in Status}
ALIASES = {status.rules.alias: status.value for status in Status if status.rules.alias}

FREE = _in(Phase.FREE)
UNDER_WAY = _in(Phase.UNDER_WAY)
BEGUN = tuple(status for status in UNDER_WAY if not status.rules.claims)
FINISHED = _in(Phase.FINISHED)
ENDINGS = _in(Phase.FINISHED, Phase.HALTED)
TROUBLE = tuple(status for status in Status if status.rules.is_trouble)

STAGES: dict[str, StageRules] = {stage: stage.rules for stage in Stage}
FENCES = tuple(stage for stage in Stage if stage.rules.is_fence)
SETTLED = tuple(stage for stage in Stage if stage.rules.is_settled)


def stages_of(status: str) -> list[Stage]:
    """Those that a move to this status may name."""
    return [x for x in Stage if x.rules.status == status and x.rules.can_be_named]


def in_words(status: str, stage: str) -> str:
    return (stage and STAGES[stage].in_words) or RULES[status].in_words or status


def can_move(source: str, target: str) -> bool:
    return source in (RULES[target].only_from or RULES)


def moves_from(source: str) -> list[Status]:
    return [target for target in Status if target != source and can_move(source, target)]
