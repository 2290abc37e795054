"""The cards that a memory has of notes, each with what earlier imports saw of its file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime
from itertools import count, islice
from typing import Any, Self

from awareness.client.git.reading import is_hash
from awareness.client.importers.sending import Get

_PAGE, _TEXTS_AT_ONCE = 500, 20


@dataclass
class Trail:
    """The server keeps it with the card, so that an import from any machine finds it."""

    # See places.py.
    addresses: list[str] = field(default_factory=list)
    note_id: str = ""
    # Digests of what the file has said. The last is what the card was last given.
    editions: list[str] = field(default_factory=list)
    # That one's commit, and its file's time in seconds.
    commit: str = ""
    modified: int = 0
    # For each checkout or machine that had the file: a digest of its branch, and its edition.
    seen: dict[str, str] = field(default_factory=dict)
    # How many folders above the file the widest import began.
    depth: int = 0
    # The checkout that found the file deleted, at which commit, and whether on the default branch.
    gone_from: str = ""
    gone_at: str = ""
    gone_for_all: bool = False

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        """An archive that was edited may have left anything there."""
        trail = cls()
        for name in (each.name for each in fields(cls)):
            value = stored.get(name)
            parts = value.values() if isinstance(value, dict) else value
            is_plain = not isinstance(value, list | dict) or all(
                type(x) is str for x in parts or ()
            )
            if type(value) is type(getattr(trail, name)) and is_plain:
                setattr(trail, name, value)
        # These are given to git.
        trail.commit, trail.gone_at = (x * is_hash(x) for x in (trail.commit, trail.gone_at))
        return trail


@dataclass(eq=False)
class KnownCard:
    id: str
    external_id: str
    key: str
    live: bool
    files: list[str]
    created: float
    trail: Trail
    # For a card with no trail: digests of the texts that it has had, the current one last.
    texts: list[str]

    @property
    def first_key(self) -> str:
        """All that version 0.1.0 kept of a card's file. Empty once the card has a trail."""
        return "" if self.trail.addresses else self.external_id.removeprefix("import:")


class KnownCards:
    def __init__(self, get: Get) -> None:
        self._get = get
        self._texts: dict[str, str] = {}
        self.cards: list[KnownCard] = []
        for offset in count(0, _PAGE):
            page = get(f"notes?limit={_PAGE}&offset={offset}")
            self.redacts_secrets: bool = page["redacts_secrets"]
            self.cards += map(_card, page["cards"])
            if len(page["cards"]) < _PAGE:
                break

    def texts_of(self, cards: Iterable[KnownCard]) -> Iterator[tuple[KnownCard, str]]:
        rest = iter(cards)
        while some := list(islice(rest, _TEXTS_AT_ONCE)):
            if ids := ",".join(each.id for each in some if each.id not in self._texts):
                self._texts |= {
                    x["id"]: x["summary"] for x in self._get(f"notes?ids={ids}")["cards"]
                }
            yield from ((each, self._texts.get(each.id, "")) for each in some)


def _card(listed: dict[str, Any]) -> KnownCard:
    return KnownCard(
        **{name: listed[name] for name in ("id", "external_id", "key", "live", "files", "texts")},
        created=datetime.fromisoformat(listed["created_at"]).timestamp(),
        trail=Trail.parse(listed["trail"]),
    )
