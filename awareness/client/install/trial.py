"""Try a host's hooks and the tools as the host would run them, and leave nothing behind."""

import json
import os
import secrets
import shlex
import subprocess
import time
from collections.abc import Callable
from typing import Any

from awareness.client.connections import Connection
from awareness.client.hooks.spool import TRIAL, Spool
from awareness.client.hosts.base import Command, Host, Moment
from awareness.runtime.errors import CommandError

_SECONDS = 30
_STARTS = 3


def try_hooks(host: Host, command: Command, spool: Spool, server: Connection) -> None:
    """A made-up conversation must reach the server, and be told to the next one."""
    mark, began = secrets.token_hex(6), time.time()
    session, said = TRIAL + mark, f"Trial {mark} of the hooks for {host.title}."

    def fire(event: str, name: str) -> str:
        fields = {"prompt": said, "last_assistant_message": f"Trial {mark} answered."}
        payload = {"hook_event_name": event, "session_id": name, "cwd": str(spool.root), **fields}
        return _run(command("hook", host.name), json.dumps(payload), spool)

    def failure() -> str:
        error = spool.marked(host.name, "error")
        return str(error["message"]) if error.get("at", 0) > began else ""

    def is_waiting() -> bool:
        return bool(spool.waiting("notes", host.name) or spool.waiting("outbox", host.name))

    try:
        for event, moment in host.moments.items():
            if moment not in (Moment.STARTED, Moment.TOUCHED):
                fire(event, session)
        _wait_until(lambda: not is_waiting() or bool(failure() and not spool.waiting("notes")))
        if not server.call("GET", f"{server.memory_path}/content?session_id={session}"):
            raise CommandError(f"Its hook captured nothing. {failure()}".strip())
        # More than once, since a real conversation may have had the last word meanwhile.
        start = host.event_name(Moment.STARTED)
        if not any(said in fire(start, f"{session}-{n}") for n in range(_STARTS)):
            raise CommandError(f"Its hook told the model nothing. {failure()}".strip())
    finally:
        _clear_up(session, spool, server)


def try_tools(command: Command, spool: Spool) -> None:
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    reply: dict[str, Any] = json.loads(
        _run(command("mcp"), json.dumps(asked) + "\n", spool) or "{}"
    )
    if not reply.get("result", {}).get("tools"):
        raise CommandError("`awareness mcp` offers no tools. The server may need an upgrade.")


def _run(command: list[str], given: str, spool: Spool) -> str:
    # The user's switches are for their conversations, and must not fail the trial.
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWARENESS_")}
    done = subprocess.run(
        shlex.join(command),
        shell=True,
        cwd=spool.root,
        env=env,
        input=given,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise CommandError(f"{shlex.join(command)} failed: {done.stderr.strip()}")
    return done.stdout


def _wait_until(check: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _SECONDS
    while not check() and time.monotonic() < deadline:
        time.sleep(0.02)


def _clear_up(session: str, spool: Spool, server: Connection) -> None:
    for path in spool.waiting("outbox"):
        if spool.read(path).get("session") == session:
            path.unlink(missing_ok=True)
    for path in (spool.path / "conversations").glob(f"*{session.replace('-', '')}*"):
        path.unlink(missing_ok=True)
    server.call("POST", f"{server.memory_path}/content/delete", {"session_id": session}, allow=403)
