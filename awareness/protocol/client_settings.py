"""Ready-to-paste settings for each client. The command line imports this without Django."""

import json
import shlex
from dataclasses import dataclass

# The name under which the vendor's plugins leave an existing entry alone.
SERVER_NAME = "awareness-memory"
_FOR_THE_VENDORS_PLUGINS = (
    "for the vendor's plugins (its OpenCode one no longer loads: use `awareness install`)"
)


@dataclass(frozen=True)
class Snippet:
    client: str
    instruction: str
    text: str


def keyless_url(origin: str, token: str) -> str:
    # The plugins speak MCP only to a URL that has "localhost" somewhere in it.
    return f"{origin}/k/{token}/localhost"


def snippets(
    origin: str,
    *,
    key: str,
    memory_id: str,
    token: str | None,
    command: str = "awareness",
    connect_first: bool = False,
) -> list[Snippet]:
    """`connect_first` is for a reader whose machine may not know this server yet."""
    headers = {"Authorization": f"Bearer {key}", "X-Awareness-Memory-Id": memory_id}
    base_url = f"{origin}/api/v1"
    variables = {"BASE_URL": base_url, "API_KEY": key, "MEMORY_ID": memory_id}
    connect = f"{command} connect {origin} --memory {memory_id} && " if connect_first else ""
    found = [
        install_snippet(connect + command),
        *_mcp_clients(origin, headers),
        Snippet("SDKs and scripts", "set these variables", _exports(variables)),
    ]
    if token:
        # With no base URL, a plugin turns to its vendor for whatever it cannot do locally.
        keyless = _exports({"LOCAL_URL": keyless_url(origin, token), "BASE_URL": base_url})
        found.append(Snippet("The keyless route", _FOR_THE_VENDORS_PLUGINS, keyless))
    return found


def supermemory_snippets(origin: str, *, key: str, memory_id: str) -> list[Snippet]:
    # One plugin reads containerTag, and the other projectContainerTag.
    tags = dict.fromkeys(["containerTag", "projectContainerTag"], memory_id)
    config = json.dumps({"baseUrl": origin, "apiKey": key, **tags}, indent=2)
    client = f"Supermemory(base_url={origin!r}, api_key={key!r})  # container tag: {memory_id}"
    return [
        Snippet("Supermemory plugins", "save as ~/.config/opencode/supermemory.json", config),
        Snippet("Supermemory SDKs", "give the address and the key", client),
    ]


def local_snippets(origin: str, *, command: str = "awareness") -> list[Snippet]:
    return [install_snippet(command), *_mcp_clients(origin, {})]


def install_snippet(command: str) -> Snippet:
    hosts = "Claude Code, Codex, Gemini CLI and OpenCode"
    return Snippet("Start here", f"run in your project, to set up {hosts}", f"{command} install")


def _exports(variables: dict[str, str]) -> str:
    return "\n".join(f"export AWARENESS_{name}={shlex.quote(x)}" for name, x in variables.items())


def _opencode(origin: str, headers: dict[str, str]) -> Snippet:
    # Of the full tools, OpenCode 2 would hide recall and record.
    server = {"type": "remote", "url": f"{origin}/mcp/lean", "oauth": False, **_if_any(headers)}
    text = f'{{\n  "mcp": {json.dumps({SERVER_NAME: server})}\n}}'
    return Snippet("OpenCode", "add to opencode.json", text)


def _mcp_clients(origin: str, headers: dict[str, str]) -> list[Snippet]:
    url = f"{origin}/mcp"
    command = ["claude", "mcp", "add", "--transport", "http", SERVER_NAME, url]
    for name, value in headers.items():
        command += ["--header", f"{name}: {value}"]
    server = {"type": "http", "url": url, **_if_any(headers)}
    return [
        _opencode(origin, headers),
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
