"""An entity's neighbours, laid out for a template to draw as SVG."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from os.path import commonprefix

from memories.knowledge.graph import Neighbourhood
from memories.models import Entity

WIDTH, HEIGHT = 880, 560
_LABEL_CHARS = 22
# Round a ring, the labels of any more would be written over each other.
_ROOMY_SLOTS = 12


@dataclass(frozen=True)
class Node:
    entity: Entity
    label: str
    hops: int
    x: int
    y: int
    # Where its label is: "below", "left" or "right".
    side: str = "below"

    @property
    def label_at(self) -> tuple[int, int]:
        across, down = {"below": (0, 28), "left": (-14, 5), "right": (14, 5)}[self.side]
        return self.x + across, self.y + down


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

    labels = short_labels([each.name for each in placed])

    def node(entity: Entity, hops: int, turn: float, reach: float) -> Node:
        if hops and slots > _ROOMY_SLOTS:
            is_leaf = not branches.get(entity)
            return Node(entity, labels[entity.name], hops, *_in_rows(turn, is_leaf=is_leaf))
        angle = math.tau * turn
        x = WIDTH / 2 + reach * (WIDTH / 2 - 90) * math.sin(angle)
        y = HEIGHT / 2 - reach * (HEIGHT / 2 - 40) * math.cos(angle)
        return Node(entity, labels[entity.name], hops, round(x), round(y))

    slots = sum(max(len(each), 1) for each in branches.values())
    inner_reach = 0.58 if len(placed) > len(branches) + 1 else 0.85
    nodes, slot = {centre: node(centre, 0, 0, 0)}, 0.0
    for inner, outers in branches.items():
        nodes[inner] = node(inner, 1, (slot + max(len(outers), 1) / 2) / slots, inner_reach)
        nodes |= {x: node(x, 2, (slot + n + 0.5) / slots, 1) for n, x in enumerate(outers)}
        slot += max(len(outers), 1)
    edges = [Edge(nodes[x.source], x.predicate, nodes[x.target]) for x in near.relations]
    return [*nodes.values()], edges


def _in_rows(turn: float, *, is_leaf: bool) -> tuple[int, int, str]:
    """Down the right side and up the left, evenly, so that each label has a line of its own."""
    is_right = turn <= 0.5
    depth = 2 * turn if is_right else 2 - 2 * turn
    out = 160 + 60 * math.sin(math.pi * depth) if is_leaf else 80
    x, y = WIDTH / 2 + (out if is_right else -out), 15 + depth * (HEIGHT - 50)
    return round(x), round(y), ("right" if is_right else "left") if is_leaf else "below"


def short_labels(names: Collection[str]) -> dict[str, str]:
    """A path keeps its end. Names that would then read alike show where they differ."""
    return _apart({name: _shortened(name) for name in names})


def _shortened(name: str) -> str:
    if len(name) <= _LABEL_CHARS:
        return name
    if " " in name and not re.search(r"[/\\]", name):
        return f"{name[: _LABEL_CHARS - 1].rstrip()}…"
    end = name[1 - _LABEL_CHARS :]
    whole_parts = re.search(r"[/\\].+", end)
    return f"…{whole_parts[0] if whole_parts else end}"


def _apart(labels: dict[str, str]) -> dict[str, str]:
    alike = defaultdict(list)
    for name, label in labels.items():
        alike[label].append(name)
    for names in alike.values():
        if len(names) > 1:
            shared = commonprefix(names)  # noqa: RUF071, since these are texts
            # From the start of the word or the folder in which they part, if that is near.
            near = re.search(r"[^\W_]{0,8}$", shared)
            start = near.start() if near else len(shared)
            labels |= _apart({name: _from(name, start) for name in names})
    return labels


def _from(name: str, start: int) -> str:
    rest, half = name[start:], _LABEL_CHARS // 2
    shown = rest if len(rest) <= _LABEL_CHARS else f"{rest[:half]}…{rest[1 - half :]}"
    return f"…{shown}" if start else shown
