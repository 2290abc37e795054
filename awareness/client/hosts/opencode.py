"""OpenCode 1 and 2. They have no hooks, so our plugin sends events in the other hosts' shape."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from awareness.client.hosts.base import (
    SERVER_NAME,
    Command,
    Event,
    File,
    Host,
    Moment,
    Server,
    Setting,
    folder_in,
)
from awareness.core.blocks import without_blocks

EDITORS = ("edit", "write", "multiedit", "patch", "apply_patch")


class OpenCode(Host):
    name, title, program = "opencode", "OpenCode", "opencode"
    approvals = ("Restart OpenCode, and version 2's background service, to load the plugin.",)
    moments = {
        "SessionStart": Moment.STARTED,
        "UserPromptSubmit": Moment.PROMPTED,
        "PreToolUse": Moment.TOUCHED,
        "Stop": Moment.ANSWERED,
        "PreCompact": Moment.COMPACTING,
    }
    file_tools, shell_tools = ("read", *EDITORS), ("bash", "shell")
    runs_unattended = reports_cost = True

    def home(self) -> Path:
        return folder_in("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"

    def settings(self, command: Command) -> list[Setting]:
        shim = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        plugin = shim.replace('["awareness"]', json.dumps(command("hook", self.name)))
        plugin = plugin.replace('["read"]', json.dumps([*self.file_tools, *self.shell_tools]))
        file = self.home() / "opencode.jsonc"
        file = file if file.exists() else file.with_suffix(".json")
        return [
            File(self.home() / "plugins" / f"{SERVER_NAME}.js", plugin),
            Server(file, "mcp", {"type": "local", "command": command("mcp")}),
        ]

    def typed(self, prompt: str) -> str:
        text = without_blocks(prompt).strip()
        # `opencode run` quotes its argument, and puts standard input after it.
        if quoted := re.match(r'"((?:\\"|[^"])*+)"(?=\n|\Z)', text):
            return (quoted[1].replace('\\"', '"') + text[quoted.end() :]).strip()
        return text

    def transcripts(self) -> Iterable[Path]:
        folder = folder_in("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"
        if named := os.environ.get("OPENCODE_DB"):
            return filter(Path.is_file, [folder / named])
        return folder.glob("opencode*.db")

    def transcript_of(self, event: Event) -> Path | None:
        from awareness.client.hosts.opencode_database import has_session

        return next((x for x in self.transcripts() if has_session(x, event.session)), None)


HOST = OpenCode()
