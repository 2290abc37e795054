"""Tags in one field of a form: with commas between them, and in quotes if they hold one."""

import csv
import io
from collections.abc import Iterable

from awareness.core.errors import Invalid


def write(tags: Iterable[str]) -> str:
    return ", ".join(map(quoted, tags))


def quoted(tag: str) -> str:
    return '"' + tag.replace('"', '""') + '"' if "," in tag or tag.startswith('"') else tag


def read(typed: str) -> list[str]:
    rows = csv.reader(io.StringIO(typed, newline=""), skipinitialspace=True)
    try:
        return [tag for row in rows for tag in row]
    except csv.Error:
        raise Invalid("tags: one of them is too long.") from None
