"""What a recall is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from memories.events.filters import EventFilter
from memories.models import Event
from memories.search.dates import When
from memories.search.query_vectors import QueryVector
from memories.search.scoring import Fusion


@dataclass(frozen=True)
class Query:
    text: str
    limit: int = 8
    keywords: str = ""
    hypothetical_answer: str = ""
    chosen: EventFilter = field(default_factory=EventFilter)
    # Words such as "yesterday" are read from this moment, and in its zone.
    as_of: datetime | None = None
    fusion: Fusion = Fusion.SCORE
    # Load each hit's whole text, not only the passage that matched.
    whole: bool = False
    # The most text that the hits will be given room for, in all.
    most_bytes: int = 3 * 2**20
    # Take no shortcut: read every posting, compare every vector, and rank many candidates.
    exact: bool = False
    # The text's embedding, if it was worked out ahead.
    vector: QueryVector | None = None
    # Have a cross-encoder read the best candidates.
    deep: bool = False
    # False where the text is only to be compared, so that time and change play no part.
    is_question: bool = True
    # The branches whose work the asker's checkout lacks.
    unmerged: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Hit:
    """`event.content` is the text to show, which may be only a part of what is stored."""

    event: Event
    score: float | None = None
    passage: str = ""
    explanation: dict[str, float] = field(default_factory=dict)
    # The shared name or the relation by which it was reached, if search did not find it.
    via: str = ""
    # A newer card or event that seems to say otherwise.
    disputed_by: UUID | None = None
    # When its very text was last said, as a Unix time, since equal texts are shown once.
    last_said: float = 0
    # The query is about a time at which it held, whatever has changed it since.
    held_then: bool = False
    # It was said on one of the query's unmerged branches.
    is_unmerged: bool = False
    # "project" or "personal", for a caller who searches both.
    memory: str = ""


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[Hit]
    # The query's lexemes, by how much each says, for choosing excerpts.
    lexemes: dict[str, float] = field(default_factory=dict)
    keywords_only: bool = False
    has_knowledge: bool = False
    has_entities: bool = False
    when: When | None = None
    # Why a search that was to be deep is a plain one.
    not_deep: str = ""
