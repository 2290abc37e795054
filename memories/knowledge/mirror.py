"""Search knows only events. So each current card or skill has one, under its own id.

Filters, embedding, ranking and reindexing then need no second form. Listings leave mirrors out.
Hold the memory's lock.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone

from billing import metering
from memories.events import recording
from memories.events.deletion import remove_events
from memories.models import Card, DerivedRow, Event, Kind, Memory, Scope, Skill


def show_card(memory: Memory, card: Card) -> None:
    if not card.live:
        hide(memory, [card.id])
        return
    _show(
        memory,
        card,
        kind=card.kind,
        title=card.title,
        # Or whoever finds it would take it for a risk that still stands.
        content=f"{card.text}\nStatus: {card.status}" if card.is_settled_risk else card.text,
        tags=card.tags,
        metadata=card.metadata,
        event_type=card.category,
        occurred_at=card.effective_at,
        expires_at=card.expires_at,
        in_code={name: getattr(card, name) for name in ("files", "commit", "branch")}
        | {"citations": card.citations or None},
    )


def show_skill(memory: Memory, skill: Skill) -> None:
    if skill.status != Skill.Status.ACTIVE:
        hide(memory, [skill.id])
        return
    lines = [f"{skill.name}: {skill.summary}".removesuffix(": ")]
    lines += [f"When: {trigger['pattern']}" for trigger in skill.trigger_conditions]
    lines += [f"{method['step']}. {method['description']}" for method in skill.methods]
    lines += [f"Pitfall: {pitfall}" for pitfall in skill.pitfalls]
    _show(
        memory,
        skill,
        kind=Kind.SKILL,
        title=skill.name,
        content="\n".join(lines),
        tags=skill.tags,
        occurred_at=skill.updated_at,
        in_code={"citations": None},
    )


def hide(memory: Memory, ids: Sequence[UUID]) -> None:
    mirrors = memory.rows(Event).filter(id__in=ids)
    remove_events(memory, list(mirrors.values_list("id", flat=True)))


def _show(memory: Memory, row: DerivedRow, in_code: dict[str, Any], **fields: Any) -> None:
    fields |= {name: getattr(row, name) for name in ("session_id", "user_id", "agent_role")}
    # A pin, a new status or moved code changes no word, and must not cost the card its vector.
    if memory.rows(Event).filter(id=row.id, **fields).update(**in_code):
        return
    hide(memory, [row.id])
    event = Event(
        id=row.id,
        identity=row.id,
        **memory.columns,
        scope=Scope.INSIGHT,
        size=len(fields["content"].encode()),
        key_id=row.key_id,
        time_supplied=False,
        recorded_at=timezone.now(),
        **fields,
        **in_code,
    )
    metering.count_growth(memory.workspace_id, memory.id, event.size)
    recording.store(memory, [event], {})
