"""A memory that stays locked, or whose work fails, holds up no other's."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from memories import sweeping
from memories.events import purging
from memories.knowledge import upkeep
from memories.models import Card, Memory, Purge, Review, UnpackedPassage
from memories.search.index import packing
from tests.support.api import embed_everything, on_own_connection

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def beside_a_long_write(agent, monkeypatch):
    monkeypatch.setattr(sweeping, "PATIENCE_SECONDS", 0.01)

    def run(job):
        with ThreadPoolExecutor() as pool, transaction.atomic():
            Memory.across_tenants.get(id=agent.memory_id).lock_to_append()
            return pool.submit(on_own_connection(job)).result(timeout=60)

    return run


def memories_in(rows):
    return {str(each) for each in rows.values_list("memory_id", flat=True)}


def test_purging(agent, outsider, beside_a_long_write, monkeypatch):
    monkeypatch.setattr(purging, "EVENTS_PER_STEP", 2)
    for each in (agent, outsider):
        each.record_all("abcde", session_id="s")
        each.ok("POST", "content/delete", {"session_id": "s"})
    assert not beside_a_long_write(purging.purge_where_due)
    assert memories_in(Purge.across_tenants) == {agent.memory_id}
    purging.purge_where_due()
    assert not Purge.across_tenants.exists()


def test_scoring(agent, outsider, beside_a_long_write):
    for each in (agent, outsider):
        cards = [{"summary": f"Deploys go out on {day}."} for day in ("Friday", "Monday")]
        each.ok("POST", "insights/submit", {"knowledge_cards": cards})
    embed_everything()
    Review.across_tenants.all().delete()
    beside_a_long_write(upkeep.score_new_cards)
    assert memories_in(Card.across_tenants.filter(scored_at=None)) == {agent.memory_id}
    assert memories_in(Review.across_tenants) == {outsider.memory_id}
    upkeep.score_new_cards()
    assert memories_in(Review.across_tenants) == {agent.memory_id, outsider.memory_id}


def test_nightly_upkeep(agent, outsider, beside_a_long_write):
    long_ago = timezone.now() - timedelta(days=2)
    untended = Memory.across_tenants.filter(tended_at=long_ago)
    Memory.across_tenants.update(tended_at=long_ago)
    beside_a_long_write(upkeep.tend_where_due)
    assert str(untended.get().id) == agent.memory_id
    upkeep.tend_where_due()
    assert not untended.exists()


def test_packing_that_fails(agent, outsider, monkeypatch):
    def pack_unless_ours(memory):
        if str(memory.id) == agent.memory_id:
            raise ValueError
        return pack(memory)

    for each in (agent, outsider):
        each.record_all(f"note {n}" for n in range(packing.PACK_FROM))
    pack = packing.pack
    monkeypatch.setattr(packing, "pack", pack_unless_ours)
    with pytest.raises(ValueError):
        packing.pack_where_due()
    assert memories_in(UnpackedPassage.across_tenants) == {agent.memory_id}
