"""Commands for whoever posts tasks and steers them."""

from typing import Annotated, Literal

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()
task = typer.Typer(help="Post, read and steer tasks.", no_args_is_help=True)
app.add_typer(task, name="task")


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
