"""Queue a message for each webhook that wants it, in the transaction of the change itself.

A hot path makes this a part of a statement that it sends anyway, and so has no extra round trip.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from awareness.core import sql
from awareness.core.ids import new_id
from memories.handle import IN_MEMORY
from memories.models import Memory


@dataclass(frozen=True)
class Message:
    topic: str
    # Ids and states, and never text that a user wrote.
    data: dict[str, Any]
    message_id: UUID = field(default_factory=new_id)


def queueing(messages: str) -> str:
    """The statement for the rows of a query, which has the columns of a `Message`."""
    return f"""
    INSERT INTO memories_delivery
        (workspace_id, memory_id, webhook_id, message_id, topic, data, created_at, due_at)
    SELECT workspace_id, memory_id, id, message_id, topic, data,
           clock_timestamp(), clock_timestamp()
    FROM memories_webhook JOIN ({messages}) message ON topic = ANY(topics)
    WHERE {IN_MEMORY} AND off_reason = ''
    ORDER BY message_id
    """


# It takes `messages`, from `as_parameter`.
QUEUE = queueing("""
    SELECT * FROM json_to_recordset(%(messages)s::json)
    AS given(message_id uuid, topic text, data jsonb)
""")


def as_parameter(messages: Iterable[Message]) -> str:
    return sql.records(map(vars, messages))


def queue(memory: Memory, messages: Iterable[Message]) -> None:
    if memory.may_have_webhooks:
        memory.run(QUEUE, messages=as_parameter(messages))
