"""Commands for whoever posts tasks and steers them."""

from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()
task = typer.Typer(help="Post, read and steer tasks.", no_args_is_help=True)
app.add_typer(task, name="task")

TaskId = Annotated[str, typer.Argument(metavar="TASK_ID", show_default=False)]
Role = Annotated[
    str, typer.Option(envvar="AWARENESS_AGENT_ROLE", help="Your role, for the task's history.")
]
Reason = Annotated[list[str] | None, typer.Argument(help="Why. It needs no quotes.")]


@app.command()
def board(
    status: Annotated[str, typer.Option(help="One or several, with commas.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=500)] = 50,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the tasks, the workers, what is stuck, and what needs you."""
    from awareness.cli.board import show_board

    show_board(status, limit, watch=watch, as_json=as_json)


@task.command("add")
def add_task(
    title: Annotated[str | None, typer.Argument(help="In quotes, if it has several words.")] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="PLAN", help="Post a list in Markdown, YAML or JSON; - for stdin."),
    ] = None,
    detail: Annotated[str, typer.Option(help="What to do, and how to check it.")] = "",
    priority: Annotated[
        str, typer.Option(help="high, medium or low, or a word such as P0 or urgent.")
    ] = "medium",
    after: Annotated[
        list[str] | None, typer.Option(help="The id or title of a task to be done first.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Hold its merge and later tasks until it is approved.")
    ] = False,
    for_role: Annotated[
        str, typer.Option("--for", metavar="ROLE", help="Give it only to a worker of this role.")
    ] = "",
    touches: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Paths that it changes, in quotes. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Put a task or a whole plan on the board, and print the ids."""
    from awareness.cli import posting

    given = {"detail": detail, "priority": priority, "depends_on": after}
    steering = {"review": review, "for_role": for_role, "touches": touches}
    fields = {name: value for name, value in {**given, **steering}.items() if value}
    if (title is None) == (file is None):
        raise typer.BadParameter("Give either a title or --file.")
    if file is None:
        posting.add_task({"title": title, **fields}, as_json=as_json)
    else:
        posting.add_plan(file, fields, as_json=as_json)


@task.command("show")
def show_task(task_id: TaskId, as_json: AsJson = False) -> None:
    """Show a task with its history, runs, comments and result."""
    from awareness.cli.task_details import print_task

    print_task(task_id, as_json=as_json)


@task.command()
def logs(
    task_id: TaskId,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print it as it comes, until the task ends.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print what the agents wrote in each run of a task."""
    from awareness.cli.task_logs import print_logs

    print_logs(task_id, follow=follow, as_json=as_json)


@task.command()
def approve(task_id: TaskId, role: Role = "", as_json: AsJson = False) -> None:
    """Accept the work on a task that is in review."""
    _steer("approve", task_id, role, None, as_json)


@task.command()
def reject(
    task_id: TaskId,
    reason: Annotated[list[str], typer.Argument(help="What to change. It needs no quotes.")],
    role: Role = "",
    as_json: AsJson = False,
) -> None:
    """Send the work on a task back, with the reason."""
    _steer("reject", task_id, role, reason, as_json)


@task.command()
def comment(
    task_id: TaskId,
    text: Annotated[list[str], typer.Argument(help="It needs no quotes.")],
    role: Role = "",
    as_json: AsJson = False,
) -> None:
    """Answer a task's question, or tell its next agent something."""
    _steer("comment", task_id, role, text, as_json)


@task.command()
def cancel(
    task_id: TaskId, reason: Reason = None, role: Role = "", as_json: AsJson = False
) -> None:
    """Give up a task, and stop its agent."""
    _steer("cancel", task_id, role, reason, as_json)


@task.command()
def retry(task_id: TaskId, reason: Reason = None, role: Role = "", as_json: AsJson = False) -> None:
    """Open a failed, cancelled or blocked task again."""
    _steer("retry", task_id, role, reason, as_json)


def _steer(action: str, task_id: str, role: str, words: list[str] | None, as_json: bool) -> None:
    from awareness.cli.steering import steer

    steer(action, task_id, role, words, as_json=as_json)
