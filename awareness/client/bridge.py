"""`awareness mcp`: pass MCP between a host's standard streams and the project's lean tools.

A host starts it once, in every folder, and does not try again. So it answers the handshake itself
when the folder has no memory or the server is away.
"""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from awareness.client import connections
from awareness.client.connections import Connection, Unreachable
from awareness.client.hosts.base import SERVER_NAME
from awareness.runtime.detached import revive
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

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
        self.data, self.folder = data, folder
        self._writing = threading.Lock()

    def run(self) -> None:
        # Side by side, so that a wait for a task holds up no other call.
        with ThreadPoolExecutor(16) as threads:
            for line in filter(bytes.strip, sys.stdin.buffer):
                threads.submit(self._pass_on, line)

    def _pass_on(self, line: bytes) -> None:
        try:
            message = json.loads(line)
            # The server keeps no state, so a notification or a reply tells it nothing.
            if not {"id", "method"} <= message.keys():
                return
            outcome = self._outcome(message)
        except (ValueError, AttributeError, RecursionError):
            message, outcome = {"id": None}, _error(_PARSE_ERROR, "Send one JSON object a line.")
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", **outcome, "id": message["id"]}), flush=True)

    def _outcome(self, message: Message) -> Message:
        try:
            server = self._server()
            return self._ask(server, message) if server else _alone(message, _NO_MEMORY, [])
        except (CommandError, OSError) as error:
            return _alone(message, str(error), self._tools_last_seen())

    def _server(self) -> Connection | None:
        """Never this machine's default memory, where one project would meet another's notes."""
        server = connections.connected(self.data, self.folder)
        return server or connections.named_connection()

    def _ask(self, server: Connection, message: Message) -> Message:
        is_call = message["method"] == "tools/call"
        match message:
            case {"params": {"name": "awareness_recall", "arguments": dict(arguments)}}:
                # So that the server reads "yesterday" in the user's zone.
                arguments.setdefault("as_of", time.strftime("%Y-%m-%dT%H:%M:%S%z"))
        deadline = time.monotonic() + _STARTING_SECONDS
        while True:
            try:
                seconds = _CALL_SECONDS if is_call else _HANDSHAKE_SECONDS
                reply: Message = server.call(
                    "POST", "/mcp/lean", message, allow=400, seconds=seconds
                )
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
            return {"result": {"content": [{"type": "text", "text": reason}], "isError": True}}
    return _error(_METHOD_NOT_FOUND, reason)


def _error(code: int, text: str) -> Message:
    return {"error": {"code": code, "message": text}}
