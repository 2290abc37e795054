"""Read command lines: a host's own options, and the shell commands that its agent may run."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
# A command ends at an operator or a bracket, though not at the ampersand of `2>&1`.
_SIMPLE = re.compile(rf"(?:{_QUOTED}|[<>]&|&>|[^;&|()\n])+", re.DOTALL)
_KEYWORDS = re.compile(r"^(?:(?:if|then|elif|else|fi|while|until|do|done|[!{}])(?:\s+|$))+")
_ASSIGNMENTS = re.compile(rf"^(?:\w+=(?:{_QUOTED}|\S)*+\s+)+")
_REDIRECTION = re.compile(rf"({_QUOTED})|\s*(?:\b\d|&)?[<>]+&?\s*(?:{_QUOTED}|\S)+")
_SHELL = re.compile(r"(?:\S*/)?(?:ba|da|z)?sh(?:\s+-\w+)*?\s+-\w*c\s+(.+)", re.DOTALL)


class Allowed(NamedTuple):
    command: str
    takes_arguments: bool


def allowed(commands: Iterable[str]) -> list[Allowed]:
    """Hosts judge each part of a command alone, with or without its variables and redirections.

    A part takes no further arguments, or `cat steps | sh` would allow whatever begins with `sh`.
    """
    found = []
    for command in filter(None, map(str.strip, commands)):
        parts = [_KEYWORDS.sub("", each.strip()) for each in _SIMPLE.findall(command)]
        found.append(Allowed(command, parts == [command]))
        found += (Allowed(x, False) for part in parts for x in _forms(part) if x and x != command)
    return list(dict.fromkeys(found))


def _forms(part: str) -> Iterator[str]:
    for form in (part, _ASSIGNMENTS.sub("", part)):
        yield form
        yield _REDIRECTION.sub(r"\1", form).strip()
    # Gemini also judges the script in `sh -c SCRIPT`.
    if wrapped := _SHELL.fullmatch(form):
        with suppress(ValueError):
            yield from (each.command for each in allowed(shlex.split(wrapped[1])[:1]))


def has_option(arguments: Sequence[str], *names: str) -> bool:
    return option(arguments, *names) is not None


def option(arguments: Sequence[str], *names: str) -> str | None:
    """The value of its last use, which means nothing if it takes none."""
    # What follows `--` is no option.
    given = arguments[: arguments.index("--")] if "--" in arguments else arguments
    found = None
    for each, following in zip(given, [*given[1:], ""], strict=False):
        name, joined, value = each.partition("=")
        if name in names:
            found = value if joined else following
    return found
