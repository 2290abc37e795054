"""Codex."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from awareness.client.hosts.base import (
    HOOK_SECONDS,
    Command,
    Hook,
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
from awareness.client.loose import count, folded, objects, string, word
from awareness.core.blocks import without_blocks

# What the host writes in the user's name. Newer versions also label each part's kind.
_NOT_TYPED = (
    "environment_context|user_instructions|user_shell_command|user_action|turn_aborted|skill"
    "|subagent_notification|recommended_plugins|hook_prompt|goal_context|codex_internal_context"
)
_NOT_TYPED_STARTS = ("# AGENTS.md instructions", "<image name=", "<image>", "</image>")
_IN_AN_EDITOR = ("# Context from my IDE setup", "# Files mentioned by the user")
_PATCHED = r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\n|\\n)"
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
        "Stop": Moment.ANSWERED,
        "PreCompact": Moment.COMPACTING,
        "PostCompact": Moment.COMPACTED,
        "SessionEnd": Moment.ENDED,
    }
    runs_unattended = True

    def home(self) -> Path:
        return folder_in("CODEX_HOME", Path.home() / ".codex")

    def settings(self, command: Command) -> list[Setting]:
        file = self.home() / "hooks.json"
        return [
            *(
                Hook(file, event, _END_SECONDS if moment == Moment.ENDED else HOOK_SECONDS)
                for event, moment in self.moments.items()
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
        # Held back, since a summary looks like an answer until the compaction's line follows.
        answer: list[Piece] = []
        for number, line in lines:
            kind, payload = word(line.get("type")), folded(line.get("payload"))
            piece = Piece("", "", (), session or path.stem, line.get("timestamp"), metadata, number)
            if kind == "session_meta" and not session:
                if "subagent" in folded(payload.get("source")):
                    return
                session, git = string(payload.get("id")), folded(payload.get("git"))
                metadata = {"project": payload.get("cwd"), "branch": git.get("branch")}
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
                    answer = [piece._replace(role=role, text=text, key=key, position=position)]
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


def _work(payload: dict[str, Any]) -> Work:
    info = folded(payload.get("info"))
    return Work(
        re.findall(_PATCHED, string(payload.get("input") or payload.get("arguments"))),
        count(folded(info.get("lasttokenusage")).get("totaltokens")),
        count(info.get("modelcontextwindow")),
    )


HOST = Codex()
