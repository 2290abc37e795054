import subprocess

import httpx
import pytest

from tests.support.programs import need
from tests.support.server import Account, Server, eventually, free_port


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(
        [need("git"), *identity, *arguments], cwd=folder, check=True, capture_output=True
    )


def repository(folder):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    return folder


def test_a_repository_its_worktree_and_its_subfolder_share_a_memory(server, tmp_path):
    shop, namesake = repository(tmp_path / "a" / "shop"), repository(tmp_path / "b" / "shop")
    git(shop, "worktree", "add", tmp_path / "feature")
    folders = [shop, tmp_path / "feature", shop / "src", namesake]
    ids = [server.json("connect", cwd=folder)["memory_id"] for folder in folders]
    assert ids[0] == ids[1] == ids[2] != ids[3]

    server.run("record", "The shop uses pnpm.", cwd=shop)
    assert "The shop uses pnpm." in server.run("recall", "pnpm", cwd=tmp_path / "feature").stdout
    assert server.run("recall", "pnpm", cwd=namesake).stdout == "Nothing found.\n"


def test_forget_lists_what_remains_and_its_dry_run_the_same(server, tmp_path):
    connected = server.json("connect", cwd=tmp_path)
    project = Account(server.url, connected["api_key"], connected["memory_id"])
    for session in ("gone", "stays"):
        said = {"content": "Hello.", "session_id": session, "insights": ["We use pnpm."]}
        reply = project.call("POST", f"/memories/{connected['memory_id']}/content", said)
    rehearsed, done = (
        server.run("forget", "--session", "gone", *more, cwd=tmp_path).stdout.splitlines()
        for more in (["--dry-run"], [])
    )
    left = ["Remaining: 1", f"  card {reply['card_ids'][0]}  Another source said the same."]
    assert (rehearsed, done) == (["A dry run, which would delete 1.", *left], ["Deleted 1.", *left])


def test_a_projects_key_opens_only_its_memory_and_is_renewed_when_revoked(server, tmp_path):
    first = server.json("connect", cwd=tmp_path)
    project = Account(server.url, first["api_key"], first["memory_id"])
    assert [memory["id"] for memory in project.call("GET", "/memories")] == [first["memory_id"]]
    assert first["local_url"] in server.run("connect", cwd=tmp_path).stdout

    for key in project.call("GET", "/apikeys"):
        server.first_account().call("DELETE", f"/apikeys/{key['id']}")
    second = server.json("connect", cwd=tmp_path)
    assert (second["memory_id"], second["api_key"] != first["api_key"]) == (
        first["memory_id"],
        True,
    )


def test_record_recall_and_status_use_the_clients_variables(server, account):
    variables = {
        "AWARENESS_BASE_URL": f"{server.url}/api/v1",
        "AWARENESS_API_KEY": account.key,
        "AWARENESS_MEMORY_ID": account.memory_id,
    }
    recorded = server.run(
        "record", "--tag", "ops", stdin="Piped \x1b[2J token=abc123xyz\n", **variables
    )
    assert "Redacted: 1 credential" in recorded.stdout
    assert account.recall("piped")[0]["tags"] == ["ops"]
    assert "  Piped [2J token=[REDACTED]\n" in server.run("recall", "piped", **variables).stdout
    assert (
        f"({account.memory_id})\nIndex     1 passages" in server.run("status", **variables).stdout
    )


def test_a_card_that_is_recorded_again_under_its_key_keeps_its_category(server, tmp_path):
    connected = server.json("connect", cwd=tmp_path)
    project = Account(server.url, connected["api_key"], connected["memory_id"])
    cards = f"/memories/{project.memory_id}/insights/knowledge-cards"
    (tmp_path / "jobs.py").write_text("QUEUE = 'redis'\n")

    def category_after(*arguments):
        recorded = server.json("record", "--key", "job queue", *arguments, cwd=tmp_path)
        return project.call("GET", f"{cards}/{recorded['id']}")["category"]

    end_users = {"summary": "Mine.", "key": "job queue", "category": "insight", "user_id": "ann"}
    project.call("POST", cards, end_users)
    assert category_after("Jobs have no queue yet.") == "key_point"
    assert category_after("--category", "pitfall", "Jobs go through Postgres.") == "pitfall"
    assert category_after("Jobs go through Redis.") == "pitfall"
    assert category_after("--cite", "jobs.py:1-1", "Jobs go through Valkey.") == "pitfall"


def test_record_names_the_card_that_a_new_one_seems_to_contradict(server, tmp_path):
    server.run("connect", cwd=tmp_path)
    old = server.json("record", "--category", "decision", "use npm", cwd=tmp_path)
    said = server.run("record", "--category", "decision", "use pnpm, not npm", cwd=tmp_path).stdout
    assert f"A possible contradiction: {old['id']}  use npm\n" in said


def test_record_names_the_decision_that_a_plain_note_seems_to_contradict(server, tmp_path):
    server.run("connect", cwd=tmp_path)
    decided = "We keep sessions in Redis, for its expiry."
    old = server.json("record", "--category", "decision", decided, cwd=tmp_path)
    eventually(lambda: not server.json("status", cwd=tmp_path)["memory"]["index"]["pending"])
    said = server.run("record", "We keep sessions in Postgres instead of Redis.", cwd=tmp_path)
    assert f"A possible contradiction: {old['id']}  {decided}\n" in said.stdout


def test_the_local_key_is_not_sent_to_another_server(server, tmp_path):
    other = Server(tmp_path)
    other.data.mkdir()
    (other.data / "server.json").write_text(
        (server.data / "server.json").read_text().replace(str(server.port), str(free_port()))
    )
    done = other.run("recall", "x", check=False, AWARENESS_BASE_URL=server.url)
    assert done.stderr.startswith("Send a key")


@pytest.mark.parametrize("command", [["recall", "x"], ["status"], ["connect"]], ids=str)
def test_with_no_server_a_command_says_so(tmp_path, command):
    done = Server(tmp_path).run(*command, check=False)
    assert (done.returncode, done.stderr[:19]) == (1, "No server is known.")


def test_a_workspace_is_made_beside_the_running_server(server):
    made = server.json("workspace", "create", "Acme", "--owner", "Lead@example.com")
    assert list(made) == ["workspace_id", "memory_id", "api_key", "login_url"]
    assert Account(server.url, made["api_key"], made["memory_id"]).record("x")["written"] == 1
    for link in (made["login_url"], server.run("login-link", "lead@example.com").stdout.strip()):
        page = httpx.get(link, follow_redirects=True, trust_env=False).text
        assert ("Acme" in page, made["memory_id"] in page) == (True, True)
    assert (
        "not an email" in server.run("workspace", "create", "x", "--owner", "x", check=False).stderr
    )


def test_reindex_works_beside_the_server(server, account):
    account.record("The otter sleeps.")
    assert "Reindexed 1 events" in server.run("reindex", "--memory", account.memory_id).stdout
    account.wait_for_vectors()
    assert account.recall("otter")
    refused = server.run("reindex", "--memory", "nonsense", check=False)
    assert (refused.returncode, refused.stderr) == (1, "No memory has the id 'nonsense'.\n")


def test_redact_works_beside_the_server(server, account):
    path = f"/memories/{account.memory_id}"
    account.call("PATCH", path, {"redact_secrets": False})
    event = account.record("The otter signs in with password=q7Zr2mXv9KpL today.")["id"]
    command = ("redact", "--memory", account.memory_id)
    assert "It is set to keep secrets" in server.run(*command).stdout
    account.call("PATCH", path, {"redact_secrets": True})

    foreseen = server.run(*command, "--dry-run").stdout
    assert f"{event}  content" in foreseen
    assert "Would redact 1 of 2 rows (1 credential)" in foreseen
    assert "q7Zr" not in foreseen
    assert server.json(*command)["secrets"] == {"credential": 1}
    account.wait_for_vectors()
    assert "password=[REDACTED] today" in str(account.recall("otter"))
