"""A worker's runs and their logs, as they are reported and read."""

import math
import re
from datetime import datetime
from typing import Any, NotRequired, TypedDict, cast

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.board.tasks import unless_empty
from awareness.protocol.fields import Count, Field, Flag, Input, Json, Number, Text
from awareness.protocol.knowledge.cards import OriginInput
from squads.board.transitions import UNDER_WAY
from squads.models import Task
from squads.runs.reading import LogPart, Position, TimedRun
from squads.runs.reporting import Standing
from squads.runs.reports import Report

MOST_LISTED = 1000
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_CURSOR = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,15}))?")
_MOST_COUNTED = 10**14


class Cut(Text):
    """A report must not be lost for being long. `Report.redacted` cuts it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=limits.REQUEST_BYTES, **options)


class Hash(Text):
    def to_internal_value(self, data: Any) -> str:
        return _hash(super().to_internal_value(data))


@extend_schema_field({"type": "array", "items": {"type": "string"}})
class Listed(Json[list[str]]):
    def to_internal_value(self, data: Any) -> list[str]:
        if not isinstance(data, list) or not all(isinstance(each, str) for each in data):
            raise ValidationError("must be a list of strings.")
        return data[:MOST_LISTED]


class Hashes(Listed):
    def to_internal_value(self, data: Any) -> list[str]:
        return [*map(_hash, super().to_internal_value(data))]


class Cost(Field[float], serializers.FloatField):
    default_error_messages = {"invalid": "must be a number."}

    def to_internal_value(self, data: Any) -> float:
        cost: float = super().to_internal_value(data)
        if not 0 <= cost < math.inf:
            raise ValidationError("must be a number, and not below 0.")
        return cost


class CheckInput(Input):
    command = Cut()
    passed = Flag(required=False)
    output = Cut(trim_whitespace=False)


@extend_schema_field({"type": "object", "description": "command, passed and output."})
class Check(Json[dict[str, Any]]):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        given = CheckInput.parse(data, within="check.")
        return {name: getattr(given, name) for name in given.fields if given.sent(name)}


class ReportInput(Input):
    agent = Cut()
    machine = Cut()
    branch = Cut()
    commit = Hash()
    merge_commit = Hash()
    merges = Flag(required=False, help_text="The worker merges the task once it is approved.")
    commits = Hashes()
    files = Listed()
    check = Check()
    attempts = Count(0, 10**6, required=False)
    answer = Cut()
    denied = Listed()
    input_tokens = Count(0, _MOST_COUNTED, required=False)
    output_tokens = Count(0, _MOST_COUNTED, required=False)
    cost = Cost(required=False)
    log = Cut(trim_whitespace=False, help_text="Text to append.")
    log_offset = Count(0, _MOST_COUNTED, required=False, help_text="Characters sent before it.")

    def report(self) -> Report:
        names = ReportInput.fields.keys() - {"log", "log_offset"}
        facts = {_column(name): getattr(self, name) for name in names if self.sent(name)}
        return Report(facts, self.log, self.log_offset if self.sent("log_offset") else None)


@extend_schema_field({"type": "object"})
class RunField(Json[Report | None]):
    def to_internal_value(self, data: Any) -> Report:
        return ReportInput.parse(self.unwrap(data), within="run.").report()


class RunInput(ReportInput, OriginInput):
    claim_token = Text(required=True)


class LogsInput(Input):
    after = Text(help_text="The `next` of the last reply, or 0 for the start.")
    claim = Number(min_value=1, max_value=10**9, help_text="Only the run of this claim.")

    def position(self) -> Position:
        if not (found := _CURSOR.fullmatch(self.after or "0")):
            raise Invalid("after: must be the `next` of an earlier reply, or 0 for the start.")
        return Position(int(found[1]), int(found[2] or 0))


class StandingReply(TypedDict):
    # The token's lease lives.
    holding: bool
    status: str
    stage: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


class CheckReply(TypedDict, total=False):
    command: str
    passed: bool
    output: str


class RunReply(TypedDict, total=False):
    claim: int
    agent_role: str
    started_at: str
    seconds: float
    ended_at: str
    # The stage or else the status in which it left its task, or `lapsed`.
    outcome: str
    agent: str
    machine: str
    branch: str
    commit: str
    merge_commit: str
    merges: bool
    commits: list[str]
    files: list[str]
    check: CheckReply
    attempts: int
    answer: str
    denied: list[str]
    input_tokens: int
    output_tokens: int
    cost: float
    # The start of its log was dropped.
    log_truncated: bool


class PieceReply(TypedDict):
    claim: int
    text: str


class LogsReply(TypedDict):
    pieces: list[PieceReply]
    next: str
    more: bool
    # The task is under way.
    live: bool


def describe_standing(standing: Standing, redactions: dict[str, int]) -> StandingReply:
    rest = unless_empty({"stage": standing.task.current_stage, "redactions": redactions})
    return cast(StandingReply, {"holding": standing.holding, "status": standing.task.status} | rest)


def describe_run(timed: TimedRun, now: datetime) -> RunReply:
    run, ended_at = timed.run, timed.end and timed.end.created_at
    names = [x for x in ("claim", "agent_role", *ReportInput.fields) if not x.startswith("log")]
    facts = {name: getattr(run, _column(name)) for name in names}
    facts |= {"started_at": timed.started_at, "ended_at": ended_at, "outcome": timed.outcome}
    facts["log_truncated"] = bool(run.log_dropped)
    seconds = max(((ended_at or now) - timed.started_at).total_seconds(), 0)
    return cast(RunReply, unless_empty(facts) | {"seconds": round(seconds, 3)})


def describe_logs(task: Task, part: LogPart) -> LogsReply:
    return LogsReply(
        pieces=[PieceReply(claim=claim, text=text) for claim, text in part.pieces],
        next=f"{part.following.claim}.{part.following.chars}",
        more=part.has_more,
        live=task.status in UNDER_WAY,
    )


def _column(name: str) -> str:
    return "last_check" if name == "check" else name


def _hash(text: str) -> str:
    if not _HASH.fullmatch(text := text.lower()):
        raise ValidationError("a commit must be given as 40 or 64 hex digits.")
    return text
