"""Pair files with cards, one to one: by address, then by id, folder and text."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from awareness.client.importers.notes import likeness
from awareness.client.importers.notes.files import NoteFile
from awareness.client.importers.notes.first_keys import FirstKeys, bare
from awareness.client.importers.notes.known import KnownCard, KnownCards
from awareness.client.importers.notes.places import (
    Place,
    Places,
    is_missing,
    is_shared,
    is_uploaded,
)

Item = TypeVar("Item")


class Matching:
    """`folder` is the one that is imported, or else the one that holds the single file."""

    def __init__(
        self, known: KnownCards, places: Places, folder: Path, files: list[NoteFile]
    ) -> None:
        self.known, self.places, self.folder, self.files = known, places, folder, files
        self.card_of: dict[NoteFile, KnownCard] = {}
        self.file_of: dict[KnownCard, NoteFile] = {}
        # Where each card's file should be, and is not.
        self.missing: dict[KnownCard, tuple[Place, Path]] = {}
        self._out_of_sight: list[KnownCard] = []
        self._first_keys = FirstKeys([x for x in known.cards if x.first_key], places, folder)
        # One that was retired as a file's second card must not come before the first.
        retired = [each for each in self._first_keys.cards if each.trail.gone_from]
        released = [each for each in self._first_keys.cards if not each.trail.gone_from]
        # Two uploads may give one name to files that have nothing in common.
        if not places.is_upload:
            self._by_address()
        self._by_first_key(released)
        self._look_for_the_rest()
        self._by_id()
        self._by_folder(released)
        self._by_text(files, [*(x for x in self.missing if not x.first_key), *released])
        self._by_first_key(retired)
        self._by_text(files, retired)
        self._across_uploads()

    def follow_out(self, nearby: Callable[[Path], list[NoteFile]]) -> list[NoteFile]:
        """Find the files that have moved to another part of a folder that was imported whole."""
        left = {x: y.parents for x, (_, y) in self._left_missing().items() if not x.trail.gone_from}
        tops = {y[x.trail.depth] for x, y in left.items() if 0 <= x.trail.depth < len(y)}
        wider = [each for each in self.folder.parents if each in tops]
        if not wider:
            return []
        taken = {address for card in self.known.cards for address in card.trail.addresses}
        files = [x for x in nearby(wider[-1]) if taken.isdisjoint(x.addresses)]
        self._by_text(files, list(left))
        return [each for each in files if each in self.card_of]

    def unpair(self, file: NoteFile) -> None:
        if card := self.card_of.pop(file, None):
            del self.file_of[card]

    def without_files(self) -> Iterator[tuple[KnownCard, Place]]:
        """The cards whose files were deleted from the folder, and second cards of one file."""
        for card, (place, path) in self._left_missing().items():
            if not (card.trail.gone_from or card.first_key) and place.has_deleted(path, card.trail):
                yield card, place
        for card in self._first_keys.left_over(self.file_of):
            if not card.trail.gone_from:
                yield card, self.places.of(self.folder)

    def _left_missing(self) -> dict[KnownCard, tuple[Place, Path]]:
        within = (x for x, (_, path) in self.missing.items() if path.is_relative_to(self.folder))
        return {card: self.missing[card] for card in self._free(within)}

    def _pair(self, pairs: Iterable[tuple[KnownCard, NoteFile]]) -> None:
        for card, file in pairs:
            if card not in self.file_of and file not in self.card_of:
                self.card_of[file], self.file_of[card] = card, file

    def _free_files(self) -> list[NoteFile]:
        return [each for each in self.files if each not in self.card_of]

    def _free(self, cards: Iterable[KnownCard]) -> list[KnownCard]:
        return [each for each in dict.fromkeys(cards) if each not in self.file_of]

    def _by_address(self) -> None:
        cards = _index(self.known.cards, lambda card: card.trail.addresses)
        pairs = [
            (card, file)
            for file in self.files
            for address in file.addresses
            for card in cards.get(address, ())
            if not file.place.is_foreign(card.trail)
        ]
        self._pair(sorted(pairs, key=lambda x: (not x[0].live, not x[1].said_by(x[0]))))

    def _by_first_key(self, released: list[KnownCard]) -> None:
        cards = _index(released, lambda card: [card.first_key])
        files = self._free_files() if cards else []
        pairs = [(x, file) for file in files for key in file.first_keys for x in cards.get(key, ())]
        self._pair((card, file) for card, file in pairs if [file.words] == card.texts[-1:])
        self._pair((card, file) for card, file in pairs if file.said_by(card))
        self._pair(x for x in pairs if x[1] not in self.card_of and self._may_be_edited(*x))

    def _may_be_edited(self, card: KnownCard, file: NoteFile) -> bool:
        """A file that is older than the card, and unlike it, only has the same name."""
        is_named_surely = file.place.commit or file.note_id or not file.edition
        if is_named_surely or file.modified >= card.created:
            return True
        ((_, before),), now = self.known.texts_of([card]), _text(file)
        # Front matter that could not be read then is in the card's text.
        return before.endswith(now) or likeness.are_alike(before, now)

    def _look_for_the_rest(self) -> None:
        # Where names ignore case, a file is still found under the name that it had.
        present = {str(each.path).casefold(): each.path for each in self.files}
        for card in self._free(self.known.cards):
            if card.first_key:
                if not self.places.is_upload and (path := self._first_keys.missing_file(card)):
                    self.missing[card] = self.places.of(self.folder), path
            elif not (found := self.places.locate(card.trail)):
                self._out_of_sight.append(card)
            elif is_missing(found[1]) or _is_respelt(found[1], present):
                self.missing[card] = found

    def _by_id(self) -> None:
        elsewhere = [x for x in self._out_of_sight if not any(map(is_shared, x.trail.addresses))]
        elsewhere = self._out_of_sight if self.places.is_upload else elsewhere
        cards = _index([*self.missing, *elsewhere], lambda card: [card.trail.note_id])
        self._pair(
            (x, file) for file in self.files if file.note_id for x in cards.get(file.note_id, ())
        )

    def _by_folder(self, released: list[KnownCard]) -> None:
        """It was renamed, or is another machine's copy, if most of it says the same."""
        place = self.places.of(self.folder)
        files = _index(self._free_files(), lambda file: [bare(file.path.relative_to(self.folder))])
        strays = [x for x in self._out_of_sight if self._may_be_here(x, place)]
        strays += [
            x
            for x, (there, _) in self.missing.items()
            if there is self.places.machine and not x.first_key
        ]
        old_folders: dict[str, list[tuple[KnownCard, NoteFile]]] = defaultdict(list)
        sizes: dict[str, int] = defaultdict(int)
        for card in self._free([*strays, *released]) if files else ():
            for old, within in _splits(card):
                sizes[old] += 1
                old_folders[old] += [(card, file) for file in files.get(within, ())]
        for old, pairs in sorted(old_folders.items(), key=lambda each: -len(each[1])):
            pairs = [x for x in pairs if x[0] not in self.file_of and x[1] not in self.card_of]
            is_here = old.startswith(place.machine) and not self.places.is_upload
            path = Path("/", old.partition("/")[2])
            least = min(sizes[old], len(self.files)) / 2
            if not pairs or len(pairs) < least or (is_here and not is_missing(path)):
                continue
            agreeing = self._agreeing(pairs)
            is_its_own = is_here or [old] == place.addresses(self.folder)
            if agreeing > least or (is_its_own and agreeing == least):
                self._pair(pairs)
                if is_here:
                    self._carry_over(path)

    def _may_be_here(self, card: KnownCard, place: Place) -> bool:
        addresses = card.trail.addresses
        is_on_this_machine = any(each.startswith(place.machine) for each in addresses)
        return self.places.is_upload or not (is_on_this_machine or place.is_foreign(card.trail))

    def _carry_over(self, old: Path) -> None:
        """What is missing from a renamed folder would now be in this one."""
        for card, (there, path) in self.missing.items():
            if path.is_relative_to(old) and is_missing(now := self.folder / path.relative_to(old)):
                self.missing[card] = there, now

    def _agreeing(self, pairs: list[tuple[KnownCard, NoteFile]]) -> int:
        edited = {card: file for card, file in pairs if not file.said_by(card)}
        texts = self.known.texts_of(edited)
        alike = sum(likeness.are_alike(text, _text(edited[card])) for card, text in texts)
        return len(pairs) - len(edited) + alike

    def _by_text(self, files: list[NoteFile], cards: list[KnownCard]) -> None:
        files = [each for each in files if each.edition and each not in self.card_of]
        said = _index(self._free(cards), lambda card: [*card.trail.editions, *card.texts])
        named = _index(files, lambda file: [(file.path.name, file.edition)])
        # Among files of one text, those that have kept their names come first.
        self._pair(
            (card, file)
            for card in self._free(cards)
            if card in self.missing and card.trail.editions
            for file in named.get((self.missing[card][1].name, card.trail.editions[-1]), ())
        )
        for file in files:
            same = (*said.get(file.edition, ()), *said.get(file.words, ()))
            self._pair((card, file) for card in sorted(same, key=lambda card: not card.live))
        new = [each for each in files if each not in self.card_of]
        old = [each for each in self._free(cards) if each in self.missing]
        if new and old:
            texts = ((each, _text(each)) for each in new)
            others = (_text(each) for each in self.files if each in self.card_of)
            self._pair(likeness.alike_pairs(self.known.texts_of(old), texts, others))

    def _across_uploads(self) -> None:
        """Where one side is an upload, there is only the text to go by, and the file's name."""
        cards = [x for x in self._out_of_sight if self.places.is_upload or is_uploaded(x.trail)]
        cards = sorted(self._free(cards), key=lambda card: not card.live)
        named = _index(cards, lambda card: {x.rpartition("/")[2] for x in card.trail.addresses})
        namesakes = [
            (x, file) for file in self._free_files() for x in named.get(file.path.name, ())
        ]
        self._pair((card, file) for card, file in namesakes if file.said_by(card))
        self._by_text(self.files, cards)
        rest = [(x, y) for x, y in namesakes if x not in self.file_of and y not in self.card_of]
        texts = dict(self.known.texts_of(dict.fromkeys(card for card, _ in rest)))
        self._pair((x, y) for x, y in rest if likeness.are_alike(texts[x], _text(y)))


def _splits(card: KnownCard) -> Iterator[tuple[str, str]]:
    """Each folder that the card's file lay in, with the rest of its path."""
    for address in card.trail.addresses or [card.first_key]:
        parts = address.split("/")
        for n in range(1, len(parts)):
            rest = "/".join(parts[n:])
            yield "/".join(parts[:n]), rest if card.first_key else bare(Path(rest))


def _is_respelt(path: Path, present: dict[str, Path]) -> bool:
    now = present.get(str(path).casefold(), path)
    return now != path and now.samefile(path)


def _text(file: NoteFile) -> str:
    return str(record.fields["summary"]) if (record := file.record()) else ""


def _index(
    items: Iterable[Item], names: Callable[[Item], Iterable[Hashable]]
) -> dict[Hashable, list[Item]]:
    found = defaultdict(list)
    for item in items:
        for name in names(item):
            found[name].append(item)
    return found
