"""Commands that talk to a server with a key."""

from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()
task = typer.Typer(help="Post and read tasks.", no_args_is_help=True)
app.add_typer(task, name="task")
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
    as_json: AsJson = False,
) -> None:
    """Remember something."""
    from awareness.cli import notes

    notes.record(text or [], tag or [], as_json=as_json)


@app.command()
def recall(
    query: list[str],
    limit: Annotated[int, typer.Option(min=1, max=100)] = 5,
    as_json: AsJson = False,
    deep: Annotated[bool, typer.Option("--deep", help="Slower, and more often right.")] = False,
) -> None:
    """Search the memory."""
    from awareness.cli import notes

    notes.recall(" ".join(query), limit, as_json=as_json, deep=deep)


@app.command()
def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(help="Of events, cards, skills or tasks.")
    ] = None,
    session: Annotated[str | None, typer.Option(help="All of this conversation.")] = None,
    user: Annotated[str | None, typer.Option(help="All of this end user's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete for good, and list what remains."""
    from awareness.cli import forgetting

    forgetting.forget(ids, session, user, dry_run=dry_run, as_json=as_json)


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


@app.command()
def board(
    status: Annotated[str, typer.Option(help="One or several, with commas.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=500)] = 50,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the task board."""
    from awareness.cli.board import show_board

    show_board(status, limit, watch=watch, as_json=as_json)


@task.command("add")
def add_task(
    title: str,
    detail: Annotated[str, typer.Option(help="What to do, and how to check it.")] = "",
    priority: Literal["high", "medium", "low"] = "medium",
    after: Annotated[
        list[str] | None, typer.Option(help="The id or title of a task to be done first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Put a task on the board, and print its id."""
    from awareness.cli.board import post_task

    fields = {"title": title, "detail": detail, "priority": priority, "depends_on": after}
    post_task(fields, as_json=as_json)


@task.command("show")
def show_task(task_id: str, as_json: AsJson = False) -> None:
    """Show a task with its result and its history."""
    from awareness.cli.board import print_task

    print_task(task_id, as_json=as_json)


@key.command("create")
def create_key(name: str, as_json: AsJson = False) -> None:
    """Print a new key that opens this project's memory and no other."""
    from awareness.cli.connect import print_new_key

    print_new_key(name, as_json=as_json)


@app.command("import")
def import_files(
    path: Annotated[Path | None, typer.Argument(exists=True, help="A file or a folder.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="This project's past conversations, in every host.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and store nothing.")] = False,
    timezone: Annotated[
        str | None,
        typer.Option(show_default="this machine's", help="For schedules, and for dates in notes."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring in agents' transcripts, a Macrodata folder, Markdown notes or an export."""
    from awareness.cli import importing

    if bool(path) == history:
        raise typer.BadParameter("Give either a path or --history.")
    if path:
        importing.import_path(path, timezone, dry_run=dry_run, as_json=as_json)
    else:
        importing.import_history(dry_run=dry_run, as_json=as_json)


@app.command()
def export(
    path: Annotated[
        Path | None, typer.Argument(help="Defaults to a new file in this folder.")
    ] = None,
) -> None:
    """Download all that the memory holds, as one ZIP."""
    from awareness.cli.exporting import export_to

    export_to(path)


@app.command()
def demo() -> None:
    """Fill a new memory with a sample project, to look at in the dashboard."""
    from awareness.cli.demo import fill_demo

    fill_demo()
