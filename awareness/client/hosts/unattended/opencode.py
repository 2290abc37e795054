"""`opencode run`, in versions 1 and 2."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from awareness.client.hosts.base import SERVER_NAME, Host
from awareness.client.hosts.opencode import EDITORS
from awareness.client.hosts.unattended import (
    MEMORY_TOOLS,
    Failed,
    Heard,
    Launch,
    Rights,
    Runner,
    Said,
    Spent,
    Used,
    dollars,
    settings,
    subject_of,
)
from awareness.client.hosts.unattended.commands import allowed, has_option
from awareness.client.loose import count, folded, string
from awareness.runtime.errors import CommandError

_OUTPUT = ["--format", "json"]
_SETTINGS = "OPENCODE_CONFIG_CONTENT"
_KINDS = ("step_start", "step_finish", "text", "reasoning", "tool_use", "error")
# The first stands for the tools of MCP servers, and for `external_directory`.
_FAR_REACHING = ("*_*", "webfetch", "websearch", "codesearch", "task")
_REFUSALS = (
    "The user rejected permission",
    "The user has specified a rule",
    "This non-interactive run cannot ask",
    "Permission denied: ",
)


class OpenCode(Runner):
    def launch(self, host: Host, rights: Rights) -> Launch:
        is_first = _is_version_1(host.program)
        theirs = settings.read(Path(_SETTINGS), os.environ.get(_SETTINGS) or "{}")
        ours = json.dumps(settings.merged(theirs, _settings(rights, is_first)))
        arguments = _with_output(list(rights.arguments))
        # Its background service would have neither our settings nor our variables.
        if not (is_first or has_option(arguments, "--standalone")):
            arguments = ["--standalone", *arguments]
        return Launch([host.program, "run", *arguments], {_SETTINGS: ours})

    def structured(self, arguments: list[str]) -> list[str] | None:
        if "run" not in arguments:
            return None
        at = arguments.index("run") + 1
        return [*arguments[:at], *_with_output(arguments[at:])]

    def wrote(self, line: dict[str, Any]) -> bool:
        has_body = "part" in line or "error" in line
        return line.get("type") in _KINDS and {"timestamp", "sessionid"} <= line.keys() and has_body

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        part = folded(line.get("part"))
        if line["type"] == "text":
            yield Said(string(part.get("text")))
        elif line["type"] == "tool_use":
            tool, state = string(part.get("tool")), folded(part.get("state"))
            used = Used(tool, subject_of(state.get("input")), tool in EDITORS)
            yield used
            if string(state.get("error")).startswith(_REFUSALS):
                yield used.denied()
        elif line["type"] == "step_finish":
            tokens = folded(part.get("tokens"))
            cached = sum(map(count, folded(tokens.get("cache")).values()))
            written = count(tokens.get("output")) + count(tokens.get("reasoning"))
            yield Spent(count(tokens.get("input")) + cached, written, dollars(part.get("cost")))
        elif line["type"] == "error":
            error = folded(line.get("error"))
            message = folded(error.get("data")).get("message") or error.get("message")
            yield Failed(string(message or error.get("name")))


def _with_output(arguments: list[str]) -> list[str]:
    return arguments if has_option(arguments, "--format") else [*_OUTPUT, *arguments]


def _is_version_1(program: str) -> bool:
    try:
        said = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise CommandError(f"Cannot learn the version of {program}: {error}") from None
    return said.stdout.startswith(b"1.")


def _settings(rights: Rights, is_first: bool) -> dict[str, Any]:
    # Nobody answers an "ask", so it is a refusal that the operator's `--auto` can lift.
    # A star cannot be escaped, but a question mark stands for just one character.
    patterns = [(x.replace("*", "?"), is_open) for x, is_open in allowed(rights.commands)]
    commands = {
        "*": "ask",
        **{f"{each} *": "allow" for each, takes_arguments in patterns if takes_arguments},
        # It takes a redirection for one more argument, wherever that writes.
        "* >*": "ask",
        **{each: "allow" for each, _ in patterns},
    }
    permission = {
        **dict.fromkeys(_FAR_REACHING, "ask"),
        **{f"{SERVER_NAME}_{tool}": "allow" for tool in MEMORY_TOOLS},
        "edit": "allow",
        "bash": commands,
    }
    server = {"type": "local", "command": rights.memory, "enabled": True}
    ours: dict[str, Any] = {
        "default_agent": "build",
        # An agent's rules come after the general ones, and the last that matches wins.
        "agent": {"build": {"permission": permission}},
        "mcp": {SERVER_NAME: server},
    }
    if is_first:
        ours["experimental"] = {"continue_loop_on_deny": True}
    else:
        # Scripts in `execute` can fetch, and its own tools make worktrees. Neither asks first.
        server["codemode"] = False
        permission |= {"execute": "deny", "opencode_*": "deny"}
    return ours


RUNNER = OpenCode()
