"""Cursor, which gets the tools alone."""

from pathlib import Path

from awareness.client.hosts.base import Command, Host, Setting, stdio_server


class Cursor(Host):
    name, title, program = "cursor", "Cursor", "cursor"
    approvals = ("Cursor asks before it uses a new MCP server, and before each of its tools.",)

    def home(self) -> Path:
        return Path.home() / ".cursor"

    def settings(self, command: Command) -> list[Setting]:
        # It starts the user's own servers outside the project.
        bridge = command("mcp", "--project", "${workspaceFolder}")
        return [stdio_server(self.home() / "mcp.json", "mcpServers", bridge, type="stdio")]


HOST = Cursor()
