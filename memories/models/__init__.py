from memories.models.events import (
    DayCount,
    Event,
    Kind,
    Memory,
    MemoryRow,
    Scope,
    Thread,
    Tombstone,
)
from memories.models.index import Passage, PostingList, SearchState, Vector
from memories.models.knowledge import (
    Card,
    CardVersion,
    DerivedRow,
    Entity,
    Relation,
    Review,
    Skill,
    SkillRevision,
)

__all__ = [
    "Card",
    "CardVersion",
    "DayCount",
    "DerivedRow",
    "Entity",
    "Event",
    "Kind",
    "Memory",
    "MemoryRow",
    "Passage",
    "PostingList",
    "Relation",
    "Review",
    "Scope",
    "SearchState",
    "Skill",
    "SkillRevision",
    "Thread",
    "Tombstone",
    "Vector",
]
