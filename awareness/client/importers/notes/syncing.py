"""Bring a memory's cards into step with a folder of notes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from awareness.client.importers.notes.files import NoteFile
from awareness.client.importers.notes.known import KnownCard, KnownCards, Trail
from awareness.client.importers.notes.markdown import NoteRecord
from awareness.client.importers.notes.matching import Matching
from awareness.client.importers.notes.names import Names
from awareness.client.importers.notes.places import Checkout, Place, Places, is_shared
from awareness.client.importers.records import Problem, Read, Record
from awareness.client.importers.sending import Get, Settled
from awareness.client.importers.sources import Source, find_notes
from awareness.core.cleaning import clean_text
from awareness.core.ids import digest
from awareness.core.redaction import Redactor

NOTE = "note"
_MOST_EDITIONS, _MOST_CHECKOUTS, _MOST_UPLOADED = 20, 12, 3


class NoteSync:
    """`named` is the file or the folder that is imported, and `project` the project's root."""

    def __init__(
        self, get: Get, places: Places, named: Path, project: Path | None, zone: str
    ) -> None:
        self.known, self.places, self.project, self.zone = KnownCards(get), places, project, zone
        self.is_whole = named.is_dir() and not places.is_upload
        self.folder = named if named.is_dir() else named.parent
        self._redactor = Redactor(secrets=self.known.redacts_secrets)
        self._ids = {card.external_id for card in self.known.cards}
        self._new_ids: dict[NoteFile, str] = {}

    def read(self, sources: list[Source]) -> Read:
        """A file is read once to be compared, and again if it has changed, so no text is held."""
        files: list[NoteFile] = []
        yield from self._survey(sources, files)
        self.matching = Matching(self.known, self.places, self.folder, files)
        if self.is_whole:
            files = [*files, *self.matching.follow_out(self._nearby)]
        self._files_at = {str(each.path): each for each in files}
        self.names, self._editions = Names(files), Counter(each.edition for each in files)
        # A superseded note comes after the one that it points to.
        notes = sorted((x for x in files if x.edition), key=lambda file: file.has_successor)
        yield from map(self._record, notes)

    def retirements(self, barred: Iterable[str]) -> Read:
        """Once the rest is stored. `barred` are the files whose cards turned out to be deleted."""
        for path in barred:
            self.matching.unpair(self._files_at[path])
        outgrown = [(y, x.place) for x, y in self.matching.card_of.items() if x.is_document]
        deleted = self.matching.without_files() if self.is_whole else ()
        for card, place in (*outgrown, *deleted):
            if not card.trail.gone_from:
                yield _retirement(card, place)

    def _survey(self, sources: list[Source], files: list[NoteFile]) -> Read:
        taken: set[str] = set()
        for source in sorted(sources, key=self._is_in_worktree):
            file = self._file(source)
            shared = {each for each in file.addresses if is_shared(each)}
            if shared & taken:
                # The folder holds two checkouts of one repository.
                yield Settled(NOTE, {}, str(file.path))
                continue
            taken |= shared
            files.append(file)
            yield from self._look_into(file)

    def _look_into(self, file: NoteFile) -> Read:
        for each in file.read():
            if isinstance(each, NoteRecord):
                file.take(each, self._redactor)
            else:
                file.is_document |= isinstance(each, Record)
                yield each

    def _file(self, source: Source) -> NoteFile:
        return NoteFile(source.path, self.places.of(source.path.parent), source.read)

    def _is_in_worktree(self, source: Source) -> bool:
        place = self.places.of(source.path.parent)
        return place.top != place.root

    def _nearby(self, wider: Path) -> list[NoteFile]:
        sources = find_notes(wider, self.zone)
        files = [self._file(x) for x in sources if not x.path.is_relative_to(self.folder)]
        for file in files:
            list(self._look_into(file))
        return files

    def _record(self, file: NoteFile) -> Record | Problem:
        card = self.matching.card_of.get(file)
        if card is None:
            return self._with_text(file, self._sighting(file, Trail()), {"key": file.key})
        old, place = card.trail, file.place
        is_found = not {*file.addresses}.isdisjoint(old.addresses)
        lost = self.matching.missing.get(card)
        # Another branch, or an older clone, may have the file under another name.
        is_aside = False
        if lost and old.addresses and not old.gone_from:
            there, path = lost
            is_aside = bool(there.commit) and not there.has_deleted(path, old)
        has_moved = bool(lost) and not is_aside
        is_news = _is_news(file, card)
        if old.gone_from and not (is_news or has_moved or place.has_brought_back(file.path, old)):
            return Settled(NOTE, {}, str(file.path))
        trail = replace(old) if is_aside else self._sighting(file, old, has_moved=has_moved)
        said: dict[str, Any] = {"card_id": card.id, "is_matched_by_text": not is_found}
        if not is_aside and (files := self._files(file)) not in (None, card.files):
            said["files"] = files
        if has_moved:
            said["key"] = file.key
        if is_news or has_moved or old.gone_from:
            trail.editions = trail.editions or card.texts
            return self._with_text(file, trail, said)
        if trail == old and "files" not in said:
            return Settled(NOTE, {}, str(file.path))
        return Record(NOTE, {**said, "trail": asdict(trail)}, str(file.path))

    def _sighting(self, file: NoteFile, old: Trail, *, has_moved: bool = False) -> Trail:
        place = file.place
        others = [] if has_moved and place.marks else old.addresses
        if not place.marks:
            others = [each for each in others if not each.startswith(place.machine)]
        addresses = [*others, *(each for each in file.addresses if each not in others)]
        if self.places.is_upload:
            # No edition is noted as seen, since the next upload may well be of an older copy.
            elsewhere = [x for x in addresses if not x.startswith(place.machine)]
            uploaded = [x for x in old.addresses if x not in elsewhere][:_MOST_UPLOADED]
            named = dict.fromkeys([*elsewhere, *uploaded, *file.addresses])
            return replace(old, addresses=[*named], note_id=file.note_id)
        own = [each for each in addresses if not is_shared(each)]
        # No other checkout has had it under its new name.
        seen = ({} if has_moved else old.seen) | {place.id: f"{place.branch} {file.edition}"}
        is_within = file.path.is_relative_to(self.folder)
        depth = len(file.path.relative_to(self.folder).parts) - 1 if is_within else 0
        return replace(
            old,
            addresses=[
                x for x in addresses if x not in own[:-_MOST_CHECKOUTS] or x in file.addresses
            ],
            seen=dict(sorted(seen.items(), key=lambda x: x[0] == place.id)[-_MOST_CHECKOUTS:]),
            note_id=file.note_id,
            depth=max(depth, old.depth),
        )

    def _with_text(self, file: NoteFile, trail: Trail, said: dict[str, Any]) -> Record | Problem:
        if not (record := file.record()):
            return Problem(str(file.path), "it changed while it was being read")
        editions = [*(x for x in trail.editions if x != file.edition), file.edition]
        trail = replace(trail, gone_from="", gone_at="", gone_for_all=False)
        trail.editions, trail.commit = editions[-_MOST_EDITIONS:], file.place.commit
        trail.modified = int(file.modified)
        fields = {name: value for name, value in record.fields.items() if name != "key"}
        fields |= {"links": [*map(self.names.of_link, record.links)], "modified_at": file.modified}
        fields["is_copy"] = self._editions[file.edition] > 1
        if "card_id" not in said:
            fields |= {"external_id": self._id_of(file), "files": self._files(file)}
            fields["former_ids"] = [f"import:{key}" for key in file.first_keys]
        if successor := record.successor and self.names.successor(file, record.successor):
            fields["superseded_by"] = self._id_of(successor)
        return Record(NOTE, {**fields, **said, "trail": asdict(trail)}, str(file.path))

    def _id_of(self, file: NoteFile) -> str:
        """Two imports at once choose the same. A card that has moved on may have the first."""
        if card := self.matching.card_of.get(file):
            return card.external_id
        if file not in self._new_ids:
            name = f"note:{digest(file.addresses[0], file.edition)[:32]}"
            while name in self._ids:
                name = f"note:{digest(name)[:32]}"
            self._new_ids[file] = name
            self._ids.add(name)
        return self._new_ids[file]

    def _files(self, file: NoteFile) -> list[str] | None:
        """None for a note that is not this project's."""
        if self.project is None:
            return None
        place, ours = file.place, self.places.of(self.project)
        if isinstance(place, Checkout):
            is_ours = place.root == self.project or not {*place.marks}.isdisjoint(ours.marks)
            top = place.top if is_ours else self.project
        else:
            top = self.project
        if not file.path.is_relative_to(top):
            return None
        return [self._redactor.text(clean_text(file.path.relative_to(top).as_posix()))]


def _is_news(file: NoteFile, card: KnownCard) -> bool:
    """Whether the file says something later than what its card was last given."""
    trail = card.trail
    if not trail.editions:
        return True
    before = trail.seen.get(file.place.id, "").partition(" ")[2]
    if file.edition in (before, trail.editions[-1]):
        return False
    # Where the card's text came from, even a return to an earlier one is a change.
    if before == trail.editions[-1]:
        return True
    return not file.said_by(card) and not file.place.is_behind(file.path, trail)


def _retirement(card: KnownCard, place: Place) -> Record:
    gone = {"gone_from": place.id, "gone_at": place.commit, "gone_for_all": place.is_on_default}
    fields = {"card_id": card.id, "is_gone": True, "trail": asdict(card.trail) | gone}
    return Record(NOTE, fields, card.key)
