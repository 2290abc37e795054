"""Go through the registered columns, to see which key each value is under, or to change that."""

from dataclasses import dataclass

from django.db import transaction

from awareness.core import encryption
from awareness.core.encryption import Column


@dataclass
class Count:
    """A column's values, as they were found."""

    current: int = 0
    older: int = 0
    unreadable: int = 0
    # As version 0.1.0 stored them.
    plain: int = 0


def survey(*, rewrite: bool = False) -> dict[str, Count]:
    """With `rewrite`, those under an older key are put under the newest. None is ever lost."""
    counts = {}
    for column in encryption.COLUMNS:
        counts[column.holds] = count = Count()
        for pk in column.model._default_manager.values_list("pk", flat=True):
            _visit(column, pk, count, rewrite=rewrite)
    return counts


def describe_unreadable(counts: dict[str, Count]) -> str:
    """Empty if there are none."""
    lost = ", ".join(f"{holds} ({x.unreadable:,})" for holds, x in counts.items() if x.unreadable)
    return lost and f"These are encrypted under a key that is missing: {lost}."


@transaction.atomic
def _visit(column: Column, pk: object, found: Count, *, rewrite: bool) -> None:
    """One row at a time, and locked, since the server may change it too."""

    def renewed(value: str | bytes) -> str | bytes:
        state = _state_of(value)
        vars(found)[state] += 1
        return encryption.reencrypt(value) if rewrite and state == "older" else value

    row = column.model._default_manager.filter(pk=pk)
    locked = row.select_for_update(no_key=True) if rewrite else row
    if not (stored := locked.values_list(column.field, flat=True).first()):
        return
    if column.members:
        new = stored | {name: renewed(stored[name]) for name in column.members if name in stored}
    else:
        new = renewed(stored)
    if new != stored:
        row.update(**{column.field: new})


def _state_of(value: str | bytes) -> str:
    """A field of `Count`."""
    if isinstance(value, str) and not value.startswith(encryption.TOKEN_PREFIX):
        return "plain"
    if encryption.is_current(value):
        return "current"
    return "older" if encryption.is_readable(value) else "unreadable"
