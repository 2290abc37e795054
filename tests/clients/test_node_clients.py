"""The vendor's setup tool and OpenCode, each in a scratch home and pointed at loopback."""

import json
import re
import subprocess
from pathlib import Path

from tests.support.browser import approve_device
from tests.support.programs import need
from tests.support.server import Account


def test_the_setup_tool_signs_in_and_configures_the_chosen_memory(server, node_modules, scratch):
    account = server.new_account()
    chosen = account.new_memory("Chosen")
    account.new_memory("Newer")
    scratch["env"]["AWARENESS_HEADLESS"] = "1"
    command = [
        *(need("node"), node_modules / "@awareness.market/setup/src/cli.mjs"),
        *("--cloud", "--api-base", f"{server.url}/api/v1", "--ide", "claude-code"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **scratch) as setup:
        try:
            codes = (re.search(r"\b[A-Z]{4}-[A-Z]{4}\b", line) for line in setup.stdout)
            link = f"{server.url}/cli-auth?code={next(filter(None, codes))[0]}"
            approve_device(server, account.login_url, link, "Chosen")
            setup.communicate(timeout=60)
        finally:
            setup.kill()
    assert setup.returncode == 0

    entry = json.loads((scratch["cwd"] / ".mcp.json").read_text())["mcpServers"]["awareness-memory"]
    assert entry["url"] == f"{server.url}/mcp"
    assert entry["headers"]["X-Awareness-Memory-Id"] == chosen.memory_id
    key = entry["headers"]["Authorization"].removeprefix("Bearer ")
    assert Account(server.url, key, chosen.memory_id).record("x")["written"] == 1


def test_opencode_connects_with_the_printed_settings(server, node_modules, scratch):
    settings = json.loads(server.printed(r"^OpenCode: [^\n]*\n(.*?^})"))
    (scratch["cwd"] / "opencode.json").write_text(json.dumps({**settings, "share": "disabled"}))
    # It would otherwise fetch its plugin package in the background.
    config = Path(scratch["env"]["HOME"], ".config/opencode")
    (config / "node_modules/@opencode-ai/plugin").mkdir(parents=True)
    wanted = {"dependencies": {"@opencode-ai/plugin": "*"}}
    (config / "package.json").write_text(json.dumps(wanted))
    (config / "package-lock.json").write_text(json.dumps({"packages": {"": wanted}}))
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    scratch["env"] |= {"OPENCODE_PURE": "1", **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}

    # The last by name is the baseline build, where there is one, which runs on any processor.
    opencode = max(node_modules.glob("opencode-*/bin/opencode"))
    listing = subprocess.run([opencode, "mcp", "list"], capture_output=True, timeout=120, **scratch)
    assert re.search(r"awareness-memory \S*connected", listing.stdout + listing.stderr)
