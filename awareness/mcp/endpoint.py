"""MCP over HTTP, with no state.

Real clients send a bare tools/call with no handshake, session or Accept header, which the
official server refuses. Every reply is one line of JSON.
"""

from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from awareness.accounts import bound_keys
from awareness.accounts.callers import Caller
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid, MethodNotAllowed, Refusal
from awareness.core.middleware import refusal_response
from awareness.mcp import cancelling
from awareness.mcp.calls import Call
from awareness.mcp.host_limits import reply_tokens
from awareness.mcp.toolsets import FULL, Toolset
from awareness.protocol.requests import (
    header,
    idempotency_key,
    identify,
    json_body,
    require_own_user,
)
from awareness.protocol.waiting import hold_of

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"
MOST_IN_BATCH = 20

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
CANCELLED = -32800

_SERVER = {"name": "awareness-server", "version": version("awareness-server")}
_COMPLETE = {"resultType": "complete"}
_CACHEABLE = {**_COMPLETE, "ttlMs": 0, "cacheScope": "private"}

Message = dict[str, Any]


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.error = {"code": code, "message": message}


@csrf_exempt
def endpoint(request: HttpRequest, token: str = "", toolset: Toolset = FULL) -> HttpResponse:
    if request.method != "POST":
        response = refusal_response(MethodNotAllowed("This route takes POST. It has no stream."))
        response["Allow"] = "POST"
        return response
    caller = identify(request, token)
    try:
        body = json_body(request)
    except Invalid as refusal:
        return _respond(_failure(None, RpcError(PARSE_ERROR, refusal.message)), status=400)

    # Revision 2025-03-26 lets a client send several messages at once.
    batch = isinstance(body, list) and 0 < len(body) <= MOST_IN_BATCH
    replies = [_reply(request, caller, toolset, each) for each in (body if batch else [body])]
    if batch:
        # Waiting means asking again, which would repeat the other messages too.
        hold_of(request).watch = None
    due = [reply for reply in replies if reply]
    if not due:
        return HttpResponse(status=202)
    malformed = not batch and due[0].get("error", {}).get("code") == INVALID_REQUEST
    return _respond(due if batch else due[0], status=400 if malformed else 200)


def _reply(request: HttpRequest, caller: Caller, toolset: Toolset, message: Any) -> Message | None:
    if not isinstance(message, dict) or not isinstance(message.get("method"), str):
        problem = f"Send a JSON-RPC object with a method, or up to {MOST_IN_BATCH} in a list."
        return _failure(None, RpcError(INVALID_REQUEST, problem))
    if message["method"].startswith("notifications/"):
        cancelling.note(caller, message)
        return None
    try:
        params = _object(message.get("params"), "params")
        with cancelling.unless_cancelled(caller, message.get("id"), hold_of(request)):
            result = _dispatch(request, caller, toolset, message["method"], params)
    except cancelling.Cancelled:
        return _failure(message.get("id"), RpcError(CANCELLED, "Cancelled. Nothing was claimed."))
    except RpcError as error:
        return _failure(message.get("id"), error)
    return {"jsonrpc": "2.0", "id": message.get("id"), "result": result}


def _dispatch(
    request: HttpRequest, caller: Caller, toolset: Toolset, method: str, params: Message
) -> Message:
    prompts = toolset.prompts
    match method:
        case "tools/call":
            return _call_tool(request, caller, toolset, params)
        case "tools/list":
            usable = (x for x in toolset.tools.values() if x.by_user or not caller.only_user_id)
            return {"tools": [tool.describe() for tool in usable], **_CACHEABLE}
        case "prompts/list":
            return {"prompts": [prompt.describe() for prompt in prompts.values()], **_CACHEABLE}
        case "prompts/get" if prompts:
            if prompt := prompts.get(str(params.get("name"))):
                values = prompt.parse_values(_object(params.get("arguments"), "arguments"))
                return {**prompt.fill(values), **_COMPLETE}
            raise RpcError(INVALID_PARAMS, f"name: unknown. Use one of {', '.join(prompts)}.")
        case "initialize":
            asked = params.get("protocolVersion")
            agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
            offer = _offer(request, caller, toolset, params.get("clientInfo"))
            return {"protocolVersion": agreed, "serverInfo": _SERVER, **offer}
        case "server/discover":
            return {
                "supportedVersions": [*HANDSHAKE_VERSIONS, STATELESS_VERSION],
                "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER},
                **_offer(request, caller, toolset, params.get("_meta")),
                **_CACHEABLE,
            }
        case "ping":
            # Older clients refuse any key in an empty result.
            stateless = header(request, "MCP-Protocol-Version") == STATELESS_VERSION
            return _COMPLETE if stateless else {}
    raise RpcError(METHOD_NOT_FOUND, f"Unknown method: {method[:60]}")


def _offer(request: HttpRequest, caller: Caller, toolset: Toolset, client: object) -> Message:
    """`client` is the part of the message in which the client names itself."""
    memory_id = header(request, "X-Awareness-Memory-Id")
    capabilities: Message = {"tools": {}, "prompts": {}} if toolset.prompts else {"tools": {}}
    return {
        "capabilities": capabilities,
        "instructions": toolset.instructions(caller, memory_id, str(client)),
    }


def _call_tool(request: HttpRequest, caller: Caller, toolset: Toolset, params: Message) -> Message:
    tool = toolset.tools.get(str(params.get("name")))
    if tool is None:
        names = ", ".join(toolset.tools)
        raise RpcError(INVALID_PARAMS, f"name: unknown tool. Use one of {names}.")
    arguments = _object(params.get("arguments"), "arguments")
    for name in ("Memory-Id", "Agent-Role"):
        argument = name.lower().replace("-", "_")
        arguments[argument] = arguments.get(argument) or header(request, f"X-Awareness-{name}")
    try:
        bound_keys.admit(caller, tool, "this tool")
        require_own_user(caller, arguments)
        tokens = reply_tokens(header(request, "User-Agent"))
        call = Call(caller, arguments, idempotency_key(request), hold_of(request), tokens)
        text, failed = tool.answer(call), False
    except Refusal as refusal:
        text, failed = tool.refuse(refusal), True
    # Exactly one block: given a second, one plugin switches to parsing prose.
    return {
        "content": [{"type": "text", "text": text}],
        "isError": failed,
        **_COMPLETE,
    }


def _object(value: Any, name: str) -> Message:
    if value is not None and not isinstance(value, dict):
        raise RpcError(INVALID_PARAMS, f"{name}: must be a JSON object.")
    return value or {}


def _failure(request_id: Any, error: RpcError) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": error.error}


def _respond(reply: object, status: int) -> HttpResponse:
    return HttpResponse(dump_json(reply), content_type="application/json", status=status)
