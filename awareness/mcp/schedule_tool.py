"""awareness_schedule."""

from awareness.accounts.callers import Right
from awareness.mcp.calls import Call, Result
from awareness.protocol.board.schedules import (
    ScheduleInput,
    describe_run,
    describe_schedule,
    list_schedules,
    save_schedule,
)
from awareness.protocol.fields import Choice
from squads.schedules import catalog as schedules

_RUNS_SHOWN = 10


class ScheduleToolInput(ScheduleInput):
    aliases = {**ScheduleInput.aliases, "name": ("id",)}

    action = Choice(["save", "list", "get", "delete"], {"remove": "delete"}, default="save")


def use_schedule(call: Call) -> Result:
    given = ScheduleToolInput.parse_untyped(call.arguments)
    name = given.get("name", "")
    match given["action"]:
        case "list":
            found, total = list_schedules(call.memory(), call.arguments)
            return {"schedules": found, "total": total}
        case "get":
            schedule = schedules.get_schedule(call.memory(), name)
            runs = schedules.runs_of(schedule)[:_RUNS_SHOWN]
            return {**describe_schedule(schedule), "runs": [describe_run(each) for each in runs]}
        case "delete":
            return {"id": str(schedules.delete(call.caller, call.memory(), name)), "deleted": True}
    return save_schedule(call.caller, call.memory(Right.WRITE), {**call.arguments, "name": name})
