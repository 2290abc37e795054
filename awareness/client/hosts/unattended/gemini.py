"""`gemini` with a prompt on its standard input."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from awareness.client.hosts.base import SERVER_NAME, Host
from awareness.client.hosts.gemini import EDITORS
from awareness.client.hosts.unattended import (
    MEMORY_TOOLS,
    Failed,
    Heard,
    Launch,
    Refused,
    Rights,
    Runner,
    Said,
    Spent,
    Used,
    settings,
    subject_of,
)
from awareness.client.hosts.unattended.commands import allowed, has_option
from awareness.client.loose import count, folded, string

_OUTPUT = ["--output-format", "stream-json"]
_COMMANDS = (
    "mcp",
    "extensions",
    "extension",
    "skills",
    "skill",
    "hooks",
    "hook",
    "gemma",
    "models",
)
_OTHER_MODES = ("-i", "--prompt-interactive", "--acp", "--experimental-acp")
# Each kind of line, with the fields that it has.
_KINDS = {
    "init": {"sessionid", "model"},
    "message": {"role", "content"},
    "tool_use": {"toolid", "toolname"},
    "tool_result": {"toolid", "status"},
    "result": {"stats", "status"},
}
# A tool that is denied altogether is not offered, and so is not found.
_GUARDED = (*EDITORS, "run_shell_command", "web_fetch", "google_web_search")
_REFUSALS = ("Path not in workspace", *(f'Tool "{tool}" not found' for tool in _GUARDED))


class Gemini(Runner):
    def launch(self, host: Host, rights: Rights) -> Launch:
        theirs = settings.read(host.home() / "settings.json")
        home = _home_like(host.home(), rights.scratch / "home")
        settings.written(home / ".gemini/settings.json", json.dumps(_settings(theirs, rights)))
        ours = settings.written(rights.scratch / "policy.toml", _policy(rights))
        # The option takes the place of the user's own policies, so those are named too.
        policies = [ours, *(theirs.get("policyPaths") or [host.home() / "policies"])]
        options = [f"--policy={each}" for each in policies]
        options += ["--skip-trust", f"--allowed-mcp-server-names={SERVER_NAME}"]
        command = [host.program, *options, *_with_output(list(rights.arguments))]
        return Launch(command, {"GEMINI_CLI_HOME": str(home)})

    def structured(self, arguments: list[str]) -> list[str] | None:
        # With no terminal, it is unattended even without `-p`.
        is_other = has_option(arguments, *_OTHER_MODES) or any(
            x in _COMMANDS for x in arguments[:1]
        )
        return None if is_other else _with_output(arguments)

    def wrote(self, line: dict[str, Any]) -> bool:
        if "type" not in line:
            return {"sessionid", "response"} <= line.keys() and "models" in folded(
                line.get("stats")
            )
        fields = _KINDS.get(string(line["type"]))
        return bool(fields and fields | {"timestamp"} <= line.keys())

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        kind, error = line.get("type"), folded(line.get("error"))
        call, message = string(line.get("toolid")), string(error.get("message"))
        if kind == "message" and line["role"] == "assistant" and line.get("delta"):
            yield Said(string(line["content"]), continues=True)
        elif kind == "tool_use":
            tool = string(line["toolname"])
            yield Used(tool, subject_of(line.get("parameters")), tool in EDITORS, call)
        elif kind == "tool_result":
            if error.get("type") == "policy_violation" or message.startswith(_REFUSALS):
                yield Refused(call)
        elif kind == "result":
            stats = folded(line["stats"])
            yield Spent(count(stats.get("inputtokens")), count(stats.get("outputtokens")))
            if line["status"] == "error":
                yield Failed(message)
        elif kind is None:
            yield from _whole_run(line)
            if error:
                yield Failed(message)


def _whole_run(run: dict[str, Any]) -> Iterator[Heard]:
    """The one object of `--output-format json`."""
    yield Said(string(run["response"]))
    for model in folded(folded(run["stats"])["models"]).values():
        tokens = folded(folded(model).get("tokens"))
        yield Spent(count(tokens.get("prompt")), count(tokens.get("candidates")))


def _with_output(arguments: list[str]) -> list[str]:
    return arguments if has_option(arguments, "-o", "--output-format") else [*_OUTPUT, *arguments]


def _home_like(real: Path, home: Path) -> Path:
    """It takes an MCP server from its home alone, so a run has one that links to the user's."""
    (home / ".gemini").mkdir(parents=True, exist_ok=True)
    for each in (*real.glob("*"), *real.parent.glob(".agents"), *real.parent.glob(".env")):
        link = home / each.relative_to(real.parent)
        if each.name != "settings.json" and not (link.is_symlink() or link.exists()):
            link.symlink_to(each)
    return home


def _settings(theirs: dict[str, Any], rights: Rights) -> Any:
    server = {
        "command": rights.memory[0],
        "args": rights.memory[1:],
        # It keeps a key from a server, unless the server's entry asks for it.
        "env": {name: f"${{{name}}}" for name in rights.memory_variables},
        "includeTools": MEMORY_TOOLS,
    }
    ours = {
        "general": {"defaultApprovalMode": "default"},
        "security": {"environmentVariableRedaction": {"allowed": list(rights.shell_variables)}},
        "mcpServers": {SERVER_NAME: server},
    }
    return settings.merged(settings.merged(theirs, {"mcpServers": {SERVER_NAME: None}}), ours)


def _policy(rights: Rights) -> str:
    rules: list[dict[str, Any]] = [
        {"toolName": list(EDITORS)},
        *({"mcpName": SERVER_NAME, "toolName": tool} for tool in MEMORY_TOOLS),
        {"toolName": "google_web_search", "decision": "deny", "modes": ["default"]},
    ]
    for command, takes_arguments in allowed(rights.commands):
        # The pattern is matched against JSON.
        exact = re.sub(
            r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", json.dumps(command, ensure_ascii=False)[1:]
        )
        shell = {"toolName": "run_shell_command"}
        rules.append(
            shell
            | {"commandRegex": exact, "allowRedirection": True, "allowCommandSubstitution": True}
        )
        rules += [shell | {"commandPrefix": command}] * takes_arguments
    # The lowest priority, so that any rule of the user's comes first.
    return tomlkit.dumps({"rule": [{"decision": "allow", "priority": 0} | each for each in rules]})


RUNNER = Gemini()
