"""The search index. All of it is derived from events, and can be rebuilt."""

from django.contrib.postgres.search import SearchVectorField
from django.db import models
from pgvector.django import HalfVectorField

from awareness.core.tenancy import TenantForeignKey
from memories.models.events import Event, Memory, MemoryRow, Thread


class Passage(MemoryRow):
    """The unit of search: an event, or a part of a long one. Its row is never changed."""

    event = TenantForeignKey(Event, models.DO_NOTHING, related_name="+", db_constraint=False)
    thread = TenantForeignKey(
        Thread, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    position = models.IntegerField()
    # Empty where it is the event's whole text.
    text = models.TextField()
    # A digest of the event's whole text, so that equal texts are shown once.
    text_digest = models.BigIntegerField()
    occurred_at = models.DateTimeField()
    lexemes = SearchVectorField()
    length = models.SmallIntegerField()
    # The block of posting lists that holds it, or will.
    block = models.IntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["thread", "position"], name="passage_neighbours")]


class UnpackedPassage(MemoryRow):
    """A passage that is in no posting list yet, and so is searched directly."""

    pk = models.CompositePrimaryKey("memory", "passage_id")
    passage_id = models.BigIntegerField()


class PostingList(MemoryRow):
    """The passages of one block that hold one lexeme; see search/index/postings.py."""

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
    """A passage's embedding.

    The rows that have no model yet are the work queue, and a partition of their own. The others
    are partitioned by a hash of their memory, so that a query meets few memories' HNSW indexes.
    """

    passage = models.OneToOneField(
        Passage, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    model = models.TextField(default="")
    embedding = HalfVectorField(null=True)
    # From the text's digest: the first rows in this order are a fair, repeatable sample.
    draw = models.SmallIntegerField()
    attempts = models.IntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    # Why the model last refused the passage, if it did.
    refusal = models.TextField(default="", db_default="")

    class Meta:
        indexes = [
            models.Index(fields=["memory", "model", "draw"], name="vector_of_memory"),
            models.Index(fields=["model"], name="vector_model"),
        ]


class ActiveModel(models.Model):
    """The one row that says which model makes the vectors; see embedding/active.py."""

    id = models.SmallIntegerField(primary_key=True)
    label = models.TextField()
    name = models.TextField()
    # Its commit on the hub, or empty for a folder or an endpoint.
    revision = models.TextField()
    # Vectors of a former model may still be stored.
    has_strays = models.BooleanField(default=True)
