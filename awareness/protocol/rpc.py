"""MCP's messages, as the endpoint and the stdio bridge both read and answer them."""

from importlib.metadata import version
from typing import Any

Message = dict[str, Any]

# A client of these revisions begins with `initialize`.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# A client of this one names it in the `_meta` of every request instead.
STATELESS_VERSION = "2026-07-28"
VERSIONS = (*HANDSHAKE_VERSIONS, STATELESS_VERSION)
# Revision 2025-03-26 lets a client send several messages at once.
MOST_IN_BATCH = 20

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022
CANCELLED = -32800

COMPLETE = {"resultType": "complete"}
# What is offered depends on the key, and the instructions change with the memory.
CACHEABLE = {**COMPLETE, "ttlMs": 0, "cacheScope": "private"}

_PREFIX = "io.modelcontextprotocol/"
_VERSION, _CAPABILITIES = f"{_PREFIX}protocolVersion", f"{_PREFIX}clientCapabilities"
_SERVER = {"name": "awareness-server", "version": version("awareness-server")}
_SIGNED = {"_meta": {f"{_PREFIX}serverInfo": _SERVER}}
_ONLY_WITH_A_HANDSHAKE = ("initialize", "ping")


class RpcError(Exception):
    def __init__(self, code: int, message: str, **data: object) -> None:
        error: Message = {"code": code, "message": message}
        self.outcome = {"error": error | {"data": data} if data else error}


def reply_to(request: object, outcome: Message) -> Message:
    """`outcome` holds a result or an error. The id is null if the request's cannot be read."""
    request_id = request.get("id") if isinstance(request, dict) else None
    return {"jsonrpc": "2.0", **outcome, "id": request_id if _is_id(request_id) else None}


def parse_batch(body: object) -> list[object]:
    """Anything but a list of an allowed length counts as one message."""
    return body if isinstance(body, list) and 0 < len(body) <= MOST_IN_BATCH else [body]


def require_method(message: object) -> Message:
    if isinstance(message, dict) and isinstance(message.get("method"), str):
        return message
    problem = f"Send a JSON-RPC object with a method, or up to {MOST_IN_BATCH} in a list."
    raise RpcError(INVALID_REQUEST, problem)


def require_id(request: Message) -> None:
    if not _is_id(request["id"]):
        raise RpcError(INVALID_REQUEST, "id: must be a string or a whole number.")


def require_supported(asked: str) -> None:
    if asked not in VERSIONS:
        problem = f"Unsupported protocol version. Use one of {', '.join(VERSIONS)}."
        raise RpcError(UNSUPPORTED_VERSION, problem, supported=VERSIONS, requested=asked)


def declared_version(request: Message) -> object:
    return _meta_of(request).get(_VERSION)


def is_stateless(request: Message) -> bool:
    return declared_version(request) == STATELESS_VERSION


def require_meta(request: Message, *, optional: bool) -> None:
    """Where it is optional, a request that has part of it must still have all of it."""
    meta = _meta_of(request)
    if optional and not meta.keys() & {_VERSION, _CAPABILITIES}:
        return
    if not isinstance(declared := meta.get(_VERSION), str):
        raise RpcError(INVALID_PARAMS, f"params._meta: {_VERSION} is required, as a string.")
    require_supported(declared)
    if is_stateless(request) and not isinstance(meta.get(_CAPABILITIES), dict):
        raise RpcError(INVALID_PARAMS, f"params._meta: {_CAPABILITIES} is required, as an object.")


def require_method_of_its_version(request: Message) -> None:
    if is_stateless(request) and request["method"] in _ONLY_WITH_A_HANDSHAKE:
        raise unknown_method(request["method"])


def unknown_method(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Unknown method: {method[:60]}")


def object_in(holder: Message, name: str) -> Message:
    if not isinstance(value := holder.get(name), dict | None):
        raise RpcError(INVALID_PARAMS, f"{name}: must be a JSON object.")
    return value or {}


def initialized(params: Message) -> Message:
    asked = params.get("protocolVersion")
    agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
    return {"protocolVersion": agreed, "serverInfo": _SERVER}


def discovered() -> Message:
    return {"supportedVersions": VERSIONS, **_SIGNED, **CACHEABLE}


def text_result(text: str, *, failed: bool) -> Message:
    # Exactly one block: given a second, one plugin switches to parsing prose.
    return {"content": [{"type": "text", "text": text}], "isError": failed, **COMPLETE}


def succeeded(request: Message, result: Message) -> Message:
    """With no handshake in which to name itself, the server does so in each result."""
    return {"result": result | _SIGNED if is_stateless(request) else result}


def _is_id(value: object) -> bool:
    return type(value) in (int, str)


def _meta_of(request: Message) -> Message:
    match request:
        case {"params": {"_meta": dict(meta)}}:
            return meta
    return {}
