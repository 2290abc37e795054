from squads.models.board import BOARD_ORDER, Board, Entry, Task
from squads.models.runs import TaskRun, Worker
from squads.models.schedules import Run, Schedule
from squads.models.vectors import TaskVector

__all__ = [
    "BOARD_ORDER",
    "Board",
    "Entry",
    "Run",
    "Schedule",
    "Task",
    "TaskRun",
    "TaskVector",
    "Worker",
]
