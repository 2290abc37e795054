"""The official MCP conformance suite. Only what the manual lists as not applying may fail."""

import json
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest

from tests.support.programs import from_conda_forge, npm_installed

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs/reference/mcp.md").read_text()
_ROWS = re.findall(r"(?m)^\| (.*?) \|", MANUAL.partition("### What does not apply")[2])
# Each is a pattern for scenarios, or for single checks.
NOT_APPLYING = re.findall(r"`(.*?)`", " ".join(_ROWS))
_IN_BOTH = {"tools-list", "dns-rebinding-protection"}
MUST_PASS = {
    "2025-11-25": {*_IN_BOTH, "server-initialize", "ping"},
    "2026-07-28": {*_IN_BOTH, "server-stateless", "http-header-validation", "caching"},
}


def is_excused(scenario, check, route):
    # Even a refusal must have the form that the specification gives it.
    if check.startswith("wire-schema"):
        return False
    about_prompts = ["*prompts-list*"] if route == "mcp/lean" else []
    return any(fnmatch(x, y) for x in (scenario, check) for y in NOT_APPLYING + about_prompts)


@pytest.mark.parametrize("route", ["mcp", "mcp/lean"])
@pytest.mark.parametrize("revision", MUST_PASS)
def test_all_that_applies_passes(account, tmp_path, revision, route):
    # The suite needs Node 22, and cannot send a key.
    node = from_conda_forge("nodejs=22.22.3") / "node"
    url = f"{account.url}/k/{account.token()}/localhost/{route}"
    options = ["--url", url, "--requirements", revision, "--output-dir", tmp_path]
    command = [node, npm_installed(HERE) / ".bin/conformance", "server", *options]
    done = subprocess.run(
        command, env={"HOME": str(tmp_path)}, cwd=tmp_path, capture_output=True, timeout=600
    )
    checks = [
        (re.fullmatch(r"server-(.*)-\d{4}-.*Z", file.parent.name)[1], check)
        for file in tmp_path.glob("*/checks.json")
        for check in json.loads(file.read_text())
    ]
    applying = [(name, x) for name, x in checks if not is_excused(name, x["id"], route)]
    assert [(name, x) for name, x in applying if x["status"] in ("FAILURE", "WARNING")] == []
    passed = {name for name, x in applying if x["status"] == "SUCCESS" and "wire" not in x["id"]}
    assert passed >= MUST_PASS[revision], done.stderr
