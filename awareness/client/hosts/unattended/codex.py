"""`codex exec`."""

import json
from collections.abc import Iterator
from typing import Any

from awareness.client.hosts.base import SERVER_NAME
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
    has_option,
    subject_of,
)
from awareness.client.loose import count, folded, string

_FIELDS = {
    "thread.started": "threadid",
    "turn.started": "type",
    "turn.completed": "usage",
    "turn.failed": "error",
    "item.started": "item",
    "item.updated": "item",
    "item.completed": "item",
}


class Codex(Runner):
    def launch(self, program: str, rights: Rights) -> Launch:
        server = f"mcp_servers.{SERVER_NAME}"
        settings = {
            "sandbox_mode": "workspace-write",
            "sandbox_workspace_write.writable_roots": [str(rights.outbox)],
            f"{server}.command": rights.memory[0],
            f"{server}.args": rights.memory[1:],
            f"{server}.env_vars": rights.memory_variables,
            f"{server}.enabled_tools": MEMORY_TOOLS,
        }
        options = [
            x for key, value in settings.items() for x in ("-c", f"{key}={json.dumps(value)}")
        ]
        return Launch([program, "exec", "--json", *options, *rights.arguments])

    def structured(self, arguments: list[str]) -> list[str] | None:
        if "exec" not in arguments:
            return None
        at = arguments.index("exec") + 1
        return (
            arguments
            if has_option(arguments, "--json")
            else [*arguments[:at], "--json", *arguments[at:]]
        )

    def wrote(self, line: dict[str, Any]) -> bool:
        return _FIELDS.get(string(line.get("type"))) in line

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        item = folded(line.get("item"))
        if line["type"] == "turn.completed":
            usage = folded(line["usage"])
            yield Spent(count(usage.get("inputtokens")), count(usage.get("outputtokens")))
        elif line["type"] == "turn.failed":
            yield Failed(string(folded(line["error"]).get("message")))
        elif line["type"] == "item.completed" and item.get("type") == "agent_message":
            yield Said(string(item.get("text")))
        elif line["type"] == "item.completed" and item.get("type") == "command_execution":
            yield Used("shell", subject_of(item))


RUNNER = Codex()
