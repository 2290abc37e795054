"""Commands that talk to a server with a key."""

from pathlib import Path
from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()
key = typer.Typer(help="Give out keys for this project's memory.", no_args_is_help=True)
app.add_typer(key, name="key")


@app.command()
def connect(
    url: Annotated[str | None, typer.Argument(help="A server other than this machine's.")] = None,
    memory: Annotated[str | None, typer.Option(help="The id of an existing memory.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give this project a memory of its own, and print the settings for each client."""
    from awareness.cli.connect import connect_project

    connect_project(url, memory, as_json=as_json)


@app.command()
def record(
    text: Annotated[list[str] | None, typer.Argument(help="Defaults to standard input.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="May be given several times.")] = None,
    personal: Annotated[
        bool, typer.Option("--personal", help="A preference of your own, for all your projects.")
    ] = False,
    key: Annotated[
        str | None, typer.Option(help="A name for it. It replaces what had this name before.")
    ] = None,
    as_json: AsJson = False,
    cite: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH:FROM-TO", help="Lines that it is about. May be repeated."),
    ] = None,
    category: Annotated[
        str, typer.Option(help="Makes it a card, such as a decision or a pitfall.")
    ] = "",
) -> None:
    """Remember something."""
    from awareness.cli import notes

    notes.record(
        text or [],
        tag or [],
        as_json=as_json,
        cite=cite or [],
        category=category,
        personal=personal,
        key=key,
    )


@app.command()
def recall(
    query: list[str],
    limit: Annotated[int, typer.Option(min=1, max=100)] = 5,
    as_json: AsJson = False,
    deep: Annotated[bool, typer.Option("--deep", help="Slower, and more often right.")] = False,
    file: Annotated[
        str, typer.Option(help="Only what changed or cites this file, or one in this folder.")
    ] = "",
) -> None:
    """Search the memory."""
    from awareness.cli import notes

    notes.recall(" ".join(query), limit, as_json=as_json, deep=deep, file=file)


@app.command()
def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(help="Of events, cards, skills or tasks.")
    ] = None,
    session: Annotated[str | None, typer.Option(help="All of this conversation.")] = None,
    user: Annotated[str | None, typer.Option(help="All of this end user's.")] = None,
    personal: Annotated[bool, typer.Option("--personal", help="In your personal memory.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --personal: all of it.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete for good, and list what remains."""
    from awareness.cli import forgetting

    if not everything:
        forgetting.forget(ids, session, user, personal=personal, dry_run=dry_run, as_json=as_json)
    elif personal and not (ids or session or user):
        forgetting.forget_personal_memory(dry_run=dry_run, as_json=as_json)
    else:
        raise typer.BadParameter("--all goes with --personal, and with no ids, session or user.")


@app.command()
def context(
    query: Annotated[list[str] | None, typer.Argument(help="The task at hand, if known.")] = None,
    budget: Annotated[int | None, typer.Option(min=250, help="The most tokens to print.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print what an agent should know at its start, for a session-start hook."""
    from awareness.cli import notes

    notes.context(" ".join(query or []), budget, as_json=as_json)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show whether it is working: the server, this folder's memory, and each agent host."""
    from awareness.cli.status import show_status

    show_status(as_json=as_json)


@key.command("create")
def create_key(
    name: str,
    user: Annotated[str | None, typer.Option(help="Bind it to this end user's rows.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new key that opens this project's memory and no other."""
    from awareness.cli.keys import print_new_key

    print_new_key(name, user, as_json=as_json)


@app.command()
def export(
    path: Annotated[
        Path | None, typer.Argument(help="Defaults to a new file in this folder.")
    ] = None,
    personal: Annotated[
        bool, typer.Option("--personal", help="Your personal memory, not the project's.")
    ] = False,
) -> None:
    """Download all that the memory holds, as one ZIP."""
    from awareness.cli.exporting import export_to

    export_to(path, personal=personal)


@app.command()
def demo() -> None:
    """Fill a new memory with a sample project, to look at in the dashboard."""
    from awareness.cli.demo import fill_demo

    fill_demo()
