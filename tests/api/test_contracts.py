"""The committed contracts are what the server serves, wherever it runs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import send
from tests.support.server import user_environment

ROOT = Path(__file__).parents[2]
TOOL_LISTS = {"/mcp": "mcp-tools.json", "/mcp/lean": "mcp-lean-tools.json"}
DRIFTED = "docs/{} is out of date. If the change is meant, run `make contracts` and commit it."


def assert_committed(name, found):
    # Apart from the assertion, or pytest would spend minutes on the difference.
    same = json.loads((ROOT / "docs" / name).read_bytes()) == found
    assert same, DRIFTED.format(name)


def test_the_openapi_document_has_not_drifted():
    assert_committed("openapi.json", send("GET", "/api/openapi.json").json())


@pytest.mark.parametrize(("route", "name"), TOOL_LISTS.items())
def test_the_tool_schemas_have_not_drifted(agent, route, name):
    listed = agent.ok("POST", route, {"id": 1, "method": "tools/list"})
    assert_committed(name, listed["result"]["tools"])


def test_other_settings_give_the_same_files(tmp_path):
    elsewhere = user_environment(
        DJANGO_SETTINGS_MODULE="awareness.settings",
        AWARENESS_DATA_DIR=tmp_path / "data",
        AWARENESS_PUBLIC_URL="https://memory.example.com",
        AWARENESS_BILLING="true",
        AWARENESS_OPEN_SIGNUP="true",
        AWARENESS_RATE_LIMIT=7,
        LC_ALL="C",
        TZ="Asia/Tokyo",
    )
    command = [sys.executable, "-m", "tests.support.contracts", tmp_path]
    subprocess.run(command, env=elsewhere, cwd=ROOT, check=True)
    for name in ("openapi.json", *TOOL_LISTS.values()):
        same = (tmp_path / name).read_bytes() == (ROOT / "docs" / name).read_bytes()
        assert same, DRIFTED.format(name)
