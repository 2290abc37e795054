"""What a host module provides, and the terms that it translates into."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from awareness.client.hosts import tool_calls
from awareness.client.loose import count, folded, string, word

if TYPE_CHECKING:
    from awareness.client.hosts.unattended import Heard, Launch, Rights, Runner

SERVER_NAME = "awareness"
# The host's own limit, should a hook fail to keep its two seconds.
HOOK_SECONDS = 10

# A transcript's line: its number, and its object with folded keys.
Line = tuple[int, dict[str, Any]]


class Moment(StrEnum):
    STARTED = "started"
    PROMPTED = "prompted"
    # A tool opens or edits files.
    TOUCHED = "touched"
    ANSWERED = "answered"
    # The host checks how full the window is, and will compact if it is full enough.
    MAY_COMPACT = "may compact"
    COMPACTING = "compacting"
    COMPACTED = "compacted"
    ENDED = "ended"


class Event(NamedTuple):
    moment: str
    session: str
    folder: str
    transcript: str = ""
    # The prompt, the answer or the summary.
    text: str = ""
    # The host's id for this prompt and its answer.
    turn: str = ""
    # Why it started: startup, resume, fork, clear or compact.
    cause: str = ""
    window: int = 0
    # For a host whose `folder` follows its agent's shell.
    started_in: str = ""
    # What a tool touches, and the sub-agent that called it, if one did.
    files: Sequence[str] = ()
    agent: str = ""


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    SUMMARY = "summary"
    # The host set the model going again. It has no text, and ends the answer before it.
    HOST = "host"


class Piece(NamedTuple):
    """A prompt, or the part of an answer between two tool calls."""

    role: str
    text: str = ""
    # What a fork's copy of it has too. Empty where the host has not given it an identity yet.
    key: Sequence[object] = ()
    session: str = ""
    time: Any = None
    metadata: Mapping[str, Any] = {}
    # Its line, or its row's id.
    place: object = ""
    # Where reading can begin again and still meet it.
    position: int = 0
    # Its id within its session, under which version 0.1.0 imported it.
    former_id: str = ""
    # What the transcript says was checked out.
    commit: str = ""
    branch: str = ""


class Work(NamedTuple):
    """What a transcript shows beside the talk. Zero stands for unknown."""

    # Those that an edit has really changed. A relative path starts from the prompt's folder.
    files: Sequence[str] = ()
    tokens: int = 0
    window: int = 0
    # The edit's id and time.
    call: object = ""
    time: Any = None


class Liberty(StrEnum):
    """What a JSON file may have that JSON itself forbids."""

    COMMENT = "a comment"
    TRAILING_COMMA = "a comma before a closing bracket"
    MARK = "a byte-order mark"


class Hook(NamedTuple):
    """An entry of ours under one event of a settings file."""

    file: Path
    event: str
    timeout: int = HOOK_SECONDS
    # The tools for which it runs.
    matcher: str = ""


class Server(NamedTuple):
    """Our MCP server's entry, under `key` in a settings file."""

    file: Path
    key: str
    fields: Mapping[str, Any]


class File(NamedTuple):
    """A file that is wholly ours."""

    file: Path
    text: str


Setting = Hook | Server | File


class Command(NamedTuple):
    """How a host runs us. Hosts pass on few variables, so the data folder is named."""

    program: str
    data: str

    def __call__(self, *arguments: str) -> list[str]:
        return [self.program, *arguments, "--data-dir", self.data]


class Host:
    name: str
    title: str
    # What it is called on the PATH.
    program: str
    # What the user has to approve, since we turn off none of a host's prompts.
    approvals: Sequence[str] = ()
    # With any other, it ignores its settings file, and would ignore our hooks in it.
    tolerates: Sequence[Liberty] = tuple(Liberty)
    # A setting with which it runs no hook: its keys, and its value.
    hooks_off: tuple[Sequence[str], bool] | None = None
    moments: Mapping[str, Moment] = {}
    # Its tools that name the files which they open or edit, and those that run commands.
    file_tools: Sequence[str] = ()
    shell_tools: Sequence[str] = ()
    # The tokens of its usual model's window, for when it does not say.
    window = 200_000
    # For a host that sends MAY_COMPACT, the share of the window at which it will.
    compacts_at = 0.0
    # Its transcript may still lack the end of an answer when it reports that answer.
    writes_late = False
    # Whether it has a module in `unattended`, and whether its output there has a price.
    runs_unattended = False
    reports_cost = False

    def home(self) -> Path:
        """The folder of the user's own settings."""
        raise NotImplementedError

    def settings(self, command: Command) -> list[Setting]:
        raise NotImplementedError

    def hooks(self, file: Path, timeout: int = HOOK_SECONDS) -> list[Hook]:
        tools = "|".join([*self.file_tools, *self.shell_tools])
        return [
            Hook(file, event, timeout, tools if moment == Moment.TOUCHED else "")
            for event, moment in self.moments.items()
        ]

    def event(self, payload: dict[str, Any]) -> Event | None:
        """None for an event that is not ours. Of a sub-agent's, only what it touches counts."""
        given = folded(payload)
        moment = self.moments.get(string(given.get("hookeventname")))
        if moment is None or not string(given.get("sessionid")):
            return None
        folder = string(given.get("cwd")) or str(Path.cwd())
        event = Event(moment, given["sessionid"], folder, string(given.get("transcriptpath")))
        if moment == Moment.TOUCHED:
            files, agent = self._touched(given, folder), string(given.get("agentid"))
            return event._replace(files=files, agent=agent) if files else None
        if given.get("agentid"):
            return None
        text = {
            Moment.PROMPTED: given.get("prompt"),
            Moment.ANSWERED: given.get("lastassistantmessage") or given.get("promptresponse"),
            Moment.COMPACTED: given.get("compactsummary"),
        }.get(moment)
        return event._replace(
            text=self.typed(string(text)) if moment == Moment.PROMPTED else string(text).strip(),
            turn=string(given.get("promptid") or given.get("turnid")),
            cause=word(given.get("source")),
            window=count(folded(given.get("contextwindow")).get("contextwindowsize")),
        )

    def _touched(self, given: dict[str, Any], folder: str) -> list[str]:
        tool, arguments = given.get("toolname"), given.get("toolinput")
        if tool in self.shell_tools:
            return tool_calls.files_read_by_shell(arguments, folder)
        return tool_calls.files_of(arguments, folder) if tool in self.file_tools else []

    def typed(self, prompt: str) -> str:
        """The user's own words, without what the host or a hook added."""
        return prompt.strip()

    def listens(self, event: Event) -> bool:
        """Whether our reply to this event may carry text for the model."""
        return event.moment in (Moment.STARTED, Moment.PROMPTED, Moment.TOUCHED)

    def event_name(self, moment: str) -> str:
        return next(name for name, each in self.moments.items() if each == moment)

    def reply(self, event: Event, text: str) -> str:
        output = {"hookEventName": self.event_name(event.moment), "additionalContext": text}
        return json.dumps({"hookSpecificOutput": output})

    def transcripts(self) -> Iterable[Path]:
        """Those of all projects."""
        return ()

    def transcript_of(self, event: Event) -> Path | None:
        return Path(event.transcript) if event.transcript else None

    def transcripts_below(self, path: Path, session: str) -> Iterable[Path]:
        """Those of a conversation's sub-agents."""
        return ()

    def wrote(self, line: dict[str, Any]) -> bool:
        """Whether this line shows a file to be one of its transcripts."""
        return False

    def pieces(self, path: Path, lines: Iterable[Line]) -> Iterator[Piece | Work]:
        """`lines` has the file's first line, and may then go on from a piece's position."""
        raise NotImplementedError

    def unattended(self, rights: "Rights") -> "Launch":
        return self._runner().launch(self, rights)

    def structured(self, command: list[str]) -> list[str] | None:
        """The command with structured output, if it runs this host unattended."""
        if not command or Path(command[0]).name != self.program:
            return None
        arguments = self._runner().structured(command[1:])
        return None if arguments is None else [command[0], *arguments]

    def hears(self, line: dict[str, Any]) -> bool:
        """Whether this is a line of its structured output, even one that says nothing."""
        return self._runner().wrote(folded(line))

    def hear(self, line: dict[str, Any]) -> Iterable["Heard"]:
        return self._runner().hear(folded(line)) if self.hears(line) else ()

    def hear_error(self, text: str) -> Iterable["Heard"]:
        """A line of its standard error."""
        return self._runner().hear_error(text)

    def _runner(self) -> "Runner":
        package = f"{__package__}.unattended"
        if not self.runs_unattended:
            return cast("Runner", import_module(package).Runner())
        return cast("Runner", import_module(f"{package}.{self.name.replace('-', '_')}").RUNNER)


def folder_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def stdio_server(file: Path, key: str, command: list[str], **fields: Any) -> Server:
    return Server(file, key, {**fields, "command": command[0], "args": command[1:]})


def opens_with_block(text: str, tags: str) -> bool:
    """Whether the text opens with one of these tags and closes it, as a mention does not."""
    opening = re.match(rf"\s*<({tags})(?: [^<>]{{0,400}})?>", text)
    return bool(opening and f"</{opening[1]}>" in text)


def is_block(text: str, tags: str) -> bool:
    """And with none of the user's words after it."""
    return opens_with_block(text, tags) and text.rstrip().endswith(">")
