"""`awareness install` and `uninstall`."""

import shutil
from pathlib import Path
from typing import Any

from awareness.cli.connect import connect_here
from awareness.cli.output import own_command, own_program, print_json, say
from awareness.client.hooks.spool import Spool
from awareness.client.hosts import NAMES, host_named
from awareness.client.hosts.base import Command, Host
from awareness.client.install import setup, trial
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

Report = dict[str, Any]


def install(names: list[str], url: str | None, memory_id: str | None, *, as_json: bool) -> None:
    hosts = _named(names) or [host for host in _named(NAMES) if _is_here(host)]
    if not hosts:
        raise CommandError(f"No agent host was found. Name one of these: {', '.join(NAMES)}.")
    data = DataFolder.from_environment()
    project, server = connect_here(data, url, memory_id, renewing=True)
    memory = server.call("GET", server.memory_path)
    command, spool = command_for_hosts(data), Spool(data.path, project.root)

    def set_up(host: Host) -> Report:
        report: Report = {"ok": False, "changed": [], "left": [], "approve": list(host.approvals)}
        try:
            report |= _paths(setup.install(host, command, data))
            if host.moments:
                trial.try_hooks(host, command, spool, server)
            trial.try_tools(command, spool)
        except CommandError as error:
            return report | {"error": str(error)}
        return report | {"ok": True}

    reports = {host.name: set_up(host) for host in hosts}
    if as_json:
        about = {"project": str(project.root), "base_url": f"{server.origin}/api/v1"}
        print_json(
            {**about, "memory_id": memory["id"], "memory_name": memory["name"], "hosts": reports}
        )
    else:
        say(f"{project.root} uses the memory {memory['name']!r} at {server.origin}.")
        for host in hosts:
            _print_installed(host, reports[host.name])
        if any(host.moments and reports[host.name]["ok"] for host in hosts):
            say(
                f"\nTo add this project's past conversations, run: {own_command()} import --history"
            )
            say(f"To see later whether it is working, run: {own_command()} status")
    _exit_if_any_failed(reports)


def uninstall(names: list[str], *, as_json: bool) -> None:
    data = DataFolder.from_environment()

    def take_out(host: Host) -> Report:
        try:
            return {"ok": True, **_paths(setup.uninstall(host, command_for_hosts(data), data))}
        except CommandError as error:
            return {"ok": False, "changed": [], "left": [], "error": str(error)}

    reports = {host.name: take_out(host) for host in _named(names or NAMES)}
    if as_json:
        print_json({"hosts": reports})
    else:
        for name, report in reports.items():
            if report["changed"] or report["left"]:
                say(f"{host_named(name).title}: taken out.", bold=True)
                _print_files(report)
        if not any(report["changed"] or not report["ok"] for report in reports.values()):
            say("There was nothing to take out.")
    _exit_if_any_failed(reports)


def _named(names: list[str] | tuple[str, ...]) -> list[Host]:
    wanted = dict.fromkeys(name.lower() for name in names)
    if unknown := [name for name in wanted if name not in NAMES]:
        raise CommandError(f"{unknown[0]!r} is not a host. Name one of these: {', '.join(NAMES)}.")
    return [host_named(name) for name in wanted]


def _is_here(host: Host) -> bool:
    return host.home().is_dir() or bool(shutil.which(host.program))


def command_for_hosts(data: DataFolder) -> Command:
    return Command(str(own_program()), str(data.path))


def _paths(changes: setup.Changes) -> Report:
    return {name: [str(path) for path in paths] for name, paths in vars(changes).items()}


def _print_installed(host: Host, report: Report) -> None:
    works = "captures, recalls and has the tools" if host.moments else "has the tools"
    say(f"\n{host.title} {works if report['ok'] else 'is not working'}.", bold=True)
    _print_files(report)
    if report["ok"]:
        if not report["changed"]:
            say("  It was set up already.")
        if host.moments:
            say(
                "  A trial conversation went through its hooks and came back, and was then deleted."
            )
        for approval in host.approvals:
            say(f"  {approval}")


def _print_files(report: Report) -> None:
    paths = [Path(each) for each in report["changed"]]
    for path in dict.fromkeys(x.parents[1] if x.name == "SKILL.md" else x for x in paths):
        say(f"  Changed {path}")
    for each in report["left"]:
        say(f"  Left {each} as it is, because it has been edited.")


def _exit_if_any_failed(reports: dict[str, Report]) -> None:
    if errors := [
        f"{host_named(x).title}: {y['error']}" for x, y in reports.items() if not y["ok"]
    ]:
        raise CommandError("\n".join(errors))
