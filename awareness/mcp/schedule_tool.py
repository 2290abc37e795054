"""awareness_schedule."""

from awareness.accounts.callers import Right
from awareness.core.paging import page
from awareness.mcp.calls import Call, Result
from awareness.protocol.board.schedules import (
    ScheduleInput,
    describe_listed,
    describe_run,
    describe_saved,
    describe_schedule,
    parse_schedule,
)
from awareness.protocol.fields import Choice
from awareness.protocol.listing import ListInput
from squads.schedules import catalog as schedules

_RUNS_SHOWN = 10


class ScheduleToolInput(ScheduleInput):
    aliases = {**ScheduleInput.aliases, "name": ("id",)}

    action = Choice(["save", "list", "get", "delete"], {"remove": "delete"}, default="save")


def use_schedule(call: Call) -> Result:
    given = ScheduleToolInput.parse(call.arguments)
    name = given.name
    match given.action:
        case "list":
            every = schedules.all_schedules(call.memory())
            found, total = page(every, ListInput.parse(call.arguments).window)
            return {"schedules": [*map(describe_listed, found)], "total": total}
        case "get":
            schedule = schedules.get_schedule(call.memory(), name)
            runs = schedules.current_runs(schedule)[:_RUNS_SHOWN]
            return {**describe_schedule(schedule), "runs": [describe_run(each) for each in runs]}
        case "delete":
            return {"id": str(schedules.delete(call.caller, call.memory(), name)), "deleted": True}
    memory, wanted = call.memory(Right.WRITE), parse_schedule({**call.arguments, "name": name})
    return describe_saved(schedules.save(call.caller, memory, wanted), memory.redactions)
