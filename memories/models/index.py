"""The search index. All of it is derived from events, and can be rebuilt."""

from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from pgvector.django import HalfVectorField

from memories.models.events import Event, Memory, MemoryRow, Thread


class Passage(MemoryRow):
    """The unit of search: an event, or a part of a long one."""

    event = models.ForeignKey(Event, models.DO_NOTHING, related_name="+")
    thread = models.ForeignKey(Thread, models.DO_NOTHING, related_name="+", db_index=False)
    position = models.IntegerField()
    text = models.TextField()
    # A digest of the event's whole text, so that equal texts are shown once.
    text_digest = models.BigIntegerField()
    occurred_at = models.DateTimeField()
    lexemes = SearchVectorField()
    length = models.SmallIntegerField()
    # The block of posting lists that holds it. Until it has one, it is searched directly.
    block = models.IntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "block"], name="passage_block"),
            models.Index(fields=["memory"], condition=Q(block=None), name="passage_unpacked"),
            models.Index(fields=["thread", "position"], name="passage_neighbours"),
        ]


class PostingList(MemoryRow):
    """The passages of one block that hold one lexeme; see search/postings.py."""

    pk = models.CompositePrimaryKey("memory", "lexeme", "block")
    lexeme = models.TextField(db_collation="C")
    block = models.IntegerField()
    entries = models.BinaryField()


class SearchState(MemoryRow):
    """Totals over a memory's packed passages. Writers never touch this row."""

    memory = models.OneToOneField(
        Memory, models.CASCADE, primary_key=True, related_name="+", db_constraint=False
    )
    passages = models.BigIntegerField(default=0)
    threads = models.BigIntegerField(default=0)
    length = models.BigIntegerField(default=0)
    # Passages ever packed, which decides the block of the next.
    packed = models.BigIntegerField(default=0)
    # The model whose vectors have an HNSW index in this memory, if any has.
    hnsw_model = models.TextField(default="")


class Vector(MemoryRow):
    """A passage's embedding. The rows that have none yet are the work queue."""

    passage = models.OneToOneField(Passage, models.DO_NOTHING, primary_key=True, related_name="+")
    model = models.TextField(default="")
    embedding = HalfVectorField(null=True)
    # From the text's digest: the first rows in this order are a fair, repeatable sample.
    draw = models.SmallIntegerField()
    attempts = models.IntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "model", "draw"], name="vector_of_memory"),
            models.Index(fields=["model"], name="vector_model"),
            models.Index(
                fields=["memory", "passage"], condition=Q(model=""), name="vector_pending"
            ),
        ]
