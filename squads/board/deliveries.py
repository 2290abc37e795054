"""How many tasks were done, by day."""

from datetime import date

from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board.transitions import Status

_BY_DAY = f"""
SELECT (finished_at AT TIME ZONE 'UTC')::date, count(*) FROM squads_task
WHERE {IN_MEMORY} AND status = '{Status.DONE}'
  AND finished_at >= %(first)s::date::timestamp AT TIME ZONE 'UTC'
GROUP BY 1
"""


def done_by_day(memory: Memory, first: date) -> dict[date, int]:
    """Days are in UTC. A task that waits for its review or its merge is not done."""
    return dict(memory.run(_BY_DAY, first=first))
