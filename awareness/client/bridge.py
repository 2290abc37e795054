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
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from awareness.client import connections
from awareness.client.addresses import in_a_task
from awareness.client.code.checkout import Checkout
from awareness.client.code.tools import ToolCall
from awareness.client.connections import Connection, Unreachable
from awareness.protocol import rpc
from awareness.protocol.rpc import Message, RpcError
from awareness.runtime.detached import revive
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_ROUTE = "/mcp/lean"
_CLAIMED = re.compile(r"claim_token: (?P<claim_token>\w+)\nYou hold task (?P<task_id>[\w-]+)")
_TOOLS_FILE = "tools.json"
_NO_MEMORY = "This folder has no memory. The user can give it one with `awareness install`."
_HANDSHAKE_SECONDS = 2
# Without a list the host has no tools until it restarts. Codex waits for ten seconds.
_FIRST_LIST_SECONDS = 7
# Hosts give up on a call after a minute.
_CALL_SECONDS = 58
_STARTING_SECONDS = 30

# A message that needs a reply, and whether the host has cancelled it.
Due = tuple[object, threading.Event]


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
                try:
                    messages = rpc.parse_batch(body := json.loads(line))
                except (ValueError, RecursionError):
                    unreadable = RpcError(rpc.PARSE_ERROR, "Send one JSON object a line.")
                    self._say(rpc.reply_to(None, unreadable.outcome))
                    continue
                if due := self._take_in(messages, cancellations):
                    threads.submit(self._pass_on, due, is_batch=messages is body)

    def _take_in(self, messages: list[object], cancellations: Executor) -> list[Due]:
        """Act on the notifications, and return the rest."""
        due: list[Due] = []
        for message in messages:
            match message:
                case {"method": "notifications/cancelled", "params": {"requestId": asked}}:
                    self._cancelled.get(self._own_id(asked), threading.Event()).set()
                    cancellations.submit(self._cancel, asked)
                case {"id": asked}:
                    flag = self._cancelled[self._own_id(asked)] = threading.Event()
                    due.append((message, flag))
                case {"method": str()}:
                    pass
                case _:
                    due.append((message, threading.Event()))
        return due

    def _own_id(self, asked: object) -> str:
        return f"{self._prefix}:{asked!r}"

    def _pass_on(self, due: list[Due], *, is_batch: bool) -> None:
        answered = [(self._reply(each), flag) for each, flag in due if not flag.is_set()]
        wanted = [reply for reply, flag in answered if not flag.is_set()]
        heard = wanted if wanted and self._say(wanted if is_batch else wanted[0]) else []
        for reply, _ in answered:
            if reply not in heard:
                self._give_back(reply)

    def _reply(self, message: object) -> Message:
        try:
            request = rpc.require_method(message)
            rpc.require_id(request)
            rpc.require_meta(request, optional=True)
            rpc.require_method_of_its_version(request)
            outcome = self._outcome(request | {"id": self._own_id(request["id"])})
        except RpcError as error:
            return rpc.reply_to(message, error.outcome)
        if "result" in outcome:
            outcome = rpc.succeeded(request, outcome["result"])
        return rpc.reply_to(request, outcome)

    def _say(self, reply: Message | list[Message]) -> bool:
        """False if the host has gone."""
        with self._writing, suppress(BrokenPipeError):
            print(json.dumps(reply), flush=True)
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
        if in_a_task() and (named := connections.named_connection()):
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
        match message, in_a_task() and os.environ.get("AWARENESS_AGENT_ROLE"):
            case {"params": {"arguments": dict(arguments)}}, str(role) if role:
                # Whatever role the agent names, so that it cannot approve its own work.
                arguments["agent_role"] = role
        deadline = time.monotonic() + _STARTING_SECONDS
        while True:
            try:
                seconds = self._patience(message["method"])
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

    def _patience(self, method: str) -> int:
        if method == "tools/list" and not self._tools_last_seen():
            return _FIRST_LIST_SECONDS
        return _CALL_SECONDS if method == "tools/call" else _HANDSHAKE_SECONDS

    def _tools_last_seen(self) -> list[Message]:
        with suppress(CommandError):
            return list(self.data.read(_TOOLS_FILE).get("tools", []))
        return []


def _alone(request: Message, reason: str, tools: list[Message]) -> Message:
    offer: Message = {"capabilities": {"tools": {}}}
    match request["method"]:
        case "initialize":
            return {"result": rpc.initialized(rpc.object_in(request, "params")) | offer}
        case "server/discover":
            return {"result": rpc.discovered() | offer}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": tools, **rpc.CACHEABLE}}
        case "tools/call":
            return {"result": rpc.text_result(reason, failed=True)}
    raise rpc.unknown_method(request["method"])
