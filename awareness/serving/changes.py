"""What a request asks to change, and how to read its reply, in REST and in MCP."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from awareness.core.cleaning import dump_json
from awareness.core.errors import Forbidden, Invalid, Refusal
from awareness.core.middleware import refusal_response
from awareness.mcp import endpoint as mcp
from awareness.mcp import transport
from awareness.mcp.calls import AnyTool, Effect
from awareness.mcp.toolsets import FULL
from awareness.protocol import rpc
from awareness.protocol.requests import header, json_body
from awareness.serving import receipts

# Any other route that is not a GET is taken to change something.
_ONLY_READS = re.compile(
    r"/(retrieve|inject|export|chat|detect-role|insights/memory|memory_designer|device/\w+"
    r"|profile|search|list|list/<kind>|memory-counts|semantic)$"
)
_TOOLS_THAT_ALSO_READ = [f"awareness_{x}" for x in ("card", "schedule", "skill", "task")]


class Change:
    """One that a route of the API, or of Supermemory's dialect, is asked for."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request

    @property
    def identity(self) -> object:
        """What a retry has in common with the first try."""
        request = self._request
        asked = [request.method, request.get_full_path(), header(request, "If-Match")]
        with suppress(Invalid):
            return [*asked, json_body(request)]
        # A form is given a new boundary each time that it is sent.
        boundary = (request.content_params or {}).get("boundary", "").encode()
        return [*asked, sha256(request.body.replace(boundary, b"")).hexdigest()]

    def was_made(self, response: HttpResponse) -> bool:
        return response.status_code < 400

    def without_text(self, body: str) -> str:
        return receipts.without_text(body)

    def readdress(self, body: str) -> str:
        return body

    def refuse(self, refusal: Refusal) -> HttpResponse:
        return refusal_response(refusal)


class ToolCalls(Change):
    """One MCP message, or a batch. A client gives a retry new ids, so those do not count."""

    def __init__(self, request: HttpRequest, match: ResolverMatch) -> None:
        super().__init__(request)
        transport.require_known_origin(request)
        self._body, self._route = transport.read_body(request), match.route
        self._tools: Mapping[str, AnyTool] = match.kwargs.get("toolset", FULL).tools
        messages = transport.parse_messages(request, self._body)
        self._messages = [x for x in messages if not transport.is_notification(request, x)]

    @property
    def writing_tool(self) -> AnyTool | None:
        for message in self._messages:
            match message:
                case {"params": {"name": name, "arguments": {"action": action}}} if (
                    name in _TOOLS_THAT_ALSO_READ and action in ("get", "list", "logs")
                ):
                    continue
                case {"method": "tools/call", "params": {"name": str(name)}}:
                    if (tool := self._tools.get(name)) and tool.effect is not Effect.READS:
                        return tool
        return None

    @property
    def identity(self) -> object:
        defaults = [header(self._request, f"X-Awareness-{x}") for x in ("Memory-Id", "Agent-Role")]
        asked = [(x.get("method"), _without_meta(x.get("params"))) for x in self._messages]
        return [self._route, defaults, isinstance(self._body, list), asked]

    def was_made(self, response: HttpResponse) -> bool:
        replies = _listed(json.loads(response.text)) if response.status_code == 200 else []
        return any(reply.get("result", {}).get("isError") is False for reply in replies)

    def without_text(self, body: str) -> str:
        replies = json.loads(body)
        for result in (reply.get("result", {}) for reply in _listed(replies)):
            result.pop("instructions", None)
            for block in result.get("content", []):
                block["text"] = receipts.without_text(block["text"])
        return dump_json(replies)

    def readdress(self, body: str) -> str:
        replies = json.loads(body)
        for reply, message in zip(_listed(replies), self._messages, strict=True):
            reply |= rpc.reply_to(message, {})
        return dump_json(replies)

    def refuse(self, refusal: Refusal) -> HttpResponse:
        tool = self.writing_tool
        assert tool
        result = rpc.text_result(tool.refuse(refusal), failed=True)
        replies = [rpc.reply_to(each, rpc.succeeded(each, result)) for each in self._messages]
        body = dump_json(replies if isinstance(self._body, list) else replies[0])
        return HttpResponse(body, content_type="application/json")


def change_asked_for(request: HttpRequest, match: ResolverMatch) -> Change | None:
    if request.method in ("GET", "HEAD", "OPTIONS") or _ONLY_READS.search(match.route):
        return None
    if match.func is not mcp.endpoint:
        return Change(request)
    # The endpoint refuses these itself, even if their key has a reply already.
    with suppress(Forbidden, rpc.RpcError):
        if (calls := ToolCalls(request, match)).writing_tool:
            return calls
    return None


def _listed(messages: Any) -> list[Any]:
    return messages if isinstance(messages, list) else [messages]


def _without_meta(params: Any) -> Any:
    """`_meta` holds the client's own numbering, such as a token for progress."""
    return {**params, "_meta": None} if isinstance(params, dict) else params
