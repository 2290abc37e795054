"""Gemini CLI."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from awareness.client.hosts import tool_calls
from awareness.client.hosts.base import (
    HOOK_SECONDS,
    Command,
    Event,
    Host,
    Liberty,
    Line,
    Moment,
    Piece,
    Role,
    Setting,
    Work,
    folder_in,
    is_block,
    opens_with_block,
    stdio_server,
)
from awareness.client.loose import count, folded, is_true, objects, string, word
from awareness.core.blocks import INJECTED, without_blocks

_NOT_TYPED_STARTS = ("System: Please continue", "System: Potential loop detected")
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
EDITORS = ("write_file", "replace")


class Gemini(Host):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    approvals = (
        "Gemini CLI uses hooks and tools only in a folder that you have trusted, and asks before "
        'each memory tool. With -p it leaves the tools out, unless you give the server "trust": '
        "true in its settings.",
    )
    tolerates = (Liberty.COMMENT,)
    hooks_off = (["hooksConfig", "enabled"], False)
    moments = {
        "SessionStart": Moment.STARTED,
        "BeforeAgent": Moment.PROMPTED,
        # What a hook adds before a tool does not reach the model.
        "AfterTool": Moment.TOUCHED,
        "AfterAgent": Moment.ANSWERED,
        "PreCompress": Moment.COMPACTING,
        "SessionEnd": Moment.ENDED,
    }
    file_tools, shell_tools = ("read_file", *EDITORS), ("run_shell_command",)
    window = 2**20
    compacts_at = 0.5
    runs_unattended = True

    def home(self) -> Path:
        return folder_in("GEMINI_CLI_HOME", Path.home()) / ".gemini"

    def settings(self, command: Command) -> list[Setting]:
        file = self.home() / "settings.json"
        return [
            *self.hooks(file, HOOK_SECONDS * 1000),
            stdio_server(file, "mcpServers", command("mcp")),
        ]

    def event(self, payload: dict[str, Any]) -> Event | None:
        event = super().event(payload)
        if event and event.moment == Moment.TOUCHED:
            return event._replace(agent=self._sub_agent_at_work(event))
        # It sends this before every request to the model, however empty the window is.
        if event and event.moment == Moment.COMPACTING and payload.get("trigger") == "auto":
            return event._replace(moment=Moment.MAY_COMPACT)
        return event._replace(text="") if event and event.text == "[no response text]" else event

    def _sub_agent_at_work(self, event: Event) -> str:
        """Its events do not say who calls a tool, but the caller has just written that down."""
        own = Path(event.transcript)
        with suppress(OSError, ValueError):
            paths = (own, *self.transcripts_below(own, event.session))
            last = max(paths, key=lambda each: each.stat().st_mtime_ns)
            return "" if last == own else last.stem
        return ""

    def typed(self, prompt: str) -> str:
        text = without_blocks(prompt, f"{INJECTED}|hook_context").partition(_REFERENCED_FILES)[0]
        own = not (is_block(text, "session_context") or text.startswith(_NOT_TYPED_STARTS))
        return text.strip() if own else ""

    def listens(self, event: Event) -> bool:
        # With -p it puts our text before the prompt, and on resuming a recorded conversation it
        # drops each message that begins so. The user's first prompt would be lost.
        recorded = event.moment == Moment.STARTED and Path(event.transcript).is_file()
        return super().listens(event) and not recorded

    def transcripts(self) -> Iterable[Path]:
        return (self.home() / "tmp").glob("*/chats/session-*.json*")

    def transcripts_below(self, path: Path, session: str) -> Iterable[Path]:
        return (path.parent / Path(session).name).glob("*.jsonl")

    def wrote(self, line: dict[str, Any]) -> bool:
        return "sessionid" in line and "projecthash" in line

    def pieces(self, path: Path, lines: Iterable[Line]) -> Iterator[Piece | Work]:
        marker = path.parent.parent / ".project_root"
        metadata = (
            {"project": marker.read_text(errors="replace").strip()} if marker.exists() else {}
        )
        session, summarised_at, is_sub_agent = path.stem, None, False
        for number, line in _with_listed_messages(lines):
            if self.wrote(line):
                is_sub_agent = word(line.get("kind")) == "subagent"
                session = str(line["sessionid"])
                metadata = metadata or {"project_hash": line["projecthash"]}
            kind = word(line.get("type"))
            text = _text(line.get("displaycontent") or line.get("content"))
            time = line.get("timestamp")
            piece = Piece("", text, (line.get("id"), time), session, time, metadata, number, number)
            summarised_at = summarised_at if kind else None
            # Together with its summary it writes copies of the newest messages, under new ids.
            if _at_once(summarised_at, time) or text == _AFTER_SUMMARY:
                continue
            yield from _edits(line)
            if is_sub_agent:
                continue
            if kind == "gemini":
                yield Work(tokens=count(folded(line.get("tokens")).get("total")))
                yield piece._replace(role=Role.ASSISTANT)
            elif kind == "user" and _is_summary(text):
                summarised_at = time
                yield piece._replace(role=Role.SUMMARY, key=[text])
            elif kind == "user":
                yield piece._replace(role=Role.USER, text=self.typed(text))


def _with_listed_messages(lines: Iterable[Line]) -> Iterator[Line]:
    """Older versions keep a whole conversation in one object."""
    for number, line in lines:
        yield number, line
        listed = line.get("messages") or folded(line.get("$set")).get("messages")
        yield from ((number, message) for message in objects(listed))


def _at_once(first: Any, second: Any) -> bool:
    from datetime import datetime

    try:
        apart = datetime.fromisoformat(second) - datetime.fromisoformat(first)
    except (TypeError, ValueError):
        return False
    return abs(apart.total_seconds()) < 0.5


def _is_summary(text: str) -> bool:
    return opens_with_block(text, "state_snapshot|scratchpad") and "</state_snapshot>" in text


def _text(content: Any) -> str:
    parts = (x for x in objects(content) if not is_true(x.get("thought")))
    return (string(content) or "\n".join(string(part.get("text")) for part in parts)).strip()


def _edits(message: dict[str, Any]) -> Iterator[Work]:
    for call in objects(message.get("toolcalls")):
        if call.get("name") in EDITORS and word(call.get("status")) == "success":
            # It may correct the path that it was given.
            done = tool_calls.files_of(call.get("resultdisplay"), "")
            files = done or tool_calls.files_of(call.get("args"), "")
            time = call.get("timestamp") or message.get("timestamp")
            yield Work(files, call=string(call.get("id")), time=time)


HOST = Gemini()
