"""How far the worker has got with a memory's index."""

from dataclasses import dataclass

from django.db.models import Count, Q

from memories.embedding import loader, queue
from memories.models import Event, Memory, Passage, Purge, UnpackedPassage, Vector
from memories.search.index import hnsw, packing


@dataclass(frozen=True)
class IndexProgress:
    passages: int
    # Passages that have no vector of the current model.
    pending: int
    # Nothing is left to embed, pack, purge or build, so search is at its best and fastest.
    settled: bool

    @property
    def done(self) -> int:
        return self.passages - self.pending


def index_progress(memory: Memory) -> IndexProgress:
    embedder = loader.current()
    waiting = ~Q(model=embedder.label) if embedder else Q(model="")
    vectors = memory.rows(Vector)
    if memory.only_user_id:
        own = memory.rows(Passage).filter(event__in=memory.rows(Event).values("id"))
        vectors = vectors.filter(passage__in=own.values("id"))
    counts = vectors.aggregate(
        passages=Count("*"),
        pending=Count("model", filter=waiting),
        given_up=Count("model", filter=queue.GIVEN_UP),
    )
    unpacked = memory.rows(UnpackedPassage)
    unsettled = (
        counts["pending"] > counts["given_up"]
        or unpacked[packing.PACK_FROM - 1 :].exists()
        or memory.rows(Purge).exists()
        or embedder is None
        or hnsw.due(embedder).filter(**memory.columns).exclude(hnsw_model=embedder.label).exists()
    )
    return IndexProgress(counts["passages"], counts["pending"], settled=not unsettled)


def count_waiting(memory: Memory, most: int) -> int:
    """Like `pending` less what was refused. It stops at `most`, and reads nothing that is done."""
    vectors, embedder = memory.rows(Vector).filter(refusal="").values("passage"), loader.current()
    # Ranges, because an index cannot answer "not equal".
    sides = (
        [Q(model__lt=embedder.label), Q(model__gt=embedder.label)] if embedder else [Q(model="")]
    )
    return min(sum(vectors.filter(each)[:most].count() for each in sides), most)
