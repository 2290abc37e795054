"""What the holder of a task should know before it starts."""

from dataclasses import dataclass, replace

from awareness.workflows.recalling import CONFIDENT, recall
from memories.filters import EventFilter
from memories.models import Memory
from memories.search.recall import Hit, Query, Recalled
from squads import board, notes
from squads.models import Task

MOST_DEPENDENCIES = 20
MOST_MEMORIES = 6
_DETAIL_CHARS = 1000


@dataclass(frozen=True)
class TaskBriefing:
    task: Task
    dependencies: list[Task]
    relevant: Recalled


def brief_holder(memory: Memory, task: Task) -> TaskBriefing:
    done = board.list_tasks(memory).filter(id__in=task.depends_on).defer("detail", "context")
    # Where there are too many, those that have something to say come first.
    dependencies = sorted(done, key=lambda each: not each.result)[:MOST_DEPENDENCIES]
    told = {(str(each.id), notes.RESULT) for each in dependencies} | {(str(task.id), notes.HANDOFF)}

    def is_news(hit: Hit) -> bool:
        note = (str(hit.event.metadata.get("task_id")), hit.event.event_type)
        return (hit.score or 0) >= CONFIDENT and note not in told

    chosen = EventFilter(matches=[("user_id", [task.user_id, ""])] if task.user_id else [])
    text = f"{task.title}\n{task.detail[:_DETAIL_CHARS]}"
    recalled = recall(memory, Query(text, MOST_MEMORIES + len(told), chosen=chosen))
    hits = [*filter(is_news, recalled.hits)][:MOST_MEMORIES]
    return TaskBriefing(task, dependencies, replace(recalled, hits=hits))
