"""Where the graph of dependencies draws each task: to the right of all that it depends on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from uuid import UUID

from squads.board.graph import Graph
from squads.models import Task

WIDTH, HEIGHT = 208, 68
_STEP, _GAP, _MARGIN = WIDTH + 56, 14, 4
_BETWEEN_GROUPS = 32


@dataclass(frozen=True)
class Box:
    task: Task
    x: int
    y: int
    needs: list[Task]

    @property
    def place(self) -> str:
        return f"{self.x} {self.y}"

    @property
    def needs_left_out(self) -> int:
        return len(self.task.depends_on) - len(self.needs)


@dataclass(frozen=True)
class Arrow:
    path: str
    # The task at its end still waits.
    blocks: bool


@dataclass
class Drawing:
    # Each comes after all that it depends on, which is the order in which Tab reaches them.
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class _Lane:
    """Room for the arrows from a task to cross a column, so that they pass behind no box."""

    source: UUID
    column: int


def draw(graph: Graph) -> Drawing:
    drawing = Drawing()
    for group in _groups(graph):
        top = drawing.height + (_BETWEEN_GROUPS if drawing.boxes else _MARGIN)
        _draw_group(drawing, graph, group, top)
    return drawing


def _groups(graph: Graph) -> Iterator[list[Task]]:
    """Tasks that are linked to each other, however distantly."""
    group_of = {each: {each} for each in graph.tasks}
    for task in graph.tasks.values():
        for needed in graph.needs(task):
            joined = group_of[task.id] | group_of[needed.id]
            group_of |= dict.fromkeys(joined, joined)
    for ids in dict.fromkeys(map(frozenset, group_of.values())):
        yield [graph.tasks[each] for each in sorted(ids)]


def _draw_group(drawing: Drawing, graph: Graph, tasks: list[Task], top: int) -> None:
    column_of = _columns(graph, tasks)
    routes = {
        (needed.id, task.id): [
            needed.id,
            *(_Lane(needed.id, x) for x in range(column_of[needed.id] + 1, column_of[task.id])),
            task.id,
        ]
        for task in tasks
        for needed in graph.needs(task)
    }
    feeds: dict[Hashable, set[Hashable]] = {task.id: set() for task in tasks}
    for route in routes.values():
        for left, right in pairwise(route):
            feeds.setdefault(right, set()).add(left)
    columns = defaultdict(list)
    for slot in feeds:
        columns[slot.column if isinstance(slot, _Lane) else column_of[slot]].append(slot)

    places: dict[Hashable, tuple[int, int]] = {}
    for number in range(len(columns)):
        # Level with what feeds it, as far as there is room.
        wish = {x: fmean([places[y][1] for y in feeds[x]] or [0]) for x in columns[number]}
        x, free = _MARGIN + number * _STEP, top
        for slot in sorted(wish, key=wish.__getitem__):
            half = HEIGHT // 2 if isinstance(slot, UUID) else 0
            y = max(round(wish[slot]), free + half)
            places[slot], free = (x, y), y + half + _GAP
            if isinstance(slot, UUID):
                task = graph.tasks[slot]
                drawing.boxes.append(Box(task, x, y - half, graph.needs(task)))
        drawing.width = max(drawing.width, x + WIDTH + _MARGIN)
        drawing.height = max(drawing.height, free - _GAP + _MARGIN)
    for (source, target), route in routes.items():
        path = _path([places[each] for each in route])
        drawing.arrows.append(Arrow(path, source in graph.tasks[target].blocked_by))


def _columns(graph: Graph, tasks: list[Task]) -> dict[Hashable, int]:
    needs = {task.id: [each.id for each in graph.needs(task)] for task in tasks}
    column_of: dict[Hashable, int] = {}
    for each in TopologicalSorter(needs).static_order():
        column_of[each] = max((column_of[x] + 1 for x in needs[each]), default=0)
    return column_of


def _path(stops: list[tuple[int, int]]) -> str:
    """Each stop is the middle of the left side of a box or a lane."""
    curves, bend = [], (_STEP - WIDTH) // 2
    for (x, y), (next_x, next_y) in pairwise(stops):
        middle = next_x - bend
        curves.append(f"H{x + WIDTH}C{middle} {y} {middle} {next_y} {next_x} {next_y}")
    return f"M{stops[0][0] + WIDTH} {stops[0][1]}{''.join(curves)}"
