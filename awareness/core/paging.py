"""One page of a long list."""

from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")


def page(rows: QuerySet[Any, Row], window: slice) -> tuple[list[Row], int]:
    """The rows within the window, and how many there are in all."""
    return list(rows[window]), rows.count()
