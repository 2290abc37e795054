"""`opencode run`, in versions 1 and 2."""

from collections.abc import Iterator
from typing import Any

from awareness.client.hosts.unattended import (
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
from awareness.client.loose import count, folded, string

_OUTPUT = ["--format", "json"]


class OpenCode(Runner):
    def launch(self, program: str, rights: Rights) -> Launch:
        return Launch([program, "run", *_OUTPUT, *rights.arguments])

    def structured(self, arguments: list[str]) -> list[str] | None:
        if arguments[:1] != ["run"]:
            return None
        return arguments if has_option(arguments, "--format") else ["run", *_OUTPUT, *arguments[1:]]

    def wrote(self, line: dict[str, Any]) -> bool:
        return {"type", "timestamp", "sessionid"} <= line.keys() and (
            "part" in line or "error" in line
        )

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        part = folded(line.get("part"))
        if line["type"] == "text":
            yield Said(string(part.get("text")))
        elif line["type"] == "tool_use":
            yield Used(string(part.get("tool")), subject_of(folded(part.get("state")).get("input")))
        elif line["type"] == "step_finish":
            tokens = folded(part.get("tokens"))
            yield Spent(
                count(tokens.get("input")), count(tokens.get("output")), dollars(part.get("cost"))
            )
        elif line["type"] == "error":
            yield Failed(string(folded(folded(line.get("error")).get("data")).get("message")))


RUNNER = OpenCode()
