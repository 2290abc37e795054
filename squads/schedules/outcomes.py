"""What has become of a schedule's runs. A task can be retried long after its run was settled."""

from typing import Any

from django.db.models import Case, F, OuterRef, Q, Subquery, Value, When

from memories.models import Memory
from squads.board.transitions import FINISHED, TROUBLE
from squads.models import Run, Task

_FAILED = [status for status in FINISHED if status in TROUBLE]


def with_outcomes(memory: Memory, runs: Any) -> Any:
    """Each with its `outcome_now`, and its `task_status`, which is None once the task is gone."""
    task = memory.rows(Task).filter(id=OuterRef("task_id"))
    outcome = Case(
        When(task_status__in=_FAILED, then=Value(Run.Outcome.FAILED)),
        When(task_status__in=FINISHED, then=Value(Run.Outcome.DONE)),
        When(Q(task_status__isnull=False), then=Value(Run.Outcome.POSTED)),
        When(outcome=Run.Outcome.POSTED, then=Value(Run.Outcome.DELETED)),
        default=F("outcome"),
    )
    return runs.annotate(task_status=Subquery(task.values("status")), outcome_now=outcome)
