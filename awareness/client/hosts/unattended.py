"""The terms in which a host is run with nobody watching, and in which its output is heard."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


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


Heard = Said | Used | Denied | Failed | Spent
