"""What the holder of a task should know before it starts."""

from dataclasses import dataclass, replace

from awareness.workflows.recalling import CONFIDENT, recall_for_free
from memories.events.filters import EventFilter
from memories.models import Memory
from memories.search.recall import Hit, Query, Recalled
from squads.board import queries as board
from squads.models import Entry, Task

MOST_DEPENDENCIES = 20
MOST_MEMORIES = 6
_DETAIL_CHARS = 1000


@dataclass(frozen=True)
class TaskBriefing:
    task: Task
    # Why it was last reopened.
    reopened: str
    dependencies: list[Task]
    relevant: Recalled


def brief_holder(memory: Memory, task: Task) -> TaskBriefing:
    done = board.list_tasks(memory).filter(id__in=task.depends_on).defer("detail", "context")
    # Where there are too many, those that have something to say come first.
    dependencies = sorted(done, key=lambda each: not each.result)[:MOST_DEPENDENCIES]
    reopening = board.history(memory, task).filter(action=Entry.Action.REOPENED).last()
    # No use as memories: what is shown anyway, and a finish of this task that did not stand.
    told = {(str(each.id), Task.Status.DONE) for each in [task, *dependencies]}
    told.add((str(task.id), Task.Status.OPEN))

    def is_news(hit: Hit) -> bool:
        note = (str(hit.event.metadata.get(name)) for name in ("task_id", "task_status"))
        return (hit.score or 0) >= CONFIDENT and tuple(note) not in told

    chosen = EventFilter(matches=[("user_id", [task.user_id, ""])] if task.user_id else [])
    text = f"{task.title}\n{task.detail[:_DETAIL_CHARS]}"
    recalled = recall_for_free(memory, Query(text, MOST_MEMORIES + len(told), chosen=chosen))
    hits = [*filter(is_news, recalled.hits)][:MOST_MEMORIES]
    reason = reopening.details.get("reason", "") if reopening else ""
    return TaskBriefing(task, reason, dependencies, replace(recalled, hits=hits))
