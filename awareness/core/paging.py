"""One page of a long list."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")

# A row can hold a quarter of a megabyte, so a long page is never loaded whole.
ROWS_AT_ONCE = 50


def page(rows: QuerySet[Any, Row], window: slice) -> tuple[Iterator[Row], int]:
    """The rows within the window, to be gone through once, and how many there are in all."""
    total = rows.count()
    starts = range(window.start, min(window.stop, total), ROWS_AT_ONCE)
    return (row for n in starts for row in rows[n : min(n + ROWS_AT_ONCE, window.stop)]), total
