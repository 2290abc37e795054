"""Go through a row's writes in order, to find what it would say without the deleted ones."""

from collections.abc import Callable
from operator import or_
from typing import Any

from memories.lineage.merging import pieces_of, redo, words_of
from memories.lineage.report import Reason

Values = dict[str, Any]


class Replay:
    """`old` is the row as it was after the writes so far, and `new` as it is to have been."""

    def __init__(self, blank: Values) -> None:
        """`blank` has the fields that hold words. Any other keeps the first writer's value."""
        self.old = self.new = self._blank = blank
        self._deleted: set[str] = set()
        self._kept: set[str] = set()
        self._is_reworded, self._is_first = False, True

    def take(
        self,
        said: Values,
        *,
        is_edit: bool,
        is_deleted: bool,
        combine: Callable[[Values, Values], Values] = or_,
    ) -> None:
        before, after = self.old, combine(self.old, said)
        was, own = self._pieces(before), self._pieces(said)
        own -= was if is_edit else set()
        if is_deleted:
            self._deleted |= own
            self.new = said | self._blank if self._is_first else self.new
        else:
            if is_edit:
                said = {x: redo(before.get(x), y, self.new.get(x)) for x, y in said.items()}
            self.new = combine(self.new, said)
            self._kept |= self._pieces(self.new)
            replaced = (was & self._deleted) - self._pieces(after)
            self._is_reworded |= bool(words_of(replaced) & words_of(own - was))
        self.old, self._is_first = after, False

    @property
    def changes(self) -> Values:
        return {name: value for name, value in self.new.items() if self.old.get(name) != value}

    @property
    def is_changed(self) -> bool:
        """In what it says now, or in its history."""
        return bool(self.changes or self._deleted - self._kept)

    @property
    def reason(self) -> Reason | None:
        """Why some of the deleted words may remain."""
        if self._is_reworded:
            return Reason.REWORDED
        return Reason.SAID_BY_OTHERS if self._deleted & self._kept else None

    def _pieces(self, values: Values) -> set[str]:
        return pieces_of([value for name, value in values.items() if name in self._blank])
