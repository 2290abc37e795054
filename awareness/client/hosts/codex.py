"""Codex."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from awareness.client.hosts import tool_calls
from awareness.client.hosts.base import (
    Command,
    Host,
    Line,
    Moment,
    Piece,
    Role,
    Setting,
    Work,
    folder_in,
    is_block,
    stdio_server,
)
from awareness.client.loose import count, folded, is_true, objects, string, word
from awareness.core.blocks import without_blocks

# What the host writes in the user's name. Newer versions also label each part's kind.
_NOT_TYPED = (
    "environment_context|user_instructions|user_shell_command|user_action|turn_aborted|skill"
    "|subagent_notification|recommended_plugins|hook_prompt|goal_context|codex_internal_context"
)
_NOT_TYPED_STARTS = ("# AGENTS.md instructions", "<image name=", "<image>", "</image>")
_IN_AN_EDITOR = ("# Context from my IDE setup", "# Files mentioned by the user")
_PATCH_WORKED = "Success. Updated the following files:"
# It allows no more for this event, and warns of a larger number.
_END_SECONDS = 3


class Codex(Host):
    name, title, program = "codex", "Codex", "codex"
    approvals = (
        "Codex runs no new hook until you trust it. Start Codex, and approve the hooks when it "
        "asks, or under /hooks.",
    )
    tolerates = ()
    moments = {
        "SessionStart": Moment.STARTED,
        "UserPromptSubmit": Moment.PROMPTED,
        "PreToolUse": Moment.TOUCHED,
        "Stop": Moment.ANSWERED,
        "PreCompact": Moment.COMPACTING,
        "PostCompact": Moment.COMPACTED,
        "SessionEnd": Moment.ENDED,
    }
    file_tools, shell_tools = ("apply_patch",), ("Bash",)
    runs_unattended = True

    def home(self) -> Path:
        return folder_in("CODEX_HOME", Path.home() / ".codex")

    def settings(self, command: Command) -> list[Setting]:
        end = self.event_name(Moment.ENDED)
        return [
            *(
                hook._replace(timeout=_END_SECONDS) if hook.event == end else hook
                for hook in self.hooks(self.home() / "hooks.json")
            ),
            stdio_server(self.home() / "config.toml", "mcp_servers", command("mcp")),
        ]

    def typed(self, prompt: str) -> str:
        text = without_blocks(prompt).strip()
        if text.startswith(_IN_AN_EDITOR):
            return re.split(r"## My request(?: for Codex)?:", text)[-1].strip()
        return "" if is_block(text, _NOT_TYPED) or text.startswith(_NOT_TYPED_STARTS) else text

    def transcripts(self) -> Iterable[Path]:
        for folder in ("sessions", "archived_sessions"):
            yield from (self.home() / folder).rglob("rollout-*.jsonl*")

    def wrote(self, line: dict[str, Any]) -> bool:
        kinds = ("session_meta", "response_item", "turn_context", "event_msg")
        return "payload" in line and word(line.get("type")) in kinds

    def pieces(self, path: Path, lines: Iterable[Line]) -> Iterator[Piece | Work]:
        session, turn, position = "", "", 0
        metadata: dict[str, Any] = {}
        # It notes both only at the start. A commit seldom outlasts the first exchange.
        commit, branch, was_asked, patches = "", "", False, _Patches()
        # Held back, since a summary looks like an answer until the compaction's line follows.
        answer: list[Piece] = []
        for number, line in lines:
            kind, payload = word(line.get("type")), folded(line.get("payload"))
            piece = Piece("", "", (), session or path.stem, line.get("timestamp"), metadata, number)
            yield from patches.finished(payload, string(metadata.get("project")))
            if kind == "session_meta" and not session:
                if "subagent" in folded(payload.get("source")):
                    return
                session, git = string(payload.get("id")), folded(payload.get("git"))
                metadata = {"project": payload.get("cwd"), "branch": git.get("branch")}
                commit, branch = string(git.get("commithash")), string(git.get("branch"))
            elif kind == "turn_context":
                turn, position = string(payload.get("turnid")), number
                metadata = {**metadata, "project": payload.get("cwd") or metadata.get("project")}
            elif kind == "compacted":
                summary = string(payload.get("message")).strip()
                if answer and summary.endswith(answer[0].text):
                    summary = answer.pop().text
                yield from answer
                answer = []
                yield piece._replace(role=Role.SUMMARY, text=summary, key=[summary])
            elif kind == "response_item" and word(payload.get("type")) == "message":
                role, text = word(payload.get("role")), self._said(payload)
                if text:
                    yield from answer
                    key = (turn or piece.time, payload.get("id") or piece.time or number, text)
                    if role == Role.USER:
                        commit, was_asked = "" if was_asked else commit, True
                    piece = piece._replace(commit=commit, branch=branch, position=position)
                    answer = [piece._replace(role=role, text=text, key=key)]
                    if role == Role.USER:
                        yield answer.pop()
            else:
                yield _work(payload)
        yield from answer

    def _said(self, message: dict[str, Any]) -> str:
        texts = [string(each.get("text")) for each in objects(message.get("content"))]
        if (role := word(message.get("role"))) != Role.USER:
            return "\n".join(texts).strip() if role == Role.ASSISTANT else ""
        kinds = folded(message.get("internalchatmessagemetadatapassthrough")).get(
            "contentitemkinds"
        )
        if isinstance(kinds, list) and len(kinds) == len(texts):
            own = (str(each).startswith(("user.", "unknown")) for each in kinds)
            texts = [text for text, is_own in zip(texts, own, strict=True) if is_own]
        return "\n".join(filter(None, map(self.typed, texts)))


class _Patches:
    """Newer versions record what a patch changed. Older ones have only its call and its output."""

    def __init__(self) -> None:
        self._calls: dict[str, list[str]] = {}

    def finished(self, payload: dict[str, Any], folder: str) -> Iterator[Work]:
        kind, item = word(payload.get("type")), folded(payload.get("item"))
        call = string(payload.get("callid") or item.get("id"))
        if kind == "patch_apply_end" or item.get("type") == "FileChange":
            self._calls.pop(call, None)
            if is_true(payload.get("success")) or item.get("status") == "completed":
                yield Work(_changed(payload.get("changes") or item.get("changes")), call=call)
        elif kind in ("function_call", "custom_tool_call"):
            if files := _asked_for(payload, folder):
                self._calls[call] = files
        elif kind.endswith("_call_output") and call in self._calls:
            files = self._calls.pop(call)
            if _PATCH_WORKED in str(payload.get("output")):
                yield Work(files, call=call)


def _changed(changes: Any) -> list[str]:
    listed = changes.items() if isinstance(changes, dict) else ()
    return [x for path, how in listed for x in (path, string(folded(how).get("movepath"))) if x]


def _asked_for(call: dict[str, Any], folder: str) -> list[str]:
    """A patch is given to a tool of its own, or to `apply_patch` in a shell."""
    if "*** Begin Patch" not in (given := string(call.get("input") or call.get("arguments"))):
        return []
    try:
        arguments = folded(json.loads(given))
    except (ValueError, RecursionError):
        arguments = {"input": given}
    patch = arguments.get("input") or arguments.get("cmd") or arguments.get("command")
    patch = string(patch[-1] if patch and isinstance(patch, list) else patch)
    moved = re.match(r"cd (\S+) && ", patch)
    here = Path(folder, string(arguments.get("workdir")), moved[1].strip("'\"") if moved else "")
    return tool_calls.files_of({"command": patch}, str(here))


def _work(payload: dict[str, Any]) -> Work:
    info = folded(payload.get("info"))
    return Work(
        tokens=count(folded(info.get("lasttokenusage")).get("totaltokens")),
        window=count(info.get("modelcontextwindow")),
    )


HOST = Codex()
