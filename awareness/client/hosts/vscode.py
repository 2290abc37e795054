"""VS Code, which gets the tools alone."""

import sys
from pathlib import Path

from awareness.client.hosts.base import Command, Host, Setting, folder_in, stdio_server


class VsCode(Host):
    name, title, program = "vscode", "VS Code", "code"
    approvals = ("VS Code asks you to trust the MCP server when it first starts it.",)

    def home(self) -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library/Application Support/Code/User"
        return folder_in("XDG_CONFIG_HOME", Path.home() / ".config") / "Code/User"

    def settings(self, command: Command) -> list[Setting]:
        # It starts the user's own servers outside the project.
        bridge = command("mcp", "--project", "${workspaceFolder}")
        return [stdio_server(self.home() / "mcp.json", "servers", bridge, type="stdio")]


HOST = VsCode()
