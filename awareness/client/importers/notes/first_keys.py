"""Cards that version 0.1.0 imported. Of a file, they have only a key: `notes/FOLDER/PATH`.

The key is in lower case and has no suffix, and other folders may have the same name. So a card is
retired only where the others under that name show that it is this folder's.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from awareness.client.importers.notes.files import NoteFile
from awareness.client.importers.notes.known import KnownCard
from awareness.client.importers.notes.places import Checkout, Places

# A longer key may have been cut short.
_WHOLE_CHARS = 176


def bare(path: Path) -> str:
    return path.with_suffix("").as_posix().casefold() if path.name else ""


class FirstKeys:
    def __init__(self, cards: list[KnownCard], places: Places, folder: Path) -> None:
        self.cards, self.folder, self.place = cards, folder, places.of(folder)
        self._missing: dict[KnownCard, Path] = {}
        self._listed: dict[Path, list[Path]] = {}
        # What keys start with, for each folder that may have been named.
        if isinstance(self.place, Checkout):
            self._starts = {f"notes/{self.place.root.name.casefold()}/": self.place.top}
        else:
            self._starts = {f"notes/{x.name.casefold()}/": x for x in (*folder.parents, folder)}

    def missing_file(self, card: KnownCard) -> Path | None:
        start, within = _split(card)
        top = self._starts.get(start)
        if not top or not within or len(card.first_key) > _WHOLE_CHARS or "[redacted" in within:
            return None
        *folders, name = within.split("/")
        try:
            for folder in folders:
                top = next((x for x in self._in(top) if x.name.casefold() == folder), top / folder)
            if any(each.stem.casefold() == name for each in self._in(top) if not each.is_dir()):
                return None
        except OSError:
            return None
        self._missing[card] = top / name
        return top / name

    def left_over(self, file_of: dict[KnownCard, NoteFile]) -> Iterator[KnownCard]:
        """A file got a card from each checkout, and from each folder above it that was named."""
        by_start = defaultdict(list)
        for card in self.cards:
            by_start[_split(card)[0]].append(card)
        paired = {file: card for card, file in file_of.items()} if self.cards else {}
        by_key = {key: file for file in paired for key in file.first_keys}
        texts = self._texts_by_path(paired)
        for start, cards in by_start.items():
            free = [each for each in cards if each not in file_of]
            others = [] if start in self._starts else free
            doubles = {x for x in others if texts[_split(x)[1]].intersection(x.texts)}
            if 2 * (len(doubles) + len(cards) - len(free)) <= len(cards):
                doubles = set()
            for card in free:
                file = by_key.get(card.first_key)
                if file and (
                    self.place.commit or {file.words, *paired[file].texts} & {*card.texts}
                ):
                    doubles.add(card)
            doubles.update(self._deleted(cards, file_of))
            yield from (each for each in free if each in doubles)

    def _texts_by_path(self, paired: dict[NoteFile, KnownCard]) -> dict[str, set[str]]:
        """All that the files here are known to have said."""
        top = self.place.top if isinstance(self.place, Checkout) else self.folder
        texts = defaultdict(set)
        for file, card in paired.items():
            if file.path.is_relative_to(top):
                texts[bare(file.path.relative_to(top))] = {file.words, *card.texts}
        for card, path in self._missing.items():
            if path.is_relative_to(self.folder):
                texts[path.relative_to(top).as_posix().casefold()].update(card.texts)
        return texts

    def _deleted(
        self, cards: list[KnownCard], file_of: dict[KnownCard, NoteFile]
    ) -> list[KnownCard]:
        lost = [x for x in cards if x in self._missing]
        lost = [x for x in lost if self._missing[x].is_relative_to(self.folder)]
        if isinstance(self.place, Checkout):
            is_ours = self.place.top == self.place.root and self.place.is_on_default
        else:
            # A card with several texts may have had them from two folders of that name.
            is_ours = any(x.texts == [file_of[x].words] for x in cards if x in file_of)
        return lost if is_ours else []

    def _in(self, folder: Path) -> list[Path]:
        if folder not in self._listed:
            try:
                self._listed[folder] = list(folder.iterdir())
            except (FileNotFoundError, NotADirectoryError):
                self._listed[folder] = []
        return self._listed[folder]


def _split(card: KnownCard) -> tuple[str, str]:
    kind, folder, within = (*card.first_key.split("/", 2), "", "")[:3]
    return f"{kind}/{folder}/", within
