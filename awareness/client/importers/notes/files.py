"""What an import holds of each note while it compares them all with the cards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from awareness.client.importers.notes.known import KnownCard
from awareness.client.importers.notes.markdown import NoteRecord, key_within, stored_key
from awareness.client.importers.notes.places import Checkout, Place, short_digest
from awareness.client.importers.records import Read
from awareness.core.cleaning import clean_text
from awareness.core.redaction import Redactor


@dataclass(eq=False)
class NoteFile:
    path: Path
    place: Place
    read: Callable[[], Read]
    # The rest is empty for a file that gave no card. It still keeps the one that it has.
    edition: str = ""
    # Its text alone, as the server digests a card's.
    words: str = ""
    key: str = ""
    note_id: str = ""
    names: list[str] = field(default_factory=list)
    has_successor: bool = False
    is_document: bool = False
    modified: float = 0

    def take(self, record: NoteRecord, redactor: Redactor) -> None:
        """No digest is of a secret, which could be guessed from it."""
        said = record.fields
        self.edition = short_digest(redactor.text(record.text))
        self.words = sha256(redactor.text(clean_text(said["summary"])).encode()).hexdigest()[:16]
        self.key, self.note_id = said["key"], record.note_id and short_digest(record.note_id)
        self.names = [said["title"], *said["metadata"].get("aliases", [])]
        self.has_successor, self.modified = bool(record.successor), self.path.stat().st_mtime

    def record(self) -> NoteRecord | None:
        return next((each for each in self.read() if isinstance(each, NoteRecord)), None)

    def said_by(self, card: KnownCard) -> bool:
        """Whether the card has had this very text."""
        return not {self.edition, self.words}.isdisjoint([*card.trail.editions, *card.texts])

    @cached_property
    def addresses(self) -> list[str]:
        return self.place.addresses(self.path)

    @cached_property
    def first_keys(self) -> list[str]:
        """Each that version 0.1.0 may have given it, whichever folder was named then."""
        path, place = self.path, self.place
        if isinstance(place, Checkout):
            keys = [key_within(name, path.relative_to(place.top)) for name in place.names]
        else:
            keys = []
        # From before the folder became a repository, too.
        folders = (
            [] if place.commit else [x for x in path.parents[::-1] if x.is_relative_to(place.top)]
        )
        keys += [key_within(each.name, path.relative_to(each)) for each in folders]
        if path.parent.name.lower() == "topics" or path.parent.parent.name.lower() == "entities":
            keys.append(f"{path.parent.name}/{path.stem}")
        return list(dict.fromkeys(filter(None, [self.key, *map(stored_key, keys[-30:])])))
