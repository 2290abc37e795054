"""What webhooks are told of an entry in the board's log."""

from memories.models import Topic
from memories.webhooks import outbox
from squads.board.transitions import Action, Status
from squads.models import Entry, Task

_TOPICS: dict[str, Topic] = {Action.CREATED: Topic.TASK_CREATED, Action.DELETED: Topic.TASK_DELETED}

# The same for the statement of `claims.py`, with its `claimed` and `counted`. It takes `message`.
QUEUE_FOR_A_CLAIM = outbox.queueing(f"""
    SELECT %(message)s::uuid AS message_id, '{Topic.TASK_UPDATED}'::text AS topic,
        jsonb_build_object(
            'task_id', id, 'action', '{Action.CLAIMED}', 'status', status, 'stage', NULL,
            'previous_status', '{Status.OPEN}', 'actor_id', holder_id, 'number', last_entry
        ) AS data
    FROM claimed, counted
""")


def messages_of(task: Task, entry: Entry, was: tuple[str, str]) -> list[outbox.Message]:
    """`was` is the task's status and stage before the change."""
    if entry.action == Action.RENEWED:
        return []
    is_new = entry.action == Action.CREATED
    data = {
        "task_id": task.id,
        "action": entry.action,
        "status": task.status,
        "stage": task.current_stage or None,
        "previous_status": None if is_new else was[0],
        "actor_id": entry.actor_id,
        "number": entry.number,
    }
    topics = [_TOPICS.get(entry.action, Topic.TASK_UPDATED)]
    if task.needs_a_person and (is_new or was != (task.status, task.stage)):
        topics.append(Topic.TASK_NEEDS_PERSON)
    return [outbox.Message(topic, data) for topic in topics]
