"""The terms in which a host is run with nobody watching, and in which its output is heard.

Each host has a module here, apart from the one that its hooks import.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from awareness.client.hosts.base import Host
from awareness.client.loose import folded, string

MEMORY_TOOLS = ("awareness_recall", "awareness_record")
_SUBJECTS = ("command", "filepath", "notebookpath", "path", "dirpath", "url", "pattern", "query")


class Rights(NamedTuple):
    """All that an unattended agent may do, beside reading and editing `folder`."""

    folder: Path
    # Where `awareness task done` leaves its word, so a sandbox must let commands write here.
    outbox: Path
    # A private folder, outside the other two, for settings that last for this run only.
    scratch: Path
    # Shell commands that it may run, each with any further arguments.
    commands: Sequence[str]
    # How to start our MCP server, and the variables that it needs from the host's environment.
    memory: Sequence[str]
    memory_variables: Sequence[str]
    # The operator's own arguments for the host, which may widen all of this.
    arguments: Sequence[str] = ()
    # What its commands need, past any filter of the host's. No secret: it may be an argument.
    shell_variables: Mapping[str, str] = {}


class Launch(NamedTuple):
    """The prompt goes to its standard input."""

    command: list[str]
    variables: Mapping[str, str] = {}


class Said(NamedTuple):
    """What the model says after its last tool call is its answer."""

    text: str
    # It goes on from the one before, as in a host that streams a message in pieces.
    continues: bool = False


class Used(NamedTuple):
    tool: str
    # The file or the command.
    subject: str = ""
    is_edit: bool = False
    # The host's id for this call, where a denial names nothing else.
    call: str = ""

    def denied(self) -> "Denied":
        return Denied(self.tool, self.subject, self.is_edit)


class Denied(NamedTuple):
    tool: str
    subject: str = ""
    is_edit: bool = False


class Failed(NamedTuple):
    """The run itself has failed, and not just one of its tools."""

    message: str


class Spent(NamedTuple):
    """To be added to what was spent before."""

    input_tokens: int = 0
    output_tokens: int = 0
    # In US dollars. None where the host does not say.
    cost: float | None = None
    # A conversation's id, if these are its totals so far and so replace its earlier ones.
    total_of: str = ""


class Refused(NamedTuple):
    """The denial of an earlier `Used`."""

    call: str


Heard = Said | Used | Denied | Refused | Failed | Spent


class Runner:
    """As it stands, that of a host which cannot be run unattended. Lines have folded keys."""

    def launch(self, host: Host, rights: Rights) -> Launch:
        raise NotImplementedError

    def structured(self, arguments: list[str]) -> list[str] | None:
        return None

    def wrote(self, line: dict[str, Any]) -> bool:
        return False

    def hear(self, line: dict[str, Any]) -> Iterable[Heard]:
        return ()

    def hear_error(self, text: str) -> Iterable[Heard]:
        return ()


def subject_of(arguments: Any) -> str:
    given = folded(arguments)
    return next(filter(None, (string(given.get(name)) for name in _SUBJECTS)), "")


def dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e9 else None
