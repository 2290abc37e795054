"""Claude Code."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from awareness.client.hosts import tool_calls
from awareness.client.hosts.base import (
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

# Whole messages that the host writes in the user's name. The model answers the first kind.
_WAKE_UPS = "channel|tick|bash-(?:input|stdout|stderr)|user-prompt-submit-hook|command-message"
# It puts a sentence of its own after these.
_REPORTS = "task-notification|teammate-message|cross-session-message|agent-message"
_NOTICES = "command-name|local-command-(?:stdout|stderr|caveat)|user-memory-input"
_NOTICE_STARTS = ("[Request interrupted", "<current_time>", "<context_status>", "<state_files>")
_NO_ANSWERS = ("API Error: ", "No response requested.")
_ADDED = f"{INJECTED}|ide_opened_file|ide_selection|ide_diagnostics"
# A word or two after these is a setting, and no request.
_SETTING_COMMANDS = frozenset(
    """/add-dir /clear /color /compact /config /copy /effort /export /fast /login /mcp /model
    /output-style /permissions /plugin /rename /resume /theme""".split()  # noqa: SIM905
)
_NOT_SAID = ("iscompactsummary", "ismeta", "isapierrormessage")
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
INPUT_TOKENS = ("inputtokens", "cachereadinputtokens", "cachecreationinputtokens")
_TOKENS = (*INPUT_TOKENS, "outputtokens")


class ClaudeCode(Host):
    name, title, program = "claude-code", "Claude Code", "claude"
    approvals = (
        "Claude Code runs hooks only in a folder that you have trusted, and asks before the "
        "first call of each memory tool.",
    )
    tolerates = (Liberty.MARK,)
    hooks_off = (["disableAllHooks"], True)
    moments = {
        "SessionStart": Moment.STARTED,
        "UserPromptSubmit": Moment.PROMPTED,
        "PreToolUse": Moment.TOUCHED,
        "Stop": Moment.ANSWERED,
        "PreCompact": Moment.COMPACTING,
        "PostCompact": Moment.COMPACTED,
        "SessionEnd": Moment.ENDED,
    }
    file_tools, shell_tools = ("Read", *EDITORS), ("Bash",)
    writes_late = True
    runs_unattended = reports_cost = True

    def home(self) -> Path:
        return folder_in("CLAUDE_CONFIG_DIR", Path.home() / ".claude")

    def settings(self, command: Command) -> list[Setting]:
        servers = folder_in("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        return [
            *self.hooks(self.home() / "settings.json"),
            stdio_server(servers, "mcpServers", command("mcp"), type="stdio"),
        ]

    def event(self, payload: dict[str, Any]) -> Event | None:
        if not (event := super().event(payload)):
            return None
        its_own = event.moment == Moment.ANSWERED and event.text.startswith(_NO_ANSWERS)
        started_in = os.environ.get("CLAUDE_PROJECT_DIR", "")
        return event._replace(text="" if its_own else event.text, started_in=started_in)

    def typed(self, prompt: str) -> str:
        text = without_blocks(prompt, _ADDED).strip()
        if is_block(text, "command-name|command-message"):
            text = " ".join(_within(text, f"command-{part}") for part in ("name", "args")).strip()
        elif _wakes(text) or is_block(text, _NOTICES) or text.startswith(_NOTICE_STARTS):
            return ""
        command = re.fullmatch(r"(/[\w:-]+)((?:\s+\S+){0,2})", text)
        return "" if command and (not command[2] or command[1] in _SETTING_COMMANDS) else text

    def transcripts(self) -> Iterable[Path]:
        found = (self.home() / "projects").glob("*/*.jsonl")
        return (path for path in found if not path.name.startswith("agent-"))

    def transcripts_below(self, path: Path, session: str) -> Iterable[Path]:
        return (path.with_suffix("") / "subagents").rglob("agent-*.jsonl")

    def wrote(self, line: dict[str, Any]) -> bool:
        return "type" in line and not line.keys().isdisjoint(
            ("message", "messageid", "leafuuid", "attachment", "operation")
        )

    def pieces(self, path: Path, lines: Iterable[Line]) -> Iterator[Piece | Work]:
        queue, metadata, compacted_at = _Queue(), {}, ""
        edits: dict[str, list[str]] = {}
        for number, line in lines:
            kind, message = word(line.get("type")), folded(line.get("message"))
            yield from _finished(edits, line, message)
            if is_true(line.get("issidechain")):
                continue
            if line.get("cwd"):
                metadata = {"project": line["cwd"], "branch": line.get("gitbranch")}
            session, time = str(line.get("sessionid") or path.stem), line.get("timestamp")
            piece = Piece(Role.USER, "", (), session, time, metadata, number, number)
            # It writes this for a checkout that is on no branch.
            if (branch := string(metadata.get("branch"))) != "HEAD":
                piece = piece._replace(branch=branch)
            if kind == "system" and line.get("subtype") == "compact_boundary":
                compacted_at = string(time)
                yield Work(tokens=1)
            elif _follows_an_answer(line, message):
                yield Piece(Role.HOST)
            elif kind == "queue-operation":
                text = self.typed(_text(line.get("content")))
                queue.apply(word(line.get("operation")), piece._replace(text=text))
            elif kind == "assistant":
                usage = folded(message.get("usage"))
                yield Work(tokens=sum(count(usage.get(name)) for name in _TOKENS))
                # A fork begins with the end of an answer that a compaction kept.
                if _is_said(line, message) and not "" < string(time) < compacted_at:
                    yield from queue.absorbed()
                    text = _text(message.get("content"))
                    yield _identified(piece._replace(role=Role.ASSISTANT, text=text), line, text)
            elif written := _as_user(kind, line, message):
                if text := self.typed(written):
                    queue.delivered(text)
                    yield _identified(piece._replace(text=text), line, written)
                elif _wakes(written):
                    yield Piece(Role.HOST)
        yield from (*queue.absorbed(), *queue.waiting)


class _Queue:
    """Prompts typed while the agent works. Some appear only here, and in no line of their own."""

    def __init__(self) -> None:
        self.waiting: list[Piece] = []
        self._removed: list[Piece] = []
        self._delivered = ""

    def apply(self, operation: str, piece: Piece) -> None:
        if operation == "enqueue":
            self.waiting.append(piece)
        elif operation == "popall":
            # The user took them back, to edit.
            self.waiting.clear()
        elif operation in ("dequeue", "remove", "popone"):
            named = (each for each in self.waiting if not piece.text or each.text == piece.text)
            if found := next(named, None):
                self.waiting.remove(found)
            if operation == "remove" and (found or piece).text != self._delivered:
                self._removed.append(found or piece)

    def delivered(self, text: str) -> None:
        self._delivered = text
        for pieces in (self._removed, self.waiting):
            if found := next((each for each in pieces if each.text == text), None):
                pieces.remove(found)
                return

    def absorbed(self) -> list[Piece]:
        removed, self._removed = self._removed, []
        return removed


def _wakes(text: str) -> bool:
    return is_block(text, _WAKE_UPS) or opens_with_block(text, _REPORTS)


def _follows_an_answer(line: dict[str, Any], message: dict[str, Any]) -> bool:
    """A Stop hook of the user's may make the model go on, and that is another answer."""
    is_feedback = string(message.get("content")).startswith("Stop hook feedback:")
    return is_feedback or line.get("subtype") == "stop_hook_summary"


def _identified(piece: Piece, line: dict[str, Any], written: str) -> Piece:
    from awareness.core.ids import digest

    own_id = str(line.get("uuid") or digest(line.get("timestamp"), piece.text))
    return piece._replace(key=(own_id, written), former_id=own_id)


def _as_user(kind: str, line: dict[str, Any], message: dict[str, Any]) -> str:
    attachment = folded(line.get("attachment"))
    if word(attachment.get("type")) == "queued_command" and _is_said(attachment, {}):
        mode = word(attachment.get("commandmode"))
        return _text(attachment.get("prompt")) if mode in ("", "prompt") else ""
    return _text(message.get("content")) if kind == "user" and _is_said(line, message) else ""


def _is_said(line: dict[str, Any], message: dict[str, Any]) -> bool:
    flagged = any(is_true(line.get(flag)) for flag in _NOT_SAID)
    return not flagged and message.get("model") != "<synthetic>"


def _text(content: Any) -> str:
    blocks = objects(content)
    if any("tooluseid" in each or word(each.get("type")) == "toolresult" for each in blocks):
        return ""
    texts = (str(x.get("text") or "") for x in blocks if word(x.get("type")) == "text")
    return (string(content) or "\n".join(texts)).strip()


def _within(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def _finished(
    edits: dict[str, list[str]], line: dict[str, Any], message: dict[str, Any]
) -> Iterator[Work]:
    """`edits` keeps the files of each call until its result says how it went."""
    for block in objects(message.get("content")):
        if word(block.get("name")) in map(str.lower, EDITORS):
            files = tool_calls.files_of(block.get("input"), string(line.get("cwd")))
            edits[string(block.get("id"))] = files
        elif "tooluseid" in block and (call := string(block["tooluseid"])) in edits:
            files = edits.pop(call)
            if not is_true(block.get("iserror")):
                yield Work(files, call=call, time=line.get("timestamp"))


HOST = ClaudeCode()
