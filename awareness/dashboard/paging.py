"""One page of a long list. Nothing is counted, so a page costs the same however long the list."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from django.db.models import QuerySet

PAGE_SIZE = 50

Row = TypeVar("Row")
# A function is given a limit and an offset.
Rows: TypeAlias = "QuerySet[Any, Row] | Sequence[Row] | Callable[[int, int], Iterable[Row]]"


class Page(list[Row]):
    def __init__(self, rows: "Rows[Row]", parameter: str, offset: int, size: int) -> None:
        # One more than is shown, to learn whether there is another page.
        read = list(rows(size + 1, offset) if callable(rows) else rows[offset : offset + size + 1])
        super().__init__(read[:size])
        self.parameter = parameter
        self.previous = max(offset - size, 0) if offset else None
        self.next = offset + size if len(read) > size else None
