"""List the files that a memory knows of."""

from datetime import datetime
from itertools import islice

from django.db.models import Q, QuerySet
from django.db.models.functions import Collate

from memories.models import Event, Kind, KnownPath, Memory

_NEWEST_EVENTS = 300
_MOST_WORDS = 10


def within(memory: Memory, path: str) -> QuerySet[KnownPath]:
    """That file, or those of that folder."""
    return memory.rows(KnownPath).filter(Q(path=path) | Q(path__startswith=f"{path}/"))


def is_known(memory: Memory, path: str) -> bool:
    return memory.rows(KnownPath).filter(path=path).exists()


def listed(memory: Memory, words: str = "", folder: str = "") -> "QuerySet[KnownPath, str]":
    """In order, those that have each of the words somewhere, in any case."""
    known = memory.rows(KnownPath)
    if folder:
        known = known.filter(path__startswith=f"{folder}/")
    # The column's own collation is much quicker, and knows only the case of ASCII.
    known = known.alias(spelt=Collate("path", "C" if words.isascii() else "default"))
    for word in words.replace("\\", "/").split()[:_MOST_WORDS]:
        known = known.filter(spelt__icontains=word.removeprefix("./"))
    return known.order_by("path").values_list("path", flat=True).distinct()


def lately_changed(memory: Memory, count: int) -> dict[str, datetime]:
    """Each with when. Only the newest events are read, so there may be fewer."""
    newest = memory.rows(Event).filter(kind=Kind.EVENT).order_by("-occurred_at", "-id")
    found: dict[str, datetime] = {}
    for files, at in newest.values_list("files", "occurred_at")[:_NEWEST_EVENTS]:
        for path in files:
            found.setdefault(path, at)
        if len(found) >= count:
            break
    return dict(islice(found.items(), count))
