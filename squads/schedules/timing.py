"""When a schedule is due."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from cronsim.cronsim import Field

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
_NEAREST = re.compile(r"\d+W")
_UP_TO_SUNDAY = re.compile(r"^(?!(?:SUN|0+)-)(\w+)-(?:SUN|0+)(?![0-9])")
_NTH = re.compile(r"(.+?)(?:#?L|(#\d+))")
_YEARS = re.compile(r"(?:\*|(\d{4})(?:-(\d{4}))?)(?:/([1-9]\d*))?")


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
    if len(fields) in (6, 7) and not fields[0].isdecimal():
        raise Invalid("cron: it would run more than once a minute. Give five fields.")
    try:
        _times(fields, datetime.now(UTC))
        # In any year, so that a schedule whose years are over can still be restored.
        next(_times(fields[:6] if len(fields) == 7 else fields, datetime.now(UTC)))
    except (CronSimError, ValueError, StopIteration) as error:
        cause = str(error).lower() or "it never comes round"
        raise Invalid(
            f"cron: {cause}. Give minute, hour, day, month and weekday, as in 0 9 * * 1-5."
        ) from None
    return " ".join(fields)


def in_words(cron: str) -> str:
    """Empty for a spelling that the library does not have."""
    try:
        return CronSim(cron, datetime.now(UTC)).explain()
    except CronSimError:
        return ""


def runs_after(schedule: Schedule, moment: datetime, count: int) -> list[datetime]:
    """As in Debian's cron, a fixed time runs once on the days when the clocks change."""
    if schedule.run_at:
        return [schedule.run_at] if schedule.run_at > moment else []
    local = _times(schedule.cron.split(), moment, ZoneInfo(schedule.timezone))
    # In the hour that is repeated, the library can start from its first pass.
    return list(islice((each for each in local if each > moment), count))


def _times(fields: list[str], after: datetime, zone: tzinfo = UTC) -> Iterator[datetime]:
    """In UTC. A second may come before the five fields, and then a year after them."""
    if len(fields) not in (5, 6, 7):
        raise CronSimError("Wrong number of fields")
    fields = [each.upper().replace("?", "*") for each in fields]
    second, *five = fields[:6] if len(fields) > 5 else ["0", *fields]
    # Added afterwards, since the library minds a change of the clocks only with five fields.
    late = timedelta(seconds=Field.SECOND.int(second))
    years = _years(fields[6]) if fields[6:] not in ([], ["*"]) else None
    minutes = _Cron(five, years, (after - late).astimezone(zone))
    return (each.astimezone(UTC) + late for each in minutes)


class _Cron(CronSim):
    """Adds the spellings of days that croner has, with which Macrodata runs its schedules."""

    def __init__(self, fields: list[str], years: set[int] | None, after: datetime) -> None:
        minute, hour, days, month, weekdays = fields
        near = [each[:-1] for each in days.split(",") if _NEAREST.fullmatch(each)]
        exact = [each for each in days.split(",") if not _NEAREST.fullmatch(each)]
        plain = ",".join(map(_weekdays, weekdays.removeprefix("+").split(",")))
        super().__init__(f"{minute} {hour} {','.join(exact + near)} {month} {plain}", after)
        self.years = years
        self.day_and |= weekdays.startswith("+")
        self.nearest = {*map(int, near)}
        self.days &= {day for each in exact for day in Field.DAY.parse(each)}

    def match_day(self, d: date) -> bool:
        return (self.years is None or d.year in self.years) and super().match_day(d)

    def match_dom(self, d: date) -> bool:
        return super().match_dom(d) or any(_is_nearest_weekday(d, each) for each in self.nearest)


def _weekdays(term: str) -> str:
    """As the library spells it: FRI-SUN is FRI-7, and 5-6#L is 5L,6L."""
    term = _UP_TO_SUNDAY.sub(r"\1-7", term)
    if nth := _NTH.fullmatch(term):
        return ",".join(f"{day}{nth[2] or 'L'}" for day in Field.DOW.parse(nth[1]))
    return term


def _is_nearest_weekday(day: date, wanted: int) -> bool:
    """Of Monday to Friday, within the month."""
    last = calendar.monthrange(day.year, day.month)[1]
    if wanted > last or abs(day.day - wanted) > 2:
        return False
    weekdays = (x for x in range(1, last + 1) if day.replace(day=x).weekday() < calendar.SATURDAY)
    return day.day == min(weekdays, key=lambda each: abs(each - wanted))


def _years(field: str) -> set[int]:
    years: set[int] = set()
    for term in set(field.split(",")):
        if not (found := _YEARS.fullmatch(term)):
            raise CronSimError("Bad year")
        first, last, step = found.groups()
        last = last or (first if first and not step else 9999)
        years.update(range(int(first or 0), int(last) + 1, int(step or 1)))
    return years
