"""`codex exec`. It has no list of allowed commands, and runs each in a sandbox instead."""

import re
from collections.abc import Iterator
from typing import Any

import tomlkit

from awareness.client.hosts.base import SERVER_NAME, Host
from awareness.client.hosts.unattended import (
    MEMORY_TOOLS,
    Denied,
    Failed,
    Heard,
    Launch,
    Rights,
    Runner,
    Said,
    Spent,
    Used,
    settings,
    subject_of,
)
from awareness.client.hosts.unattended.commands import has_option
from awareness.client.loose import count, folded, objects, string

# Under the usual name, our entry would be mixed with the user's.
_SERVER = f"{SERVER_NAME}_task"
# Each kind of line, with a field that it has.
_KINDS = {
    "thread.started": "threadid",
    "turn.started": "type",
    "turn.completed": "usage",
    "turn.failed": "error",
    "item.started": "item",
    "item.updated": "item",
    "item.completed": "item",
}
_REJECTED_PATCH = r" codex_core::\S+ error=patch rejected: ([^;\n]+)"
_REJECTED_COMMAND = r" codex_core::\S+ error=exec_command failed: [^`]*`(.*)` rejected: "
# A command that the sandbox stops at once is missing from its output, and shows only in this log.
_SANDBOX_LOG = "codex_sandboxing::violation"
_SANDBOX_REFUSAL = "Read-only file system"


class Codex(Runner):
    def launch(self, host: Host, rights: Rights) -> Launch:
        (temporary := rights.scratch / "tmp").mkdir(exist_ok=True)
        theirs = settings.read(host.home() / "config.toml").get("mcp_servers")
        servers = {name: {"enabled": False} for name in theirs} if isinstance(theirs, dict) else {}
        server = {
            "command": rights.memory[0],
            "args": list(rights.memory[1:]),
            "env_vars": list(rights.memory_variables),
            "enabled_tools": list(MEMORY_TOOLS),
            "default_tools_approval_mode": "approve",
            "required": True,
            "startup_timeout_sec": 60,
        }
        ours = {
            "approval_policy": "never",
            "sandbox_mode": "workspace-write",
            "sandbox_workspace_write": {
                "writable_roots": [str(rights.outbox), str(temporary)],
                "network_access": False,
                "exclude_slash_tmp": True,
                "exclude_tmpdir_env_var": True,
            },
            "shell_environment_policy.set": {**rights.shell_variables, "TMPDIR": str(temporary)},
            # A login shell would reset the PATH.
            "allow_login_shell": False,
            "web_search": "disabled",
            "features.apps": False,
            "mcp_servers": servers | {_SERVER: server},
        }
        options = [x for key, value in ours.items() for x in ("-c", f"{key}={_toml(value)}")]
        if not has_option(rights.arguments, "--skip-git-repo-check"):
            options.append("--skip-git-repo-check")
        command = [host.program, "exec", *options, *_with_output(list(rights.arguments))]
        return Launch(command, {"RUST_LOG": f"error,{_SANDBOX_LOG}=warn"})

    def structured(self, arguments: list[str]) -> list[str] | None:
        at = next((n + 1 for n, each in enumerate(arguments) if each in ("exec", "e")), None)
        return None if at is None else [*arguments[:at], *_with_output(arguments[at:])]

    def wrote(self, line: dict[str, Any]) -> bool:
        return _KINDS.get(string(line.get("type"))) in line

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        if line["type"] == "turn.completed":
            usage = folded(line["usage"])
            yield Spent(count(usage.get("inputtokens")), count(usage.get("outputtokens")))
        elif line["type"] == "turn.failed":
            yield Failed(string(folded(line["error"]).get("message")))
        elif line["type"] == "item.completed":
            yield from _item(folded(line["item"]))

    def hear_error(self, text: str) -> Iterator[Heard]:
        if found := re.search(_REJECTED_PATCH, text):
            yield Denied("apply_patch", f"({found[1]})", is_edit=True)
        elif found := re.search(_REJECTED_COMMAND, text):
            yield Denied("shell", found[1])
        elif found := re.search(rf" {_SANDBOX_LOG}: .* reason=(\w+)", text):
            yield Denied("shell", f"({found[1].replace('_', ' ')})")


def _item(item: dict[str, Any]) -> Iterator[Heard]:
    kind, has_failed = item.get("type"), item.get("status") == "failed"
    uses, is_denied = [], item.get("status") == "declined"
    if kind == "agent_message":
        yield Said(string(item.get("text")))
    elif kind == "command_execution":
        uses = [Used("shell", subject_of(item))]
        is_denied |= has_failed and _SANDBOX_REFUSAL in string(item.get("aggregatedoutput"))
    elif kind == "file_change":
        uses = [Used("apply_patch", subject_of(x), True) for x in objects(item.get("changes"))]
    elif kind == "mcp_tool_call":
        uses = [Used(string(item.get("tool")), subject_of(item.get("arguments")))]
        is_denied |= "requires approval" in string(folded(item.get("error")).get("message"))
    yield from uses
    yield from (each.denied() for each in uses if is_denied)


def _with_output(arguments: list[str]) -> list[str]:
    return (
        arguments
        if has_option(arguments, "--json", "--experimental-json")
        else ["--json", *arguments]
    )


def _toml(value: Any) -> str:
    """On one line, as within an array."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


RUNNER = Codex()
