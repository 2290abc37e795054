"""The geometry of the dashboard's pictures, which templates draw as SVG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from memories.knowledge.graph import Neighbourhood
from memories.models import Entity

GRAPH_WIDTH, GRAPH_HEIGHT = 880, 560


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


@dataclass(frozen=True)
class Node:
    entity: Entity
    hops: int
    x: int
    y: int


@dataclass(frozen=True)
class Edge:
    source: Node
    predicate: str
    target: Node

    @property
    def middle(self) -> tuple[int, int]:
        return (self.source.x + self.target.x) // 2, (self.source.y + self.target.y) // 2

    @property
    def is_near(self) -> bool:
        return 0 in (self.source.hops, self.target.hops)


def day_chart(counts: Mapping[date, int], first: date, days: int) -> DayChart:
    shown = {day: counts.get(day, 0) for day in (first + timedelta(days=n) for n in range(days))}
    peak, step = max(shown.values()), 100 / days
    bars = [
        # An empty day keeps a sliver, which shows where the days are.
        Bar(
            day,
            count,
            round(n * step, 2),
            round(step * 0.8, 2),
            round(1 + 99 * count / (peak or 1), 2),
        )
        for n, (day, count) in enumerate(shown.items())
    ]
    return DayChart(bars, sum(shown.values()), peak)


def rings(centre: Entity, near: Neighbourhood) -> tuple[list[Node], list[Edge]]:
    """Neighbours on an inner ring, and each one's own neighbours behind it on an outer."""
    branches: dict[Entity, list[Entity]] = {x: [] for x, hops in near.entities.items() if hops == 1}
    placed = {centre, *branches}
    for relation in near.relations:
        for inner, outer in (
            (relation.source, relation.target),
            (relation.target, relation.source),
        ):
            if inner in branches and outer not in placed:
                branches[inner].append(outer)
                placed.add(outer)

    slots = sum(max(len(each), 1) for each in branches.values())
    inner_reach = 0.58 if len(placed) > len(branches) + 1 else 0.85
    nodes, slot = {centre: _node(centre, 0, 0, 0)}, 0.0
    for inner, outers in branches.items():
        nodes[inner] = _node(inner, 1, (slot + max(len(outers), 1) / 2) / slots, inner_reach)
        nodes |= {x: _node(x, 2, (slot + n + 0.5) / slots, 1) for n, x in enumerate(outers)}
        slot += max(len(outers), 1)
    edges = [Edge(nodes[x.source], x.predicate, nodes[x.target]) for x in near.relations]
    return [*nodes.values()], edges


def _node(entity: Entity, hops: int, turn: float, reach: float) -> Node:
    angle = math.tau * turn
    x = GRAPH_WIDTH / 2 + reach * (GRAPH_WIDTH / 2 - 90) * math.sin(angle)
    y = GRAPH_HEIGHT / 2 - reach * (GRAPH_HEIGHT / 2 - 40) * math.cos(angle)
    return Node(entity, hops, round(x), round(y))
