"""What a task's history has to tell whoever takes it next."""

from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from memories.models import Memory
from squads.board import queries
from squads.board.transitions import ENDINGS, STAGES, TROUBLE, Action, Stage
from squads.models import Entry, Task

_ENTRIES_READ = 100
_ENDS_A_TRY = (Action.FINISHED, Action.ADVANCED, Action.LAPSED, Action.CANCELLED)


@dataclass(frozen=True)
class Comment:
    entry: Entry
    # What it answered.
    question: str = ""


@dataclass(frozen=True)
class Past:
    # Oldest first.
    comments: list[Comment] = field(default_factory=list)
    # Why the last try failed or was blocked.
    failed: str = ""
    # There is more than was read.
    is_partial: bool = False


def comments_on(memory: Memory, task: Task) -> QuerySet[Entry]:
    """One whose words were deleted is left out."""
    return queries.history(memory, task).filter(action=Action.COMMENTED, details__has_key="comment")


def past_of(memory: Memory, task: Task) -> Past:
    telling = Q(action=Action.COMMENTED) | Q(action__in=_ENDS_A_TRY, status__in=ENDINGS)
    entries = list(queries.history(memory, task).filter(telling).reverse()[:_ENTRIES_READ])
    comments, question, failed = [], "", ""
    for entry in reversed(entries):
        said = entry.details
        if entry.action != Action.COMMENTED:
            question = said.get("reason", "") if entry.stage == Stage.QUESTION else ""
            failed = (said.get("reason") or said.get("result", "")) if _went_wrong(entry) else ""
        elif "answers" in said:
            comments.append(Comment(entry, question))
            failed = ""
        elif "comment" in said:
            comments.append(Comment(entry))
    return Past(comments, failed, is_partial=len(entries) == _ENTRIES_READ)


def _went_wrong(entry: Entry) -> bool:
    return entry.status in TROUBLE and not (entry.stage and STAGES[entry.stage].is_no_trouble)
