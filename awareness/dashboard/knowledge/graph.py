"""The graph, around one entity at a time."""

from django.http import HttpResponse

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.dashboard.knowledge import drawing
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows import browsing, removal
from memories.knowledge import graph, links
from memories.knowledge.origin import lock_for_change
from memories.models import Entity, Memory

_RELATIONS_DRAWN = 30
_ENTITIES_LISTED = 30
_RELATIONS_LISTED = 20
_CARDS_LISTED = 10


@memory_page
def neighbourhood(visit: MemoryVisit, entity_id: str = "") -> HttpResponse:
    if visit.posted:
        return _delete(visit, entity_id)
    memory, part = visit.memory, visit.query.get("q", "")
    if part or "entities" in visit.query:
        by_name = visit.paged(browsing.entities(memory, part, ""), "entities", _ENTITIES_LISTED)
        listed = graph.with_degrees(memory, by_name)
    else:
        by_name, listed = None, graph.best_connected(memory, _ENTITIES_LISTED)
    if not (entity_id or listed):
        return visit.render("knowledge/graph", by_name=by_name)
    centre = graph.get_entity(memory, entity_id) if entity_id else listed[0][0]
    near = graph.neighbourhood(memory, [centre], hops=2, limit=_RELATIONS_DRAWN)
    nodes, edges = drawing.rings(centre, near)
    return visit.render(
        "knowledge/graph",
        listed=listed,
        by_name=by_name,
        centre=centre,
        state=_state(memory, centre),
        nodes=nodes,
        edges=edges,
        # Among rows there is no room for them, and the list has them all.
        names_edges=all(node.side == "below" for node in nodes),
        is_cut=len(edges) == _RELATIONS_DRAWN,
        relations=visit.paged(graph.relations_of(memory, centre), size=_RELATIONS_LISTED),
        cards=visit.paged(links.cards_about(memory, centre.name), "cards", _CARDS_LISTED),
        size=(drawing.WIDTH, drawing.HEIGHT),
    )


def _delete(visit: MemoryVisit, entity_id: str) -> HttpResponse:
    caller, memory = visit.caller, visit.memory
    lock_for_change(caller, memory, Right.DELETE)
    entity = graph.get_entity(memory, entity_id)
    if "relation" in visit.form:
        removal.delete_relation(caller, memory, visit.form["relation"])
        return visit.done("The relation is deleted.", "entity", entity.id)
    if "delete" not in visit.form:
        raise Invalid("Say what is to be deleted.")
    visit.expect(_state(memory, entity))
    removal.delete_entity(caller, memory, str(entity.id))
    return visit.done(f"“{entity.name}” is deleted, with its relations.", "graph")


def _state(memory: Memory, entity: Entity) -> dict[str, int]:
    return {"relations": graph.with_degrees(memory, [entity])[0][1]}
