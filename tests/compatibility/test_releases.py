"""What each earlier release wrote must still be restored, migrated and imported."""

import httpx
import pytest

from tests.compatibility.facts import RELEASES, facts_of, holds, lost
from tests.support.server import Account, Server

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_a_fact_is_lost_with_any_part_of_it():
    assert RELEASES
    fact = {"cards": [{"title": "A"}, {"title": "A"}]}
    assert holds({"cards": [{"title": "A", "new": 1}, {"title": "A"}], "total": 2}, fact)
    for cards in ([{"title": "A"}], [{"title": "A"}] * 3, [{"title": "A"}, {}], None):
        assert not holds({"cards": cards}, fact)


@pytest.mark.slow
@each_release
def test_a_backup_is_restored_into_an_empty_folder_and_serves(release, tmp_path, services):
    facts, server = facts_of(release), Server(tmp_path)
    assert "Restored the backup of" in server.run("restore", release / "backup.zip").stdout
    with server, httpx.Client(base_url=server.url, trust_env=False) as browser:
        account = Account(server.url, facts["api_key"], facts["memory_id"])
        account.record(**facts["deleted"])
        assert lost(account, facts["in_both"] + facts["in_backup"]) == []

        account.wait_for_vectors()
        note, query = facts["by_meaning"]["content"], facts["by_meaning"]["query"]
        assert account.recall(query, fusion="vector")[0]["content"] == note
        assert note in server.run("recall", query, AWARENESS_MEMORY_ID=account.memory_id).stdout
        # Sequences and counters go on from where they were.
        account.record("A zebra came after the restore.")
        assert "zebra" in account.recall("zebra")[0]["content"]
        assert account.actions(account.post_task("After the restore")) == ["created"]

        token = browser.get("/accounts/login/").cookies["awareness_csrf"]
        form = {"login": facts["owner"]["email"], "password": facts["owner"]["password"]}
        browser.post("/accounts/login/", data={**form, "csrfmiddlewaretoken": token})
        assert "Harbour (demo)" in browser.get(f"/memories/{account.memory_id}").text


@pytest.mark.slow
@each_release
def test_an_export_is_imported(release, server, account):
    facts = facts_of(release)
    report = server.json("import", release / "export.zip", AWARENESS_MEMORY_ID=account.memory_id)
    assert (report["skipped"], report["problems"]) == (0, [])
    assert lost(account, facts["in_both"]) == []
    account.wait_for_vectors()
    found = account.recall(facts["by_meaning"]["query"], fusion="vector")
    assert found[0]["content"] == facts["by_meaning"]["content"]
