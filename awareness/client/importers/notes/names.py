"""Find the note that a link, or a decision record's status, names."""

import re
from urllib.parse import unquote

from awareness.client.importers.notes.files import NoteFile
from awareness.client.importers.notes.markdown import name_in_link

_TARGET = re.compile(r"\]\(([^)#]+)|\[\[([^]|#]+)")
_NUMBER = re.compile(r"\d{1,9}")


class Names:
    def __init__(self, files: list[NoteFile]) -> None:
        self._files = [each for each in files if each.edition]
        self._named = {x.casefold(): file for file in self._files for x in file.names}
        self._named |= {file.path.stem.casefold(): file for file in self._files}

    def of_link(self, name: str) -> str:
        """A link by a title or an alias leads to the same note as one by its file's name."""
        return file.path.stem if (file := self._named.get(name.casefold())) else name

    def successor(self, of: NoteFile, said: str) -> NoteFile | None:
        linked = _TARGET.search(said)
        name = name_in_link(unquote(linked[1] or linked[2]) if linked else said.strip(" :.*"))
        beside = [x for x in self._files if x.path.parent == of.path.parent and x is not of]
        found = [x for x in beside if x.path.stem.casefold() == name.casefold()]
        found += [x for x in [self._named.get(name.casefold())] if x and x is not of]
        if number := _number(name):
            found += [x for x in beside if _number(x.path.stem) == number]
        return found[0] if found else None


def _number(name: str) -> int:
    return int(found[0]) if (found := _NUMBER.search(name)) else 0
