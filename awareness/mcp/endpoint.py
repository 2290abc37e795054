"""MCP over HTTP, with no state.

Real clients send a bare tools/call with no handshake, session or Accept header, which the
official server refuses. Every reply is one line of JSON.
"""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from awareness.accounts import bound_keys
from awareness.accounts.callers import Caller
from awareness.core.cleaning import dump_json
from awareness.core.errors import InsufficientScope, MethodNotAllowed, Refusal
from awareness.core.middleware import refusal_response
from awareness.mcp import cancelling, transport
from awareness.mcp.calls import Call
from awareness.mcp.challenges import challenging
from awareness.mcp.host_limits import reply_tokens
from awareness.mcp.toolsets import FULL, Toolset
from awareness.protocol import rpc
from awareness.protocol.requests import header, idempotency_key, identify, require_own_user
from awareness.protocol.rpc import Message, RpcError
from awareness.protocol.waiting import hold_of


@csrf_exempt
@challenging
def endpoint(request: HttpRequest, token: str = "", toolset: Toolset = FULL) -> HttpResponse:
    transport.require_known_origin(request)
    if request.method != "POST":
        response = refusal_response(MethodNotAllowed("This route takes POST. It has no stream."))
        response["Allow"] = "POST"
        return response
    caller = identify(request, token)
    body = None
    try:
        body = transport.read_body(request)
        messages = transport.parse_messages(request, body)
    except RpcError as error:
        return _respond(rpc.reply_to(body, error.outcome), status=400)

    replies = [reply for each in messages if (reply := _reply(request, caller, toolset, each))]
    if not replies:
        return HttpResponse(status=202)
    if not isinstance(body, list):
        return _respond(replies[0], status=transport.status_of(request, replies[0]))
    # Waiting means asking again, which would repeat the other messages too.
    hold_of(request).watch = None
    return _respond(replies, status=200)


def _reply(
    request: HttpRequest, caller: Caller, toolset: Toolset, message: Message
) -> Message | None:
    if transport.is_notification(request, message):
        cancelling.note(caller, message)
        return None
    try:
        rpc.require_method_of_its_version(message)
        with cancelling.unless_cancelled(caller, message.get("id"), hold_of(request)):
            outcome = rpc.succeeded(message, _dispatch(request, caller, toolset, message))
    except RpcError as error:
        outcome = error.outcome
    return rpc.reply_to(message, outcome)


def _dispatch(request: HttpRequest, caller: Caller, toolset: Toolset, message: Message) -> Message:
    params, prompts = rpc.object_in(message, "params"), toolset.prompts
    match message["method"]:
        case "tools/call":
            return _call_tool(request, caller, toolset, params)
        case "tools/list" | "prompts/list" if params.get("cursor"):
            raise RpcError(rpc.INVALID_PARAMS, "cursor: unknown. The list has only one page.")
        case "tools/list":
            usable = (x for x in toolset.tools.values() if x.by_user or not caller.only_user_id)
            return {"tools": [tool.describe() for tool in usable], **rpc.CACHEABLE}
        # Older clients ask for prompts whether or not any were offered.
        case "prompts/list" if prompts or not rpc.is_stateless(message):
            return {"prompts": [prompt.describe() for prompt in prompts.values()], **rpc.CACHEABLE}
        case "prompts/get" if prompts:
            if prompt := prompts.get(str(params.get("name"))):
                values = prompt.parse_values(rpc.object_in(params, "arguments"))
                return {**prompt.fill(values), **rpc.COMPLETE}
            raise RpcError(rpc.INVALID_PARAMS, f"name: unknown. Use one of {', '.join(prompts)}.")
        case "initialize":
            offer = _offer(request, caller, toolset, params.get("clientInfo"))
            return rpc.initialized(params) | offer
        case "server/discover":
            return rpc.discovered() | _offer(request, caller, toolset, params.get("_meta"))
        case "ping":
            return {}
    raise rpc.unknown_method(message["method"])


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
        raise RpcError(rpc.INVALID_PARAMS, f"name: unknown tool. Use one of {names}.")
    arguments = rpc.object_in(params, "arguments")
    for name in ("Memory-Id", "Agent-Role"):
        argument = name.lower().replace("-", "_")
        arguments[argument] = arguments.get(argument) or header(request, f"X-Awareness-{name}")
    try:
        bound_keys.admit(caller, tool, "this tool")
        require_own_user(caller, arguments)
        tokens = reply_tokens(header(request, "User-Agent"))
        call = Call(caller, arguments, idempotency_key(request), hold_of(request), tokens)
        return rpc.text_result(tool.answer(call), failed=False)
    except InsufficientScope:
        raise
    except Refusal as refusal:
        return rpc.text_result(tool.refuse(refusal), failed=True)


def _respond(reply: object, status: int) -> HttpResponse:
    return HttpResponse(dump_json(reply), content_type="application/json", status=status)
