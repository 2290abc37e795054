"""Ready-to-paste settings for each client. The command line imports this without Django."""

import json
import shlex
from dataclasses import dataclass

# The name under which the vendor's plugins leave an existing entry alone.
SERVER_NAME = "awareness-memory"
OPENCODE_PLUGIN = "@awareness.market/opencode-plugin"


@dataclass(frozen=True)
class Snippet:
    client: str
    instruction: str
    text: str


def keyless_url(origin: str, token: str) -> str:
    # The plugins speak MCP only to a URL that has "localhost" somewhere in it.
    return f"{origin}/k/{token}/localhost"


def snippets(origin: str, *, key: str, memory_id: str, token: str | None) -> list[Snippet]:
    base_url = f"{origin}/api/v1"
    headers = {"Authorization": f"Bearer {key}", "X-Awareness-Memory-Id": memory_id}
    if token:
        # With a key, the plugin's recall tool leaves the query out of its request.
        local_url = keyless_url(origin, token)
        plugin = {"localUrl": local_url, "baseUrl": base_url}
        opencode = _opencode(plugin, f"{local_url}/mcp", {})
    else:
        plugin = {"baseUrl": base_url, "apiKey": key, "memoryId": memory_id}
        opencode = _opencode(plugin, f"{origin}/mcp", headers)
    variables = {"BASE_URL": base_url, "API_KEY": key, "MEMORY_ID": memory_id}
    exports = [f"export AWARENESS_{name}={shlex.quote(text)}" for name, text in variables.items()]
    return [
        opencode,
        *_mcp_clients(f"{origin}/mcp", headers),
        Snippet("SDKs and scripts", "set these variables", "\n".join(exports)),
    ]


def supermemory_snippets(origin: str, *, key: str, memory_id: str) -> list[Snippet]:
    # One plugin reads containerTag, and the other projectContainerTag.
    tags = dict.fromkeys(["containerTag", "projectContainerTag"], memory_id)
    config = json.dumps({"baseUrl": origin, "apiKey": key, **tags}, indent=2)
    client = f"Supermemory(base_url={origin!r}, api_key={key!r})  # container tag: {memory_id}"
    return [
        Snippet("Supermemory plugins", "save as ~/.config/opencode/supermemory.json", config),
        Snippet("Supermemory SDKs", "give the address and the key", client),
    ]


def local_snippets(origin: str) -> list[Snippet]:
    plugin = {"localUrl": origin, "baseUrl": f"{origin}/api/v1"}
    return [_opencode(plugin, f"{origin}/mcp", {}), *_mcp_clients(f"{origin}/mcp", {})]


def _opencode(plugin_options: dict[str, str], url: str, headers: dict[str, str]) -> Snippet:
    server = {"type": "remote", "url": url, "oauth": False, **_if_any(headers)}
    plugin = json.dumps([[OPENCODE_PLUGIN, plugin_options]])
    text = f'{{\n  "plugin": {plugin},\n  "mcp": {json.dumps({SERVER_NAME: server})}\n}}'
    return Snippet("OpenCode", "add to opencode.json", text)


def _mcp_clients(url: str, headers: dict[str, str]) -> list[Snippet]:
    command = ["claude", "mcp", "add", "--transport", "http", SERVER_NAME, url]
    for name, value in headers.items():
        command += ["--header", f"{name}: {value}"]
    server = {"type": "http", "url": url, **_if_any(headers)}
    return [
        Snippet("Claude Code", "run in your project", shlex.join(command)),
        Snippet(
            "Cursor",
            "add to .cursor/mcp.json",
            json.dumps({"mcpServers": {SERVER_NAME: {"url": url, **_if_any(headers)}}}),
        ),
        Snippet(
            "Any MCP client",
            "add to its settings",
            json.dumps({"mcpServers": {SERVER_NAME: server}}),
        ),
    ]


def _if_any(headers: dict[str, str]) -> dict[str, dict[str, str]]:
    return {"headers": headers} if headers else {}
