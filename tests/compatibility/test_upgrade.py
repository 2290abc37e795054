"""A release's data folder starts under this code, even if the upgrade was killed many times."""

import signal
import subprocess
import sys
from itertools import count

import pytest

from awareness.core.encryption import TOKEN_PREFIX
from awareness.runtime.embedded import backing_services
from awareness.runtime.folders import DataFolder
from awareness.runtime.private_files import write_private
from tests.compatibility import contents, rows
from tests.compatibility.dashboard import Visitor
from tests.compatibility.facts import EVERY_TABLE, FOLDER, events_digest, facts_of, found_by, lost
from tests.support.databases import query
from tests.support.server import Account, Server
from tests.support.totp import code_for

pytestmark = pytest.mark.slow

FACTS = facts_of(EVERY_TABLE)


def killed_after(commits, server, *command):
    """Returns False if the command finished first."""
    dying = [sys.executable, "-m", "tests.compatibility.dying", str(commits), *command]
    # Not a pipe, which the servers that it leaves behind would hold open.
    with (server.folder / "killed.txt").open("w+") as output:
        done = subprocess.run(
            dying, env=server.env, cwd=FOLDER.parents[1], stdout=output, stderr=output, timeout=600
        )
        output.seek(0)
        assert done.returncode in (0, -signal.SIGKILL), output.read()
    return done.returncode != 0


def upgrade_with_kills(server, data):
    with backing_services(data):
        # One of the release's own is left to do too, so that there is always a migration to kill.
        query(data.database_url, "DROP FUNCTION billing_standing")
        query(data.database_url, "DELETE FROM django_migrations WHERE name = '0003_standing'")
        before = rows.Rows(data.database_url)
    try:
        assert killed_after(1, server, "up", "--port", "0")
        # Each run gets further, so that a step which starts again from its top ends too.
        for commits in count(1):
            if not killed_after(commits, server, "migrate"):
                break
    finally:
        # This also stops the servers of a command that was killed.
        with backing_services(data):
            missing = before.lost_from(data.database_url)
    assert missing == {}


@pytest.fixture(scope="module", params=["at once", "with kills"])
def upgraded(request, tmp_path_factory, services):
    server = Server(tmp_path_factory.mktemp("upgraded"), AWARENESS_BILLING="true")
    data = DataFolder(server.data)
    with backing_services(data):
        for name, text in rows.load(EVERY_TABLE, data.database_url).items():
            write_private(data.path / name, text)
    if request.param == "with kills":
        upgrade_with_kills(server, data)
    with server:
        yield server


def account_of(server, memory, key=None):
    facts = FACTS["memories"][memory]
    return Account(server.url, key or facts["api_key"], facts["memory_id"])


def test_all_content_is_there(upgraded):
    small = account_of(upgraded, "small")
    small.record(**FACTS["deleted"])
    assert lost(small, FACTS["in_both"] + FACTS["in_backup"]) == []
    for name, facts in FACTS["memories"].items():
        assert events_digest(account_of(upgraded, name)) == facts["content"]


def test_every_text_is_found_by_keyword_without_waiting_for_the_worker(upgraded):
    large = account_of(upgraded, "large")
    for chore in contents.CHORES:
        assert found_by(large, {"query": chore.split()[-1], "fusion": "keyword"})[0] == chore
    assert found_by(large, {"query": "walrus", "fusion": "keyword"}) == []


@pytest.mark.parametrize("name", FACTS["memories"])
def test_each_memory_settles_and_searches_find_what_they_found(upgraded, name):
    account = account_of(upgraded, name)
    contents.settle(account)
    for fact in FACTS["memories"][name]["searches"]:
        # Hits that were nearly tied may change places, but not the best.
        found = found_by(account, fact["search"] | {"limit": 20})
        assert found[0] == fact["hits"][0], fact["search"]
        assert set(fact["hits"]) <= set(found), fact["search"]


def test_the_large_memory_has_a_vector_index_that_finds_its_texts(upgraded):
    large = account_of(upgraded, "large")
    contents.settle(large)
    hnsw = "SELECT 1 FROM pg_index WHERE indisvalid AND pg_get_indexdef(indexrelid) ~ 'USING hnsw'"
    assert query(DataFolder(upgraded.data).database_url, hnsw)
    for chore in contents.CHORES[::20]:
        assert found_by(large, {"query": chore, "fusion": "vector"})[0] == chore


def test_each_key_has_the_rights_that_it_had(upgraded):
    def statuses(key, memory="small"):
        account = account_of(upgraded, memory, key)
        path = f"/memories/{account.memory_id}/content"
        written = account.http.post(path, json=FACTS["deleted"])
        return account.http.get(path).status_code, written.is_success

    keys = FACTS["keys"]
    assert statuses(keys["read"]) == (200, False)
    assert statuses(keys["one_memory"]) == (200, True)
    assert statuses(keys["one_memory"], "large") == (404, False)
    assert statuses(keys["revoked"]) == (401, False)
    assert statuses(FACTS["api_key"], "neighbour") == (404, False)
    with Visitor(upgraded) as client:
        route = f"/k/{keys['token']}/localhost/mcp"
        listed = client.post(route, json={"id": 1, "method": "tools/list"})
    assert listed.json()["result"]["tools"]
    # The command line's own key is in the data folder.
    assert (
        "cents" in upgraded.run("recall", "prices", AWARENESS_MEMORY_ID=FACTS["memory_id"]).stdout
    )


@pytest.mark.parametrize("factor", ["authenticator", "recovery code"])
def test_a_second_factor_is_asked_for_and_accepted(upgraded, factor):
    staff = FACTS["staff"]
    with Visitor(upgraded) as visitor:
        asking = visitor.sign_in(staff).url.path
        assert asking == "/accounts/2fa/authenticate/"
        assert visitor.submit(asking, code="00000000").url.path == asking
        code = (
            code_for(staff["totp_secret"]) if factor == "authenticator" else staff["recovery_code"]
        )
        assert "Harbour" in visitor.submit(asking, code=code).text
        assert visitor.get("/admin/").url.path == "/admin/"


def test_no_second_factor_is_left_unencrypted(upgraded):
    stored = "SELECT coalesce(data->>'secret', data->>'seed') FROM mfa_authenticator"
    values = query(DataFolder(upgraded.data).database_url, stored)
    assert [value[: len(TOKEN_PREFIX)] for (value,) in values] == [TOKEN_PREFIX] * 2


def test_the_owner_is_still_signed_in_and_on_the_plan_that_they_bought(upgraded):
    with Visitor(upgraded, cookies={"awareness_session": FACTS["session"]}) as owner:
        # The free plan has 3.
        assert "of 25 memories" in owner.get("/usage").text


def test_links_that_were_sent_still_work(upgraded):
    with Visitor(upgraded) as owner:
        assert "Harbour" in owner.get(FACTS["login_link"]).raise_for_status().text
    with Visitor(upgraded) as guest:
        guest.get(FACTS["invitation"]).raise_for_status()
        passwords = dict.fromkeys(("password1", "password2"), "a made-up phrase")
        guest.submit("/accounts/signup/", email="guest@example.com", **passwords)
        assert "Yard" in guest.get("/memories").text


def test_what_clients_had_begun_can_be_finished(upgraded):
    large, lease, retry = account_of(upgraded, "large"), FACTS["lease"], FACTS["retry"]
    assert large.call("POST", **retry["request"])["id"] == retry["id"]
    polled = large.http.post("/auth/device/poll", json={"device_code": FACTS["device"]})
    assert polled.json()["status"] == "pending"
    large.move(lease["task"], "done", claim_token=lease["claim_token"], agent_role="diver")
    assert large.claim(lease["waiting"])
    assert large.actions(lease["task"])[:2] == ["created", "claimed"]


def test_the_large_memory_takes_writes_and_deletions(upgraded):
    """It comes last, since it changes what the others read."""
    large = account_of(upgraded, "large")
    for sent, session in enumerate(("crew-0", "a new session"), 1):
        large.record(f"Zebra number {sent} came after the upgrade.", session_id=session)
        assert len(large.recall("zebra", fusion="keyword")) == sent
    doomed = [
        hit["id"] for query in ("zebra", "conger") for hit in large.recall(query, fusion="keyword")
    ]
    large.call("POST", f"/memories/{large.memory_id}/content/delete", {"ids": doomed})
    assert large.recall("zebra conger", fusion="keyword") == []
    assert account_of(upgraded, "neighbour").recall("conger", fusion="keyword")
