"""The geometry of a chart by day, which a template draws as SVG."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Bar:
    """In per cent of the chart."""

    day: date
    count: int
    x: float
    width: float
    height: float

    @property
    def y(self) -> float:
        return round(100 - self.height, 2)


@dataclass(frozen=True)
class DayChart:
    bars: list[Bar]
    total: int
    peak: int


def day_chart(counts: Mapping[date, int], first: date, days: int) -> DayChart:
    shown = {day: counts.get(day, 0) for day in (first + timedelta(days=n) for n in range(days))}
    peak, step = max(shown.values()), 100 / days
    bars = [
        Bar(
            day,
            count,
            round(n * step, 2),
            round(step * 0.8, 2),
            # An empty day keeps a sliver, which shows where the days are.
            round(1 + 99 * count / (peak or 1), 2),
        )
        for n, (day, count) in enumerate(shown.items())
    ]
    return DayChart(bars, sum(shown.values()), peak)
