"""The command that brings in what a project already has."""

from pathlib import Path
from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()


@app.command("import")
def import_files(
    path: Annotated[Path | None, typer.Argument(exists=True, help="A file or a folder.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="This project's past conversations, in every host.")
    ] = False,
    git: Annotated[
        bool, typer.Option("--git", help="This repository's commit messages, with no diffs.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and store nothing.")] = False,
    timezone: Annotated[
        str | None,
        typer.Option(show_default="this machine's", help="For schedules, and for dates in notes."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring in transcripts, commits, Markdown notes, a Macrodata folder or an export."""
    from awareness.cli import importing

    if history == bool(path or git):
        raise typer.BadParameter("Give one of these: a path, --history or --git.")
    if git:
        importing.import_git(path or Path.cwd(), dry_run=dry_run, as_json=as_json)
    elif path:
        importing.import_path(path, timezone, dry_run=dry_run, as_json=as_json)
    else:
        importing.import_history(dry_run=dry_run, as_json=as_json)
