"""Where in a project's code something was said: its files, commit, branch and cited lines."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework.exceptions import ValidationError
from rest_framework.fields import SkipField

from awareness.core import limits, marks
from awareness.core.errors import Invalid
from awareness.core.marks import STATES, Citation
from awareness.protocol.fields import Choice, Flag, Input, Json, Lenient, Number, Strings, Text

_NOT_RELATIVE = re.compile(r"[/~]|[a-zA-Z]:/")
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f⟦⟧]")
_LAST_LINE = 10**9 - 1


def project_path(text: str) -> str:
    """In the one spelling that is stored. The project's own folder is the empty path."""
    parts = [each for each in text.replace("\\", "/").split("/") if each not in ("", ".")]
    if _NOT_RELATIVE.match(text.replace("\\", "/")) or ".." in parts:
        raise ValidationError("must be relative to the project, and inside it, as in src/app.py.")
    if _NOT_IN_A_NAME.search(text):
        raise ValidationError("has a character that a path cannot have here.")
    return "/".join(parts)


class Path(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=limits.PATH_CHARS, **options)

    def to_internal_value(self, data: Any) -> str:
        return project_path(super().to_internal_value(data))


class Paths(Strings):
    longest = limits.PATH_CHARS

    def __init__(self, **options: Any) -> None:
        super().__init__(limits.FILES, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        return [*dict.fromkeys(filter(None, map(project_path, super().to_internal_value(data))))]


class Commit(Text):
    def to_internal_value(self, data: Any) -> str:
        commit: str = super().to_internal_value(data).lower()
        if not re.fullmatch("[0-9a-f]{7,64}", commit):
            raise ValidationError("must be a commit's hash, of 7 hex digits or more.")
        return commit


class Branch(Text):
    def to_internal_value(self, data: Any) -> str:
        branch: str = super().to_internal_value(data).removeprefix("refs/heads/")
        if _NOT_IN_A_NAME.search(branch) or len(branch.split()) != 1:
            raise ValidationError("must be the name of a git branch.")
        return branch


class _AnyPaths(Lenient, Paths):
    pass


class _AnyCommit(Lenient, Commit):
    pass


class _AnyBranch(Lenient, Branch):
    pass


class PlaceInput(Input):
    """Clients have long sent these names with values of their own, so none is refused."""

    files = _AnyPaths(help_text="The files that it changed or is about, relative to the project.")
    commit = _AnyCommit(help_text="The commit that was checked out.")
    branch = _AnyBranch(help_text="The branch that was checked out.")


class CheckoutInput(Input):
    """What a client that has the working tree adds to a read."""

    unmerged_branches = Strings(
        limits.FILES, help_text="What was said on these is labelled, and ranks lower."
    )
    keep_marks = Flag(default=False, help_text="The client checks citations in texts itself.")

    def labelled(self, reply: Any) -> Any:
        """For a client that does not, as far as the server knows them."""
        label = partial(marks.labelled, unmerged=self.unmerged_branches)
        return reply if self.keep_marks else marks.within(reply, label)


class CitationInput(Input):
    aliases = {"first": ("from",), "last": ("to",)}

    path = Path(required=True)
    first = Number(min_value=1, max_value=_LAST_LINE)
    last = Number(min_value=1, max_value=_LAST_LINE)
    fingerprint = Text(max_length=64)
    commit = Commit()
    state = Choice(STATES, required=False)

    def citation(self, within: str) -> Citation:
        first, last = self.first, self.last or self.first
        if not (self.path and first and last and first <= last):
            raise Invalid(f"{within}from, to: must be lines of a file, the first one first.")
        if not re.fullmatch("[0-9a-z]{20,}", self.fingerprint):
            raise Invalid(
                f"{within}fingerprint: required, and only a client with the files can make it. "
                "Use `awareness record --cite`, or the tools of `awareness mcp`."
            )
        cited: Citation = {
            "path": self.path,
            "from": first,
            "to": last,
            "fingerprint": self.fingerprint,
        }
        if self.commit:
            cited["commit"] = self.commit
        return cited


@extend_schema_field({"type": "array", "items": {"type": "object"}})
class Citations(Json[list[Citation]]):
    absent = list

    def to_internal_value(self, data: Any) -> list[Citation]:
        # A model may use this name for a list of links, which was never kept.
        if not (isinstance(data, list) and all(isinstance(x, dict) and "path" in x for x in data)):
            raise SkipField
        if len(data) > limits.CITATIONS:
            raise ValidationError(f"more than {limits.CITATIONS}. Cite fewer places.")
        places = (f"citations[{number}]." for number in range(len(data)))
        return [
            CitationInput.parse(x, within=at).citation(at)
            for x, at in zip(data, places, strict=True)
        ]


def is_well_placed(details: Mapping[str, Any]) -> bool:
    """Whether a card's details from an archive say only what a write could have stored."""
    place, cited = PlaceInput.parse(details), details.get("citations", [])
    if any(getattr(place, x) != details[x] for x in PlaceInput.fields if x in details):
        return False
    with suppress(Invalid, TypeError, AttributeError):
        every = [x for each in cited for x in (each, each.get("now", each))]
        return all(CitationInput.parse(x).citation("").items() <= x.items() for x in every)
    return False
