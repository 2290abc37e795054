"""Requests as revision 2026-07-28 of MCP has them."""

NEWEST = "2026-07-28"
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


def stateless(message, version=NEWEST):
    meta = {VERSION: version, CAPABILITIES: {}}
    return message | {"params": message.get("params", {}) | {"_meta": meta}}
