"""Ask the server what to tell the model, and keep track of what a conversation was told."""

import time
from pathlib import Path
from typing import Any

from awareness.client.addresses import Address, memory_path
from awareness.client.code.checkout import Checkout
from awareness.client.hooks import request
from awareness.client.hooks.options import Options
from awareness.client.hooks.spool import Spool
from awareness.client.hosts.base import Event, Host, Moment

# The server reads no more of a prompt than its two ends.
_PROMPT_END_CHARS = 3000
# For cited lines that have left their file.
_SEARCH_SECONDS = 0.25


class Told:
    """`owed` names the opening that the conversation is still to get, if there is one."""

    def __init__(self, spool: Spool, host: Host, event: Event) -> None:
        self._spool, self._event = spool, event
        self._path = spool.conversation(host.name, event.session, "told")
        self._saved = spool.read(self._path)
        self._state: dict[str, Any] = dict(self._saved)
        self._read = spool.read(spool.conversation(host.name, event.session, "read"))
        self._follow()

    @property
    def owed(self) -> str:
        return str(self._state.get("owed", ""))

    def ask(self, address: Address, options: Options) -> str:
        prompt = self._event.text if self._event.moment == Moment.PROMPTED else ""
        if not (prompt or self.owed):
            return ""
        if len(prompt) > 2 * _PROMPT_END_CHARS:
            prompt = f"{prompt[:_PROMPT_END_CHARS]} {prompt[-_PROMPT_END_CHARS:]}"
        body = {
            "session_id": self._event.session,
            "prompt": prompt,
            "as_of": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            "opening": self.owed,
            "token_budget": options.start_tokens,
            "checkpoint": bool(options.guard),
            "told": self._state.get("told", {}),
            "inherited": self._read.get("inherited", []),
        }
        folder = Path(self._event.folder or self._event.started_in)
        checkout = Checkout.of_project(folder, self._spool, _SEARCH_SECONDS)
        path = f"{memory_path(address.memory_id)}/inject"
        reply = checkout.ask(
            lambda more: request.post(address, path, body | more), lambda x: x.get("branches", {})
        )
        text = checkout.labelled(reply["text"])
        if self.owed:
            self._state |= {"owed": "", "opened_at": time.time()}
        self._state["told"] = reply["told"]
        return text

    def save(self) -> None:
        if self._state != self._saved:
            self._spool.write(self._path, self._state, sync=False)

    def _follow(self) -> None:
        state, moment, cause = self._state, self._event.moment, self._event.cause
        if moment == Moment.COMPACTING:
            state |= {"owed": "compaction", "announced": True}
        elif moment == Moment.STARTED and cause == "compact":
            # Codex may resume in between, and so have had its opening already.
            if not state.pop("announced", False):
                state["owed"] = "compaction"
        elif moment == Moment.STARTED:
            state["owed"] = self.owed or ("fork" if cause == "fork" else "start")
            if cause == "clear":
                state["told"] = {**state.get("told", {}), "ids": []}
        elif moment == Moment.PROMPTED:
            state.pop("announced", None)
            # A host that reports no compaction still leaves its summary in the transcript.
            if self._read.get("compacted_at", 0) > state.get("opened_at", float("inf")):
                state["owed"] = "compaction"
