"""Which files a call of a host's tool opens or edits. Hosts name the arguments much alike."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from awareness.client.loose import folded, string

_FILE_ARGUMENTS = ("filepath", "notebookpath", "absolutepath", "path")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_READERS = ("cat", "nl", "head", "tail", "less", "more", "bat", "tac")
# The first of their arguments is a pattern or a script.
_FILTERS = ("sed", "awk", "rg", "grep")
_OPERATORS = "();|&\n"
_COMMAND_CHARS = 10_000


def files_of(arguments: Any, folder: str) -> list[str]:
    """Those that the call names itself, or in its patch."""
    given = folded(arguments)
    named = next(filter(None, (string(given.get(each)) for each in _FILE_ARGUMENTS)), "")
    patch = string(given.get("patchtext") or given.get("command"))
    return within(folder, [named] if named else re.findall(_PATCHED, patch))


def files_read_by_shell(arguments: Any, folder: str) -> list[str]:
    """The existing files that plain reading commands name. Nothing is expanded or run."""
    given, found = folded(arguments), []
    here = Path(folder, string(given.get("workdir") or given.get("dirpath")))
    for program, *words in _commands(string(given.get("command"))):
        operands = [each for each in words if not each.startswith("-")]
        if program == "cd" and operands:
            here /= operands[0]
        elif (name := Path(program).name) in (*_READERS, *_FILTERS):
            found += within(str(here), operands[name in _FILTERS :])
    # Unlike `Path.is_file`, this takes a name of any length.
    return list(filter(os.path.isfile, found))


def within(folder: str, files: list[str]) -> list[str]:
    return [str(Path(folder, each)) for each in files if each]


def _commands(script: str) -> Iterator[list[str]]:
    # What follows `<<` is text.
    lexer = shlex.shlex(script[:_COMMAND_CHARS].partition("<<")[0], None, True, _OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    with suppress(ValueError):
        for token in lexer:
            if token.strip(_OPERATORS) or not token:
                words.append(token)
            elif words:
                yield words
                words = []
    if words:
        yield words
