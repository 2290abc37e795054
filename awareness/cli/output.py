"""Printing. Nothing is wrapped, so that what is printed can be pasted."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import typer

from awareness.protocol.client_settings import Snippet

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Stored text must not be able to send escape sequences to the terminal."""
    return _CONTROL.sub("", text)


def say(text: str = "", *, bold: bool = False, err: bool = False) -> None:
    typer.secho(harmless(text), bold=bold or None, err=err)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_snippets(snippets: Iterable[Snippet]) -> None:
    for snippet in snippets:
        say(f"\n{snippet.client}: {snippet.instruction}", bold=True)
        say(snippet.text)


def own_program() -> Path:
    return Path(sys.argv[0]).resolve()


def own_command() -> str:
    """How to run this program from any folder. After `make up` it is not on the PATH."""
    program = own_program()
    on_path = shutil.which("awareness")
    found = on_path and Path(on_path).resolve() == program
    return "awareness" if found else shlex.quote(str(program))
