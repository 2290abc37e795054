"""The `awareness` command."""

import sys

import typer

from awareness.cli.commands import client, code, data, hosts, importing, leading, running, working
from awareness.core.errors import Refusal
from awareness.runtime.errors import CommandError

app = typer.Typer(
    help="A shared memory for coding agents.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's own tracebacks print local variables, which hold keys.
    pretty_exceptions_enable=False,
)
for group in (running, hosts, client, importing, code, leading, working, data):
    app.add_typer(group.app)


def main() -> None:
    try:
        app()
    except (CommandError, Refusal) as error:
        sys.exit(str(error))
