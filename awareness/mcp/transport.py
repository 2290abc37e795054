"""What MCP's Streamable HTTP transport requires of a request, before any method runs.

A request with no MCP-Protocol-Version header is held to none of the rules on headers and ids:
released plugins send a bare tools/call, and clients from before 2025-06-18 have no such header.
"""

import base64
import re
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest

from awareness.core.errors import Forbidden, Invalid
from awareness.protocol import rpc
from awareness.protocol.requests import header, json_body
from awareness.protocol.rpc import Message, RpcError

_VERSION_HEADER = "MCP-Protocol-Version"
# For each method that names something, the parameter that the Mcp-Name header repeats.
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")


def require_known_origin(request: HttpRequest) -> None:
    """A browser says whose page is calling. Other clients send no Origin."""
    if (origin := request.META.get("HTTP_ORIGIN")) is None:
        return
    own = (f"{scheme}://{request.get_host()}" for scheme in ("http", "https"))
    if origin.lower() not in map(str.lower, (*own, settings.PUBLIC_URL, *settings.MCP_ORIGINS)):
        raise Forbidden(
            "Origin: this server does not answer other sites' pages. "
            "Whoever runs it can list the origin in AWARENESS_MCP_ORIGINS."
        )


def read_body(request: HttpRequest) -> object:
    try:
        return json_body(request)
    except Invalid as refusal:
        raise RpcError(rpc.PARSE_ERROR, refusal.message) from None


def parse_messages(request: HttpRequest, body: object) -> list[Message]:
    """A batch that has one malformed message is refused whole."""
    version = header(request, _VERSION_HEADER)
    if isinstance(body, list) and version == rpc.STATELESS_VERSION:
        raise RpcError(rpc.INVALID_REQUEST, f"Revision {version} takes one message in a request.")
    messages = [*map(rpc.require_method, rpc.parse_batch(body))]
    for message in messages:
        if version:
            _check_envelope(message, version)
        if not is_notification(request, message):
            rpc.require_meta(message, optional=version != rpc.STATELESS_VERSION)
            if version:
                _check_routing(request, message, version)
    return messages


def is_notification(request: HttpRequest, message: Message) -> bool:
    if header(request, _VERSION_HEADER):
        return "id" not in message
    return bool(message["method"].startswith("notifications/"))


def status_of(request: HttpRequest, reply: Message) -> int:
    """To an older client, 404 would mean that its session has ended."""
    is_unknown = reply.get("error", {}).get("code") == rpc.METHOD_NOT_FOUND
    return 404 if is_unknown and header(request, _VERSION_HEADER) == rpc.STATELESS_VERSION else 200


def _check_envelope(message: Message, version: str) -> None:
    if rpc.declared_version(message) not in (None, version):
        raise _mismatch(_VERSION_HEADER, "the protocol version in params._meta")
    rpc.require_supported(version)
    if message.get("jsonrpc") != "2.0":
        raise RpcError(rpc.INVALID_REQUEST, 'jsonrpc: must be "2.0".')
    if "id" in message:
        rpc.require_id(message)


def _check_routing(request: HttpRequest, message: Message, version: str) -> None:
    """A gateway may have routed by these headers, so the body must not ask for something else."""
    method, params = message["method"], rpc.object_in(message, "params")
    are_required = version == rpc.STATELESS_VERSION
    if ((sent := header(request, "Mcp-Method")) or are_required) and sent != method:
        raise _mismatch("Mcp-Method", "the method")
    sent, name = header(request, "Mcp-Name"), _NAMED_BY.get(method)
    if name and (sent or (are_required and name in params)) and not _says(sent, params.get(name)):
        raise _mismatch("Mcp-Name", f"params.{name}")


def _says(sent: str, value: object) -> bool:
    if not (encoded := _ENCODED.fullmatch(sent)):
        return sent.isascii() and sent == value
    with suppress(ValueError):
        return base64.b64decode(encoded[1], validate=True).decode() == value
    return False


def _mismatch(name: str, part: str) -> RpcError:
    return RpcError(rpc.HEADER_MISMATCH, f"{name}: this header must be sent, and equal {part}.")
