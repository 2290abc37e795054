"""`claude -p`."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from awareness.client.hosts.base import SERVER_NAME, Host
from awareness.client.hosts.claude_code import EDITORS, INPUT_TOKENS
from awareness.client.hosts.unattended import (
    MEMORY_TOOLS,
    Denied,
    Failed,
    Heard,
    Launch,
    Refused,
    Rights,
    Runner,
    Said,
    Spent,
    Used,
    dollars,
    settings,
    subject_of,
)
from awareness.client.hosts.unattended.commands import allowed, has_option, option
from awareness.client.loose import count, folded, objects, string

_OUTPUT = ["--output-format", "stream-json", "--verbose"]
_KINDS = (
    "system",
    "assistant",
    "user",
    "result",
    "stream_event",
    "tool_progress",
    "rate_limit_event",
)
# These reach beyond the folder, and need no permission for some of their uses.
_FAR_REACHING = ("WebFetch", "WebSearch", "EnterWorktree", "SendMessage")
_BYPASSES = ("--dangerously-skip-permissions", "bypassPermissions")


class ClaudeCode(Runner):
    def launch(self, host: Host, rights: Rights) -> Launch:
        server = {"command": rights.memory[0], "args": rights.memory[1:]}
        servers = json.dumps({"mcpServers": {SERVER_NAME: server}})
        ours = settings.written(rights.scratch / "settings.json", json.dumps(_settings(rights)))
        command = [host.program, "-p", *_with_output(list(rights.arguments))]
        return Launch(
            [*command, f"--settings={ours}", "--strict-mcp-config", f"--mcp-config={servers}"]
        )

    def structured(self, arguments: list[str]) -> list[str] | None:
        return _with_output(arguments) if has_option(arguments, "-p", "--print") else None

    def wrote(self, line: dict[str, Any]) -> bool:
        # Other agents end their streams in this same way, with fewer fields.
        is_answer = line.get("type") == "result" and {"subtype", "iserror", "result"} <= line.keys()
        return is_answer or (line.get("type") in _KINDS and {"sessionid", "uuid"} <= line.keys())

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        if line["type"] == "assistant":
            yield from _said_and_used(line)
        elif line.get("subtype") == "permission_denied":
            yield Refused(string(line.get("tooluseid")))
        elif line["type"] == "result":
            yield from _result(line)


def _with_output(arguments: list[str]) -> list[str]:
    return arguments if has_option(arguments, "--output-format") else [*_OUTPUT, *arguments]


def _settings(rights: Rights) -> Any:
    rules = [f"mcp__{SERVER_NAME}__{tool}" for tool in MEMORY_TOOLS]
    rules += (f"Bash({_escaped(x, '()')})" for x in _patterns(rights.commands))
    # A denial would outrank the operator's arguments.
    widened = " ".join(rights.arguments)
    closed = [x for x in _FAR_REACHING if not any(each in widened for each in (x, *_BYPASSES))]
    ours = {
        "permissions": {"defaultMode": "acceptEdits", "allow": rules, "deny": closed},
        "sandbox": {"filesystem": {"allowWrite": [f"/{rights.outbox}"]}},
        # Its own notes would be kept in the user's home, under the name of a passing folder.
        "autoMemoryEnabled": False,
    }
    # It reads only the last of these options.
    if not (given := option(rights.arguments, "--settings")):
        return ours
    is_text = given.lstrip().startswith("{")
    theirs = (
        settings.read(Path("--settings"), given)
        if is_text
        else settings.read(rights.folder / given)
    )
    return settings.merged(ours, theirs)


def _patterns(commands: Sequence[str]) -> Iterator[str]:
    for command, takes_arguments in allowed(commands):
        if "*" in command:
            # It reads an escaped star only in a rule that has a wildcard too.
            yield f"{_escaped(command, '*')} *"
        else:
            yield from (command, f"{command}:*") if takes_arguments else (command,)


def _escaped(text: str, characters: str) -> str:
    return re.sub(rf"[\\{characters}]", r"\\\g<0>", text)


def _said_and_used(line: dict[str, Any]) -> Iterator[Heard]:
    message = folded(line.get("message"))
    is_answer = not line.get("parenttooluseid") and message.get("model") != "<synthetic>"
    for block in objects(message.get("content")):
        if block.get("type") == "tool_use":
            tool, call = string(block.get("name")), string(block.get("id"))
            yield Used(tool, subject_of(block.get("input")), tool in EDITORS, call)
        elif block.get("type") == "text" and is_answer:
            yield Said(string(block.get("text")))


def _result(line: dict[str, Any]) -> Iterator[Heard]:
    for each in objects(line.get("permissiondenials")):
        tool = string(each.get("toolname"))
        yield Denied(tool, subject_of(each.get("toolinput")), tool in EDITORS)
    text, errors = string(line.get("result")), line.get("errors")
    if line.get("iserror"):
        listed = " ".join(map(string, errors)) if isinstance(errors, list) else ""
        yield Failed(text or listed or string(line.get("subtype")))
    else:
        yield Said(text)
    # Only the list by model counts what its sub-agents used.
    usages = objects(list(folded(line.get("modelusage")).values())) or [folded(line.get("usage"))]
    yield Spent(
        sum(count(usage.get(name)) for usage in usages for name in INPUT_TOKENS),
        sum(count(usage.get("outputtokens")) for usage in usages),
        dollars(line.get("totalcostusd")),
        total_of=string(line.get("sessionid")),
    )


RUNNER = ClaudeCode()
