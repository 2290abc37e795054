"""What the memory knows of a file: the cards that cite it, and what changed it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import JSONObject, Left

from memories.events import conversations, paths
from memories.events.filters import EventFilter, with_files
from memories.knowledge import citations
from memories.models import Card, Event, Memory
from memories.models.events import COMMIT, GIT
from squads.models import TaskRun

_MOST_NAMES = 50
_REQUEST_CHARS = 500

# A file's names, each with the time at which it lost that name. That is None for its present one.
Names = dict[str, datetime | None]


@dataclass(frozen=True)
class Story:
    names: Names
    cards: list[Card]
    # Commits, answers and notes. An answer has its `request`: `text`, `at` and `commit`.
    events: list[Any]
    runs: list[TaskRun]


def story_of(memory: Memory, names: Names, limit: int, *, with_commits: bool = True) -> Story:
    """Each part has its newest `limit`. A client with the repository reads commits from git."""
    names = with_former_names(memory, names) if with_commits else names
    cards = citations.cards_about(memory, [*names]).order_by("-effective_at")
    changes = changes_to(memory, names, limit, with_commits=with_commits)
    return replace(changes, cards=list(cards[:limit]))


def changes_to(memory: Memory, names: Names, limit: int, *, with_commits: bool = True) -> Story:
    """A story without its cards, of a file whose names are all known."""
    events = EventFilter().apply(memory)
    if not with_commits:
        events = events.exclude(event_type=COMMIT, source=GIT)
    # A task is told of by its run.
    changes = with_files(events, [*names]).filter(_while_named(names, "occurred_at"))
    newest = changes.exclude(source="board").order_by("-occurred_at", "-id")
    # The limit is on tasks, or one that took many runs would push others past it.
    tasks = _runs(memory, names).values("task").alias(last=Max("created_at")).order_by("-last")
    runs = _runs(memory, names).filter(task__in=tasks[:limit]).select_related("task")
    return Story(
        names,
        [],
        conversations.shortened(newest.annotate(request=_request(memory)), limit),
        # The board is shared by all users.
        [] if memory.only_user_id else list(runs.defer("log").order_by("-created_at")),
    )


def is_told_of(memory: Memory, path: str) -> bool:
    """A task that is still under way has a run, and has left no event."""
    return paths.is_known(memory, path) or _runs(memory, {path: None}).exists()


def with_former_names(memory: Memory, names: Names) -> Names:
    """By the renames in the commits that were imported."""
    commits = EventFilter().apply(memory).filter(event_type=COMMIT)
    names, waiting = dict(names), [*names]
    while waiting and len(names) < _MOST_NAMES:
        name = waiting.pop()
        renames = with_files(commits, [name]).filter(
            _while_named({name: names[name]}, "occurred_at"), metadata__renamed__has_key=name
        )
        if last := renames.order_by("-occurred_at").values_list("metadata", "occurred_at").first():
            renamed, at = last[0]["renamed"], last[1]
            former = renamed.get(name) if isinstance(renamed, dict) else None
            if isinstance(former, str) and former not in names:
                names[former] = at
                waiting.append(former)
    return names


def _runs(memory: Memory, names: Names) -> QuerySet[TaskRun]:
    # The first condition is the index's.
    return memory.rows(TaskRun).exclude(files=[]).filter(_while_named(names, "created_at"))


def _while_named(names: Names, time: str) -> Q:
    """Another file may have had the name since."""
    each_name: Sequence[Q] = [
        Q(files__contains=[name]) & (Q(**{f"{time}__lte": until}) if until else Q())
        for name, until in names.items()
    ]
    return Q(*each_name, _connector=Q.OR)


def _request(memory: Memory) -> Subquery:
    asked = memory.rows(Event).filter(
        session_id=OuterRef("session_id"),
        occurred_at__lte=OuterRef("occurred_at"),
        actor=conversations.USER,
    )
    last = asked.exclude(session_id="").order_by("-occurred_at", "-id")
    parts = JSONObject(text=Left("content", _REQUEST_CHARS), at="occurred_at", commit="commit")
    return Subquery(last.values(parts=parts)[:1])
