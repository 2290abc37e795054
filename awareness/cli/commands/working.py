"""Commands for a worker, and for the agent that it runs."""

from typing import Annotated
from uuid import UUID

import typer

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def work(
    command: Annotated[
        list[str],
        typer.Argument(help="The agent. It gets the task on standard input, or as {prompt}."),
    ],
    role: Annotated[str, typer.Option(help="A name that no other worker has.")],
    timeout: Annotated[int, typer.Option(min=1, help="Seconds that one task may take.")] = 3600,
    lease: Annotated[
        int, typer.Option(min=2, max=86400, help="Seconds until a dead worker's task is free.")
    ] = 300,
    only_from: Annotated[
        list[UUID] | None,
        typer.Option(metavar="KEY_ID", help="Take only this key's tasks. May be repeated."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop after one task.")] = False,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop when no task is ready or under way.")
    ] = False,
    max_failures: Annotated[
        int, typer.Option(min=0, help="Stop after this many failures in a row; 0 never stops.")
    ] = 5,
) -> None:
    """Take tasks from the board, and run an agent on each. Whoever creates a task steers it."""
    from awareness.cli.work import Options, Worker

    keys = [str(each) for each in only_from or []]
    Worker(Options(command, role, timeout, lease, keys, once, until_idle, max_failures)).run()
