"""`claude -p`."""

import json
from collections.abc import Iterator
from typing import Any

from awareness.client.hosts.base import SERVER_NAME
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
    dollars,
    has_option,
    subject_of,
)
from awareness.client.loose import count, folded, objects, string

_OUTPUT = ["--output-format", "stream-json", "--verbose"]
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_INPUT_TOKENS = ("inputtokens", "cachereadinputtokens", "cachecreationinputtokens")


class ClaudeCode(Runner):
    def launch(self, program: str, rights: Rights) -> Launch:
        allowed = [
            "Edit(./**)",
            *(f"Bash({each}:*)" for each in rights.commands),
            *(f"mcp__{SERVER_NAME}__{tool}" for tool in MEMORY_TOOLS),
        ]
        server = {"command": rights.memory[0], "args": rights.memory[1:]}
        (settings := rights.scratch / "settings.json").write_text(
            json.dumps({"permissions": {"allow": allowed}})
        )
        (servers := rights.scratch / "mcp.json").write_text(
            json.dumps({"mcpServers": {SERVER_NAME: server}})
        )
        files = [f"--settings={settings}", f"--mcp-config={servers}"]
        return Launch([program, "-p", *_OUTPUT, *files, *rights.arguments])

    def structured(self, arguments: list[str]) -> list[str] | None:
        if not has_option(arguments, "-p", "--print"):
            return None
        return arguments if has_option(arguments, "--output-format") else [*_OUTPUT, *arguments]

    def wrote(self, line: dict[str, Any]) -> bool:
        return {"type", "sessionid", "uuid"} <= line.keys()

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        if line["type"] == "assistant":
            for block in objects(folded(line.get("message")).get("content")):
                if block.get("type") == "tool_use":
                    yield Used(string(block.get("name")), subject_of(block.get("input")))
                elif block.get("type") == "text" and not line.get("parenttooluseid"):
                    yield Said(string(block.get("text")))
        elif line["type"] == "result":
            for each in objects(line.get("permissiondenials")):
                tool = string(each.get("toolname"))
                yield Denied(tool, subject_of(each.get("toolinput")), tool in _EDITORS)
            text = string(line.get("result"))
            yield Failed(text or string(line.get("subtype"))) if line.get("iserror") else Said(text)
            usage = folded(line.get("usage"))
            sent = sum(count(usage.get(name)) for name in _INPUT_TOKENS)
            yield Spent(sent, count(usage.get("outputtokens")), dollars(line.get("totalcostusd")))


RUNNER = ClaudeCode()
