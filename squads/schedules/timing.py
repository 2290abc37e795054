"""When a schedule is due."""

from datetime import UTC, datetime
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from awareness.core.errors import Invalid
from squads.models import Schedule

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@cache
def zones() -> tuple[str, ...]:
    """Kept, since the library opens every zone's file to list them."""
    return tuple(sorted(available_timezones()))


def checked_zone(name: str) -> str:
    if zone := next((x for x in zones() if x.lower() == name.lower()), None):
        return zone
    raise Invalid("timezone: unknown. Give a name such as Europe/Berlin, or UTC.")


def checked_cron(expression: str) -> str:
    fields = _NICKNAMES.get(expression.strip().lower(), expression).split()
    if len(fields) == 6 and not fields[0].isdecimal():
        raise Invalid("cron: it would run more than once a minute. Give five fields.")
    try:
        next(CronSim(" ".join(fields), datetime.now(UTC)))
    except (CronSimError, ValueError, StopIteration) as error:
        cause = str(error).lower() or "it never comes round"
        raise Invalid(
            f"cron: {cause}. Give minute, hour, day, month and weekday, as in 0 9 * * 1-5."
        ) from None
    return " ".join(fields)


def runs_after(schedule: Schedule, moment: datetime, count: int) -> list[datetime]:
    """As in Debian's cron, a fixed time runs once on the days when the clocks change."""
    if schedule.run_at:
        return [schedule.run_at] if schedule.run_at > moment else []
    local = CronSim(schedule.cron, moment.astimezone(ZoneInfo(schedule.timezone)))
    # In the hour that is repeated, the library can start from its first pass.
    coming = (when for each in local if (when := each.astimezone(UTC)) > moment)
    return list(islice(coming, count))
