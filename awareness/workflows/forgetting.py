"""Delete anything by its id, or events by a filter, and all that was derived from them."""

from django.db import transaction
from django.db.models import Q

from awareness.accounts.callers import Caller, Right, audit
from awareness.core.errors import Invalid
from awareness.core.idempotency import forget_replies
from awareness.core.ids import parse_id
from awareness.workflows import checkpoints
from memories import documents
from memories.events.deletion import bury, remove_events
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, cards, graph, skills
from memories.models import Memory
from memories.models.events import BRIEF_OF
from squads.board import forgetting as tasks
from squads.board import queries as board

_NOTHING = Q(id__in=[])


@transaction.atomic
def forget(caller: Caller, memory: Memory, chosen: EventFilter, *, dry_run: bool = False) -> int:
    """Return how many things were named or matched, not counting those derived from them."""
    caller.require(Right.DELETE)
    if not chosen:
        raise Invalid(
            "filter: empty, which would delete everything. "
            "Give ids, session_id, user_id, tags, since, until or metadata_filter."
        )
    if not dry_run:
        memory.lock()
    events = list(chosen.apply(memory).values_list("id", flat=True))
    tables = (
        card_queries.all_cards(memory),
        skills.all_skills(memory),
        board.list_tasks(memory),
        graph.entities(memory),
        graph.relations(memory),
    )
    # With further conditions, ids only narrow a choice of events.
    only_ids = chosen == EventFilter(ids=chosen.ids)
    by_id = Q(id__in=[parse_id(each) for each in chosen.ids]) if only_ids else _NOTHING
    matched = len(events) + sum(table.filter(by_id).count() for table in tables)
    if dry_run:
        return matched

    derived = Q(source_event_id__in=events) | _whole_session_or_user(chosen)
    briefs = Q(external_id__in=[f"{BRIEF_OF}{each}" for each in events]) & ~Q(external_id="")
    events += EventFilter().apply(memory).filter(briefs).values_list("id", flat=True)
    named_cards = list(card_queries.all_cards(memory).filter(by_id))
    # An event that is only its card's text goes with the card.
    events += documents.spoken_for_by(memory, named_cards).values_list("id", flat=True)
    doomed = [
        (table, set(table.filter(by_id | derived).values_list("id", flat=True))) for table in tables
    ]
    checkpoints.bar_summaries(memory, events)
    events += checkpoints.drawn_from(memory, events, [x for _, ids in doomed for x in ids])
    remove_events(memory, events)
    cards.delete_cards(memory, named_cards)
    gone = cards.forget_versions(memory, derived)
    gone += skills.forget(memory, by_id, derived)
    gone += tasks.forget(caller, memory, by_id | derived, events)
    gone += graph.forget(memory, by_id, derived)
    for table, ids in doomed:
        # So that an archive does not bring them back.
        left = table.filter(id__in=ids).values_list("id", flat=True)
        bury(memory, dict.fromkeys(ids.difference(left)))
    if matched or gone:
        forget_replies(memory.workspace_id, memory.id)
        audit(caller, "events.delete", memory.id)
    return matched


def _whole_session_or_user(chosen: EventFilter) -> Q:
    """What was submitted under that name goes too, even if it came with no event."""
    names = {name for name, _ in chosen.matches}
    if chosen != EventFilter(matches=chosen.matches) or names - {"session_id", "user_id"}:
        return _NOTHING
    return Q(*((f"{name}__in", list(map(str, values))) for name, values in chosen.matches))
