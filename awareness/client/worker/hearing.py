"""Gather an agent's answer, its error, what it was denied and what it spent, from its output."""

import json
from collections.abc import Sequence
from typing import Any

from awareness.client.hosts.base import Host
from awareness.client.hosts.unattended import Denied, Failed, Heard, Refused, Said, Spent, Used

# Of an object that is printed over several lines.
_MOST_LINES = 10_000


class Hearing:
    def __init__(self, hosts: Sequence[Host]) -> None:
        # Some host's line was heard.
        self.is_structured = False
        self.error = ""
        self.denied: list[Denied] = []
        self._hosts = hosts
        self._said = ""
        # The last line of a message that comes in pieces, which the log gets once it is whole.
        self._unfinished = ""
        self._calls: dict[str, Used] = {}
        self._spent: dict[str | int, Spent] = {}
        self._open_object: list[str] = []

    @property
    def answer(self) -> str:
        return self._said.strip()

    @property
    def input_tokens(self) -> int:
        return sum(each.input_tokens for each in self._spent.values())

    @property
    def output_tokens(self) -> int:
        return sum(each.output_tokens for each in self._spent.values())

    @property
    def cost(self) -> float | None:
        costs = [each.cost for each in self._spent.values() if each.cost is not None]
        return sum(costs) if costs else None

    def feed(self, line: str) -> str:
        """Take a line of standard output, and give the text for the log."""
        if (heard := self._heard_in(line)) is not None:
            return "".join(map(self._logged, heard))
        for each in self._heard_in(self._object_ended_by(line)) or ():
            self._note(each)
        return line

    def feed_error(self, line: str) -> None:
        for host in self._hosts:
            for each in host.hear_error(line):
                self._note(each)

    def _heard_in(self, text: str) -> list[Heard] | None:
        """None for what no host wrote."""
        own = [(host, x) for x in _objects_in(text) for host in self._hosts if host.hears(x)]
        self.is_structured |= bool(own)
        return [each for host, line in own for each in host.hear(line)] if own else None

    def _object_ended_by(self, line: str) -> str:
        if line.rstrip() == "{":
            self._open_object = [line]
        elif 0 < len(self._open_object) < _MOST_LINES:
            self._open_object.append(line)
        if line.rstrip() != "}":
            return ""
        lines, self._open_object = self._open_object, []
        return "".join(lines)

    def _logged(self, heard: Heard) -> str:
        text, unfinished = self._note(heard), self._unfinished
        if isinstance(heard, Said) and heard.continues:
            whole, end, self._unfinished = (unfinished + text).rpartition("\n")
            return whole + end
        self._unfinished = ""
        return "".join(f"{each.rstrip()}\n" for each in (unfinished, text) if each.strip())

    def _note(self, heard: Heard) -> str:
        """What is new in it, in words."""
        match heard:
            case Said(text, continues) if continues or text.strip() != self.answer:
                self._said = self._said + text if continues else text
                return text
            case Used(tool, subject, _, call):
                self._said, self._calls[call] = "", heard
                return f"> {tool} {subject}"
            case Refused(call) if call and call in self._calls:
                return self._note(self._calls[call].denied())
            case Denied(tool, subject) if heard not in self.denied:
                self.denied.append(heard)
                return f"Denied: {tool} {subject}"
            case Failed(message):
                self.error = message.strip() or "The agent failed, and did not say why."
                return f"Error: {self.error}"
            case Spent():
                self._spent[heard.total_of or len(self._spent)] = heard
        return ""


def _objects_in(text: str) -> list[dict[str, Any]]:
    """Claude Code can print all its lines as one array."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    try:
        # A host that cuts a text may leave half of a character, which could not be printed.
        value = json.loads(
            json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
        )
    except (ValueError, RecursionError):
        return []
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, dict)]
