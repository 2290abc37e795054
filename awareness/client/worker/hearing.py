"""Gather an agent's answer, its error, what it was denied and what it spent, from its output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from awareness.client.hosts.base import Host
from awareness.client.hosts.unattended import Denied, Failed, Heard, Refused, Said, Spent, Used


class Hearing:
    def __init__(self, hosts: Sequence[Host]) -> None:
        self._hosts = hosts
        self._calls: dict[str, Used] = {}
        self._said = ""
        # Some host's line was heard.
        self.is_structured = False
        self.error = ""
        self.denied: list[Denied] = []
        self.input_tokens = self.output_tokens = 0
        self.cost: float | None = None

    @property
    def answer(self) -> str:
        return self._said.strip()

    def feed(self, line: str) -> str:
        """Take a line of standard output, and give the text for the log."""
        heard = self._heard_in(line)
        return line if heard is None else "".join(map(self._note, heard))

    def feed_error(self, line: str) -> None:
        for host in self._hosts:
            for each in host.hear_error(line):
                self._note(each)

    def _heard_in(self, text: str) -> Iterable[Heard] | None:
        """None for what no host wrote."""
        line = _object_in(text)
        if not (host := next((each for each in self._hosts if each.hears(line)), None)):
            return None
        self.is_structured = True
        return host.hear(line)

    def _note(self, heard: Heard) -> str:
        match heard:
            case Said(text, continues) if continues or text != self._said:
                self._said = self._said + text if continues else text
                return f"{text}\n"
            case Used(tool, subject, _, call):
                self._said, self._calls[call] = "", heard
                return f"> {tool} {subject}\n"
            case Refused(call) if used := self._calls.get(call):
                return self._note(Denied(used.tool, used.subject, used.is_edit))
            case Denied(tool, subject) if heard not in self.denied:
                self.denied.append(heard)
                return f"Denied: {tool} {subject}\n"
            case Failed(message):
                self.error = message or "The agent failed, and did not say why."
                return f"Error: {self.error}\n"
            case Spent(sent, received, cost):
                self.input_tokens += sent
                self.output_tokens += received
                self.cost = self.cost if cost is None else (self.cost or 0) + cost
        return ""


def _object_in(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
