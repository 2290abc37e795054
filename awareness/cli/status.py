"""`awareness status`."""

import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from awareness.cli.hosts import command_for_hosts
from awareness.cli.output import own_command, print_json, say
from awareness.client.addresses import connected_root
from awareness.client.connections import current_connection
from awareness.client.hooks.entry import start_sender
from awareness.client.hooks.health import health_of
from awareness.client.hooks.spool import Spool
from awareness.client.hosts import WITH_HOOKS, host_named
from awareness.client.install.setup import installed_hosts, outdated_hosts
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

Report = dict[str, Any]


def show_status(*, as_json: bool) -> None:
    server, data = current_connection(), DataFolder.from_environment()
    health = memory = failure = None
    try:
        health = server.call("GET", "/readyz", allow=503, seconds=10)
        memory = server.call("GET", server.memory_path) if health.get("database") else None
    except CommandError as error:
        # What waits to be sent matters most just now.
        failure = error
    root = connected_root(data.path, Path.cwd())
    spool = root and Spool(data.path, root)
    hosts = _host_reports(spool, installed_hosts(data)) if spool else {}
    # Only in a connected project, since an install elsewhere would give that folder a memory.
    outdated = outdated_hosts(command_for_hosts(data), data) if root else []
    if as_json:
        about = {"server": server.origin, "health": health, "memory": memory}
        print_json({**about, "hosts": hosts, "outdated_hosts": outdated})
    else:
        _print_server(server.origin, health or {"status": "not answering"}, memory)
        _print_hosts(hosts)
        if outdated:
            titles = ", ".join(host_named(name).title for name in outdated)
            say(f"\nThe setup of {titles} is out of date.", bold=True)
            say(f"To update it, run: {own_command()} install {' '.join(outdated)}")
    if memory is None:
        sys.exit(str(failure) if failure else 1)
    if spool and spool.is_behind():
        start_sender(spool)


def _host_reports(spool: Spool, installed: list[str]) -> dict[str, Report]:
    found = {name: asdict(health_of(spool, name)) for name in WITH_HOOKS}
    return {
        name: {"installed": name in installed, **health}
        for name, health in found.items()
        if name in installed or any(health.values())
    }


def _print_server(origin: str, health: Report, memory: Report | None) -> None:
    say(f"Server    {origin} ({health.pop('status', 'not ready')})")
    for part, working in health.items():
        say(f"{part.capitalize():9} {'ok' if working else 'unavailable'}")
    if memory:
        say(f"Memory    {memory['name']} ({memory['id']})")
        say("Index     {passages} passages, {pending} awaiting a vector".format(**memory["index"]))


def _print_hosts(reports: dict[str, Report]) -> None:
    if not reports:
        say(f"\nNo agent remembers by itself here. For that, run: {own_command()} install")
    for name, report in reports.items():
        host, error = host_named(name), report["last_error"]
        say(f"\n{host.title}{'' if report['installed'] else ' (not installed)'}", bold=True)
        say(f"  Last capture    {_local(report['last_capture'])}")
        say(f"  Last injection  {_local(report['last_injection'])}")
        say(f"  Waiting to go   {report['waiting'] or 'nothing'}")
        if report["refused"]:
            say(f"  Refused         {report['refused']}, kept under hooks/ in the data folder")
        said = f"{_local(error['at'])}: {error['message']}" if error else "none"
        say(f"  Last error      {said}")
        if not (report["last_capture"] or report["waiting"]):
            say(f"  It has not been heard from in this project. {' '.join(host.approvals)}")


def _local(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S}" if time else "never"
