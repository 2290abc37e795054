"""`awareness mcp`: pass MCP between a host's standard streams and the project's lean tools.

A host starts it once, in every folder, and does not try again. So it answers the handshake itself
when the folder has no memory or the server is away.
"""

import json
import os
import re
import secrets
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from awareness.client import connections
from awareness.client.code.checkout import Checkout
from awareness.client.code.tools import ToolCall, text_reply
from awareness.client.connections import Connection, Unreachable
from awareness.client.hosts.base import SERVER_NAME
from awareness.runtime.detached import revive
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_ROUTE = "/mcp/lean"
_CLAIMED = re.compile(r"claim_token: (?P<claim_token>\w+)\nYou hold task (?P<task_id>[\w-]+)")
_TOOLS_FILE = "tools.json"
_NO_MEMORY = "This folder has no memory. The user can give it one with `awareness install`."
_HANDSHAKE_SECONDS = 2
# Hosts give up on a call after a minute.
_CALL_SECONDS = 58
_STARTING_SECONDS = 30
_PARSE_ERROR, _METHOD_NOT_FOUND = -32700, -32601

Message = dict[str, Any]


class Bridge:
    def __init__(self, data: DataFolder, folder: Path) -> None:
        self.data, self.folder = data, folder.resolve()
        self._writing = threading.Lock()
        # Several hosts may share a key, and the server must not mix up their requests' ids.
        self._prefix = secrets.token_hex(8)
        # For each request that is under way, by its id: whether the host has cancelled it.
        self._cancelled: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()

    def run(self) -> None:
        # Side by side, so that a wait for a task holds up no other call, and nor a cancellation.
        with ThreadPoolExecutor(16) as threads, ThreadPoolExecutor(1) as cancellations:
            for line in filter(bytes.strip, sys.stdin.buffer):
                match _parsed(line):
                    case None:
                        self._say(None, _error(_PARSE_ERROR, "Send one JSON object a line."))
                    case {"id": asked, "method": _} as request:
                        flag = self._cancelled[self._own_id(asked)] = threading.Event()
                        threads.submit(self._pass_on, request, flag)
                    case {"method": "notifications/cancelled", "params": {"requestId": asked}}:
                        self._cancelled.get(self._own_id(asked), threading.Event()).set()
                        cancellations.submit(self._cancel, asked)

    def _own_id(self, asked: object) -> str:
        return f"{self._prefix}:{asked!r}"

    def _pass_on(self, request: Message, cancelled: threading.Event) -> None:
        if cancelled.is_set():
            return
        outcome = self._outcome(request | {"id": self._own_id(request["id"])})
        if cancelled.is_set() or not self._say(request["id"], outcome):
            self._give_back(outcome)

    def _say(self, asked: object, outcome: Message) -> bool:
        """False if the host has gone."""
        with self._writing, suppress(BrokenPipeError):
            print(json.dumps({"jsonrpc": "2.0", **outcome, "id": asked}), flush=True)
            return True
        return False

    def _cancel(self, asked: object) -> None:
        notice = {"method": "notifications/cancelled", "params": {"requestId": self._own_id(asked)}}
        with suppress(CommandError, OSError):
            if server := self._server():
                with server.opened("POST", _ROUTE, notice, seconds=_HANDSHAKE_SECONDS):
                    pass

    def _give_back(self, unheard: Message) -> None:
        """A task that it claimed would otherwise be held for an hour by nobody."""
        match unheard:
            case {"result": {"content": [{"text": str(text)}]}} if claim := _CLAIMED.match(text):
                arguments = {"action": "update", "status": "open", **claim.groupdict()}
                call = {"name": "awareness_task", "arguments": arguments}
                self._outcome({"id": self._prefix, "method": "tools/call", "params": call})

    def _outcome(self, message: Message) -> Message:
        try:
            server = self._server()
            return self._answer(server, message) if server else _alone(message, _NO_MEMORY, [])
        except (CommandError, OSError) as error:
            return _alone(message, str(error), self._tools_last_seen())

    def _server(self) -> Connection | None:
        """Never this machine's default memory, where one project would meet another's notes."""
        # A worker has named the memory that its task is on.
        if _in_a_task() and (named := connections.named_connection()):
            return named
        server = connections.connected(self.data, self.folder)
        return server or connections.named_connection()

    def _answer(self, server: Connection, message: Message) -> Message:
        match message:
            case {"method": "tools/call", "params": {"name": str(tool)} as params}:
                if isinstance(arguments := params.get("arguments") or {}, dict):

                    def send(arguments: Message) -> Message:
                        whole = message | {"params": params | {"arguments": arguments}}
                        return self._ask(server, whole)

                    checkout = Checkout.around(self.folder, self.data.path)
                    return ToolCall(server, checkout, self.folder, send).make(tool, arguments)
        return self._ask(server, message)

    def _ask(self, server: Connection, message: Message) -> Message:
        is_call = message["method"] == "tools/call"
        match message:
            case {"params": {"name": "awareness_recall", "arguments": dict(arguments)}}:
                # So that the server reads "yesterday" in the user's zone.
                arguments.setdefault("as_of", time.strftime("%Y-%m-%dT%H:%M:%S%z"))
        match message, _in_a_task() and os.environ.get("AWARENESS_AGENT_ROLE"):
            case {"params": {"arguments": dict(arguments)}}, str(role) if role:
                # Whatever role the agent names, so that it cannot approve its own work.
                arguments["agent_role"] = role
        deadline = time.monotonic() + _STARTING_SECONDS
        while True:
            try:
                seconds = _CALL_SECONDS if is_call else _HANDSHAKE_SECONDS
                reply: Message = server.call("POST", _ROUTE, message, allow=400, seconds=seconds)
                break
            except Unreachable as error:
                is_coming = connections.local_server(self.data, server.origin) and revive(self.data)
                # Only a call that never arrived is safe to make again.
                if not (is_coming and is_call and error.unsent and time.monotonic() < deadline):
                    raise
                time.sleep(0.3)
        if message["method"] == "tools/list" and "result" in reply:
            with suppress(OSError):
                self.data.write(_TOOLS_FILE, reply["result"])
        return reply

    def _tools_last_seen(self) -> list[Message]:
        with suppress(CommandError):
            return list(self.data.read(_TOOLS_FILE).get("tools", []))
        return []


def _in_a_task() -> bool:
    return bool(os.environ.get("AWARENESS_TASK_ID"))


def _parsed(line: bytes) -> Message | None:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict):
            return message
    return None


def _alone(message: Message, reason: str, tools: list[Message]) -> Message:
    match message:
        case {"method": "initialize", "params": {"protocolVersion": asked}}:
            about = {"name": SERVER_NAME, "version": version("awareness-server")}
            offer = {"protocolVersion": asked, "capabilities": {"tools": {}}, "serverInfo": about}
            return {"result": offer}
        case {"method": "ping"}:
            return {"result": {}}
        case {"method": "tools/list"}:
            return {"result": {"tools": tools}}
        case {"method": "tools/call"}:
            return text_reply(reason, failed=True)
    return _error(_METHOD_NOT_FOUND, reason)


def _error(code: int, text: str) -> Message:
    return {"error": {"code": code, "message": text}}
