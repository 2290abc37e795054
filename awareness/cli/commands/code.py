"""Commands that set the memory beside the project's code."""

from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()


@app.command()
def why(
    target: Annotated[str, typer.Argument(metavar="PATH[:LINE]")],
    limit: Annotated[int, typer.Option(min=1, help="The most entries to show.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Tell the story of a file or a line: its notes, commits, conversations and tasks."""
    from awareness.cli import code

    code.why(target, limit, as_json=as_json)


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check every citation against the code, and put stale notes on the review list."""
    from awareness.cli import code

    code.verify(as_json=as_json)
