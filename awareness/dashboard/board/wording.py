"""The board's states and refusals, in words for people."""

from awareness.core.text import clip, one_spaced
from squads.board.obstacles import Loss, Lost
from squads.board.transitions import UNDER_WAY, Stage, in_words
from squads.models import Task

_TITLE_CHARS = 60

_DERIVED: dict[str, str] = {
    Stage.WAITING: "open, and waits for other tasks",
    Stage.MERGEABLE: "waiting for a worker to merge it",
}
# Beside the box that sets `force`.
OVERRULINGS = {
    Loss.HOLDER: "Overrule the holder",
    Loss.WORKER: "Overrule the holder",
    Loss.BLOCKED: "Mark it done though it waits for others",
    Loss.ROLE: "Take it though it is for another role",
    Loss.PATHS: "Start it though another task holds its paths",
    Loss.MERGE: "Go ahead though its work is not merged",
}
_OPEN_IT = "To go ahead all the same, open it and tick the box under Move."
_LOSSES = {
    Loss.STATUS: "Only an open task can be claimed. Reopen it first.",
    Loss.HOLDER: "{holder} holds this task. Open it to overrule them, or move it to Open.",
    Loss.WORKER: f"{{holder}} marks this task done once its check has passed. {_OPEN_IT}",
    Loss.BLOCKED: "It waits for: {blockers}.",
    Loss.OWN_WORK: "This is your own work, so somebody else must judge it.",
    Loss.REVIEW: "The task waits for its review. Open it to approve or reject it.",
    Loss.ROLE: f"The task is for the role {{role}}. {_OPEN_IT}",
    Loss.PATHS: f"A task that is under way may touch the same paths. {_OPEN_IT}",
    Loss.MERGE: f"Its work is accepted, and waits for a worker to merge it. {_OPEN_IT}",
}


def named(task: Task) -> str:
    return f"“{clip(one_spaced(task.title), _TITLE_CHARS)}”"


def state_of(task: Task) -> str:
    if task.ready or task.current_stage in _DERIVED:
        return _DERIVED.get(task.current_stage, task.status)
    by = f" by {task.holder_role}" if task.status in UNDER_WAY and task.holder_role else ""
    return in_words(task.status, task.stage) + by


def now(task: Task) -> str:
    return f"{named(task)} is now {state_of(task)}."


def why_not(lost: Lost) -> str:
    if lost.loss not in _LOSSES:
        return lost.message
    return _LOSSES[lost.loss].format(
        holder=lost.task.holder_role or "Another agent",
        role=lost.task.for_role,
        blockers=", ".join(each.title for each in lost.blockers),
    )
