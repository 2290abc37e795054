"""What a person must have seen of a task for a button to apply to it."""

from awareness.dashboard.board import wording
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows.task_sheets import last_to_change
from squads.board.transitions import UNDER_WAY, Stage
from squads.models import Task


def standing_of(task: Task) -> dict[str, str]:
    """A worker's progress within one try does not count, or it could hardly be stopped."""
    facts: tuple[object, ...] = (task.status, task.claims, task.holder_role)
    if task.status not in UNDER_WAY:
        facts += (task.stage, task.awaits_merge, task.reason, task.result, task.commit)
    return {"standing": repr(facts)}


def question_of(task: Task) -> dict[str, str]:
    """A comment is taken for the answer to whatever the task asks."""
    return {"question": repr((task.claims, task.reason)) if task.stage == Stage.QUESTION else ""}


def words_of(task: Task) -> dict[str, str]:
    return {"words": str(task.version)}


def expect_unmoved(visit: MemoryVisit, task: Task, shown: dict[str, str]) -> None:
    what = f"changed {wording.named(task)}, which is now {wording.state_of(task)},"
    visit.expect(shown, lambda _: last_to_change(visit.memory, task), what)


def expect_unedited(visit: MemoryVisit, task: Task) -> None:
    what = f"edited {wording.named(task)}"
    visit.expect(words_of(task), lambda _: last_to_change(visit.memory, task, by_edit=True), what)


def role_of(visit: MemoryVisit) -> str:
    return visit.member.user.email
