"""Ask the server what to tell the model, and keep track of what a conversation was told."""

import fcntl
import os
import time
from pathlib import Path
from typing import Any, Self

from awareness.client.addresses import Address, memory_path
from awareness.client.code.checkout import Checkout
from awareness.client.hooks import request
from awareness.client.hooks.options import Options
from awareness.client.hooks.spool import TRIAL, Spool
from awareness.client.hosts.base import Event, Host, Moment
from awareness.client.project_files import names_of, worktree_around
from awareness.core import limits

# The server reads no more of a prompt than its two ends.
_PROMPT_END_CHARS = 3000
# For cited lines that have left their file.
_SEARCH_SECONDS = 0.25
# After a failure, so that a server which hangs does not slow every tool call.
_PAUSE_SECONDS = 60


class Told:
    """`owed` names the opening that the conversation is still to get, if there is one."""

    def __init__(self, spool: Spool, host: Host, event: Event) -> None:
        self._spool, self._host, self._event = spool, host, event
        # The request whose answer the model has still to be given, if there is one.
        self.pending = ""
        # A sub-agent has a window of its own.
        self._session = f"{event.session}.{event.agent}" if event.agent else event.session
        self._path = spool.conversation(host.name, self._session, "told")
        self._read = spool.read(spool.conversation(host.name, self._session, "read"))

    def __enter__(self) -> Self:
        """The hooks of parallel tool calls take turns, so that each knows what the others told."""
        self._spool.make_folder(self._path.parent)
        self._lock = os.open(self._path.with_suffix(".lock"), os.O_WRONLY | os.O_CREAT, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._saved = self._spool.read(self._path)
        self._state: dict[str, Any] = dict(self._saved)
        self._follow()
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self._lock)

    @property
    def owed(self) -> str:
        return str(self._state.get("owed", ""))

    def ask(self, address: Address, options: Options) -> str:
        prompt = self._event.text if self._event.moment == Moment.PROMPTED else ""
        opening = "" if self._event.moment == Moment.TOUCHED else self.owed
        if not ((files := self._new_files()) or prompt or opening):
            return ""
        if len(prompt) > 2 * _PROMPT_END_CHARS:
            prompt = f"{prompt[:_PROMPT_END_CHARS]} {prompt[-_PROMPT_END_CHARS:]}"
        # Not by the uuid module, which is slow to load.
        self.pending = os.urandom(16).hex()
        body = {
            "session_id": self._event.session,
            "host": self._host.name,
            "request_id": self.pending,
            "sub_agent": bool(self._event.agent),
            "record": self._record(options),
            "prompt": prompt,
            "as_of": _now(),
            "opening": opening,
            "files": files,
            "token_budget": options.start_tokens,
            "checkpoint": bool(options.guard),
            "told": self._state.get("told", {}),
            "inherited": self._read.get("inherited", []),
        }
        if files:
            # Beforehand, since the hook's deadline ends it without warning.
            self._state["failed_at"] = time.time()
            self.save()
        checkout = Checkout.of_project(self._folder(), self._spool, _SEARCH_SECONDS)
        path = f"{memory_path(address.memory_id)}/inject"
        reply = checkout.ask(
            lambda more: request.post(address, path, body | more), lambda x: x.get("branches", {})
        )
        text = checkout.labelled(reply["text"])
        self._state.pop("failed_at", None)
        if files:
            self._state["files"] = [*self._state.get("files", []), *files]
        if opening:
            self._state |= {"owed": "", "opened_at": time.time()}
        self._state["told"] = reply["told"]
        return text

    def save(self) -> None:
        if self._state != self._saved:
            self._spool.write(self._path, self._state, sync=False)
            self._saved = dict(self._state)

    def _record(self, options: Options) -> str:
        if self._event.session.startswith(TRIAL):
            return "nothing"
        return "all" if options.capture else "totals"

    def _folder(self) -> Path:
        """An agent may work on a file in another worktree than the one that it is in."""
        worktrees = (worktree_around(each, self._spool.root) for each in self._event.files)
        return next(filter(None, worktrees), Path(self._event.folder))

    def _new_files(self) -> list[str]:
        if abs(time.time() - self._state.get("failed_at", 0)) < _PAUSE_SECONDS:
            return []
        names = names_of(map(Path, self._event.files), self._spool.root)
        return [each for each in names if each not in self._state.get("files", ())][: limits.FILES]

    def _follow(self) -> None:
        state, moment, cause = self._state, self._event.moment, self._event.cause
        if moment == Moment.COMPACTING:
            self._compacted()
            state["announced"] = True
        elif moment == Moment.STARTED and cause == "compact":
            # Codex may resume in between, and so have had its opening already.
            if not state.pop("announced", False):
                self._compacted()
        elif moment == Moment.STARTED:
            state["owed"] = self.owed or ("fork" if cause == "fork" else "start")
            if cause == "clear":
                self._forget()
        else:
            # A host that reports no compaction still leaves its summary in the transcript.
            at = self._read.get("compacted_at", 0)
            is_new = at > state.get("opened_at", float("inf")) and at != state.get("noticed")
            if is_new and not (state.get("announced") and self.owed):
                self._compacted()
                state["noticed"] = at
            if moment == Moment.PROMPTED:
                state.pop("announced", None)

    def _compacted(self) -> None:
        self._state["owed"] = "compaction"
        self._forget()

    def _forget(self) -> None:
        self._state |= {"told": {**self._state.get("told", {}), "ids": []}, "files": []}


def _now() -> str:
    """To the millisecond, as turns are dated, so that the two can be put in order."""
    now = time.time()
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(now % 1 * 1000):03}%z", time.localtime(now))
