import base64

import httpx
import pytest

from tests.support.api import tool_call, tool_result
from tests.support.server import Server
from tests.support.template import migrated


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = tmp_path_factory.mktemp("projects") / "shop"
    (project / ".git").mkdir(parents=True)
    with migrated(Server(tmp_path_factory.mktemp("local"), "--local", cwd=project)) as server:
        yield server


@pytest.fixture
def keyless(local):
    with httpx.Client(base_url=local.url, trust_env=False) as client:
        yield client


def tool(client, name, headers=None, **arguments):
    return tool_result(
        client.post("/mcp", json=tool_call(name, **arguments), headers=headers).json()
    )


def test_it_serves_the_project_that_it_was_started_in_and_says_so(local, keyless):
    assert f"the project at {local.cwd}" in local.output
    assert keyless.get("/healthz").status_code == 200
    tool(keyless, "awareness_record", content="The shop uses pnpm.")
    recalled = tool(keyless, "awareness_recall", query="pnpm")
    assert recalled["results"][0]["content"] == "The shop uses pnpm."
    assert local.json("connect")["memory_id"] == recalled["memory_id"]
    assert keyless.get("/api/v1/memories/local").json()["name"] == "shop"


def test_a_header_names_another_project(keyless, tmp_path):
    other = tmp_path / "café"
    other.mkdir()
    plain = {"X-Awareness-Project-Dir": str(other).encode()}
    encoded = {"X-Awareness-Project-Dir-B64": base64.b64encode(str(other).encode())}
    tool(keyless, "awareness_record", plain, content="An axolotl lives here.")
    assert tool(keyless, "awareness_recall", encoded, query="axolotl")["results"]
    assert "axolotl" not in str(tool(keyless, "awareness_lookup"))
    response = keyless.post("/mcp", json={}, headers={"X-Awareness-Project-Dir": "relative"})
    assert response.status_code == 400


def test_keyless_callers_have_a_tokens_rights(keyless):
    event = tool(keyless, "awareness_record", content="Cannot be deleted.")["id"]
    assert keyless.delete(f"/api/v1/memories/local/content/{event}").status_code == 403
    assert keyless.post("/api/v1/apikeys").status_code == 403
    assert len(keyless.get("/api/v1/memories").json()) == 1
    assert keyless.get("/").headers["Location"].startswith("/accounts/login/")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://site.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(local, keyless, headers):
    call = tool_call("awareness_lookup")
    assert keyless.post("/mcp", json=call, headers={"Origin": local.url}).status_code == 200
    assert keyless.post("/mcp", json=call, headers=headers).status_code == 403


def test_it_refuses_any_bind_but_loopback(tmp_path):
    done = Server(tmp_path).run("up", "--local", "--host", "0.0.0.0", check=False)
    assert (done.returncode, "loopback only" in done.stderr) == (1, True)


def test_without_the_flag_a_key_is_needed(server):
    response = httpx.post(f"{server.url}/mcp", json=tool_call("awareness_lookup"), trust_env=False)
    assert response.status_code == 401
