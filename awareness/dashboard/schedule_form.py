"""The form that creates a schedule or changes one."""

from awareness.accounts.callers import Caller
from awareness.protocol.board.schedules import ScheduleReply, describe_schedule, parse_schedule
from memories.models import Memory
from squads.schedules import catalog


def save_schedule(
    caller: Caller, memory: Memory, form: dict[str, str], schedule_id: str = ""
) -> ScheduleReply:
    return describe_schedule(catalog.save(caller, memory, parse_schedule(form), schedule_id))
