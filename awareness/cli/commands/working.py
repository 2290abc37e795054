"""Commands for a worker, and for the agent that it runs."""

from typing import Annotated, Any, Literal
from uuid import UUID

import typer

from awareness.cli.commands import AsJson
from awareness.cli.commands.leading import task

app = typer.Typer()

_AGENT, _GIT, _STOPPING = "The agent", "Git and the check", "When to stop"
# An agent's words may begin with a dash.
_AS_TEXT = {"ignore_unknown_options": True}


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


@app.command(context_settings={"allow_interspersed_args": False})
def work(
    command: Annotated[
        list[str] | None,
        typer.Argument(help="In place of --agent. It gets the task on stdin, or as {prompt}."),
    ] = None,
    agent: Annotated[str, _option(_AGENT, "claude-code, codex, gemini or opencode.")] = "",
    allow: Annotated[
        list[str] | None,
        _option(_AGENT, "Another command that it may run. May be repeated.", metavar="COMMAND"),
    ] = None,
    agent_arg: Annotated[
        list[str] | None,
        _option(_AGENT, "An argument for the host. May be repeated.", metavar="ARGUMENT"),
    ] = None,
    role: Annotated[
        str | None, _option(_AGENT, "This worker's name.", show_default="the agent's, or worker")
    ] = None,
    parallel: Annotated[int, _option(_AGENT, "How many agents work at once.", min=1, max=64)] = 1,
    only_from: Annotated[
        list[UUID] | None,
        _option(_AGENT, "Take only this key's tasks. May be repeated.", metavar="KEY_ID"),
    ] = None,
    worktree: Annotated[
        bool, _option(_GIT, "Give each task a branch and a worktree.", "--worktree")
    ] = False,
    base: Annotated[
        str | None, _option(_GIT, "The branch to start from.", show_default="the current one")
    ] = None,
    check: Annotated[
        str | None, _option(_GIT, "A shell command that the work must pass.", metavar="COMMAND")
    ] = None,
    attempts: Annotated[int, _option(_GIT, "The agent's tries at passing it.", min=1)] = 2,
    merge: Annotated[bool, _option(_GIT, "Land finished branches on the base.", "--merge")] = False,
    remote: Annotated[
        str | None, _option(_GIT, "Share the base and the branches through it.", metavar="NAME")
    ] = None,
    timeout: Annotated[int, _option(_STOPPING, "Seconds that one task may take.", min=1)] = 3600,
    lease: Annotated[
        int, _option(_STOPPING, "Seconds until a dead worker's task is free.", min=2, max=86400)
    ] = 300,
    once: Annotated[bool, _option(_STOPPING, "Stop after one task.", "--once")] = False,
    until_idle: Annotated[
        bool, _option(_STOPPING, "Stop when no task is ready or under way.", "--until-idle")
    ] = False,
    max_failures: Annotated[
        int, _option(_STOPPING, "Stop after this many failures in a row; 0 never stops.", min=0)
    ] = 5,
    max_cost: Annotated[
        float | None, _option(_STOPPING, "Take no task once this many dollars are spent.", min=0)
    ] = None,
) -> None:
    """Take tasks from the board, and run an agent on each. Whoever creates a task steers it."""
    from awareness.cli.work import work
    from awareness.client.worker.options import Options
    from awareness.runtime.errors import CommandError

    if bool(command) == bool(agent):
        raise typer.BadParameter("Give either --agent HOST or -- COMMAND.")
    if (allow or agent_arg) and not agent:
        raise typer.BadParameter("--allow and --agent-arg need --agent.")
    # A blank, as from an unset variable, must not turn a check off.
    for name, value in {"role": role, "base": base, "check": check, "remote": remote}.items():
        if value is not None and not value.strip():
            raise CommandError(f"--{name}: must not be blank.")
    options = Options(
        command=command or [],
        agent=agent.lower(),
        allowed=allow or [],
        agent_arguments=agent_arg or [],
        role=(role or agent.lower() or "worker").strip(),
        parallel=parallel,
        worktree=worktree or merge or bool(base or remote),
        base=base or "",
        remote=remote or "",
        merge=merge,
        check=check or "",
        attempts=attempts,
        timeout=timeout,
        lease=lease,
        only_from=[str(each) for each in only_from or []],
        once=once,
        until_idle=until_idle,
        max_failures=max_failures,
        max_cost=max_cost,
    )
    work(options)


@task.command(context_settings=_AS_TEXT, rich_help_panel="From inside a task")
def done(
    result: Annotated[list[str] | None, typer.Argument(help="What changed.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say that your task is finished. Its check still has the last word."""
    _say("done", result or [], as_json)


@task.command(context_settings=_AS_TEXT, rich_help_panel="From inside a task")
def fail(reason: list[str], as_json: AsJson = False) -> None:
    """Say why your task cannot be done."""
    _say("fail", reason, as_json)


@task.command(context_settings=_AS_TEXT, rich_help_panel="From inside a task")
def ask(question: list[str], as_json: AsJson = False) -> None:
    """Block your task until a comment answers the question."""
    _say("ask", question, as_json)


def _say(word: Literal["done", "fail", "ask"], words: list[str], as_json: bool) -> None:
    from awareness.cli.output import print_json, say
    from awareness.client.worker.verdict import Verdict, leave

    verdict = Verdict(word, " ".join(words).strip())
    if word != "done" and not verdict.text:
        raise typer.BadParameter("must not be blank.")
    leave(verdict)
    if as_json:
        print_json(verdict._asdict())
    else:
        # Not on standard output, where it would pass for a script's result.
        say("Noted. End your turn now, and the worker will report it.", err=True)
