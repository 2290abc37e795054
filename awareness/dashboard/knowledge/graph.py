"""An entity's neighbours, laid out for a template to draw as SVG."""

import math
from dataclasses import dataclass

from django.http import HttpResponse

from awareness.dashboard.pages import MemoryVisit, memory_page
from memories.knowledge import graph, links
from memories.knowledge.graph import Neighbourhood
from memories.models import Entity

WIDTH, HEIGHT = 880, 560
_RELATIONS_DRAWN = 30
_ENTITIES_LISTED = 30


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


@memory_page
def neighbourhood(visit: MemoryVisit, entity_id: str = "") -> HttpResponse:
    memory = visit.memory
    listed = graph.best_connected(memory, _ENTITIES_LISTED)
    if not (entity_id or listed):
        return visit.render("graph")
    centre = graph.get_entity(memory, entity_id) if entity_id else listed[0][0]
    near = graph.neighbourhood(memory, [centre], hops=2, limit=_RELATIONS_DRAWN)
    nodes, edges = _rings(centre, near)
    return visit.render(
        "graph",
        listed=listed,
        centre=centre,
        nodes=nodes,
        edges=edges,
        is_cut=len(edges) == _RELATIONS_DRAWN,
        cards=links.cards_about(memory, centre.name)[:10],
        size=(WIDTH, HEIGHT),
    )


def _rings(centre: Entity, near: Neighbourhood) -> tuple[list[Node], list[Edge]]:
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
    x = WIDTH / 2 + reach * (WIDTH / 2 - 90) * math.sin(angle)
    y = HEIGHT / 2 - reach * (HEIGHT / 2 - 40) * math.cos(angle)
    return Node(entity, hops, round(x), round(y))
