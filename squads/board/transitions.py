"""The statuses of a task, and the moves between them, in one table.

The checks of a move, the log's action, the SQL conditions, the inputs' choices, and the dashboard's
columns and choices all follow from `Status`. To add a status, add a row and run `makemigrations`.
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
    NOTED = "noted"
    HANDED_OFF = "handed_off"
    FINISHED = "finished"
    REOPENED = "reopened"
    LAPSED = "lapsed"
    ATTESTED = "attested"
    BLOCKERS_CHANGED = "blockers_changed"
    DELETED = "deleted"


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


def can_move(source: str, target: str) -> bool:
    return source in (RULES[target].only_from or RULES)


def moves_from(source: str) -> list[Status]:
    return [target for target in Status if target != source and can_move(source, target)]
