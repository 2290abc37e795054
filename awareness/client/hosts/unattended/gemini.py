"""`gemini` with a prompt on its standard input."""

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
    has_option,
    subject_of,
)
from awareness.client.loose import count, folded, string

_OUTPUT = ["--output-format", "stream-json"]
_FIELDS = {
    "init": "sessionid",
    "message": "role",
    "tool_use": "toolid",
    "tool_result": "toolid",
    "result": "stats",
}


class Gemini(Runner):
    def launch(self, program: str, rights: Rights) -> Launch:
        return Launch([program, *_OUTPUT, "--approval-mode=auto_edit", *rights.arguments])

    def structured(self, arguments: list[str]) -> list[str] | None:
        return (
            arguments if has_option(arguments, "-o", "--output-format") else [*_OUTPUT, *arguments]
        )

    def wrote(self, line: dict[str, Any]) -> bool:
        return "timestamp" in line and _FIELDS.get(string(line.get("type"))) in line

    def hear(self, line: dict[str, Any]) -> Iterator[Heard]:
        if line["type"] == "message" and line["role"] == "assistant":
            yield Said(string(line.get("content")), continues=True)
        elif line["type"] == "tool_use":
            yield Used(string(line.get("toolname")), subject_of(line.get("parameters")))
        elif line["type"] == "result":
            stats = folded(line["stats"])
            yield Spent(count(stats.get("inputtokens")), count(stats.get("outputtokens")))
            if line.get("error"):
                yield Failed(string(folded(line["error"]).get("message")))


RUNNER = Gemini()
