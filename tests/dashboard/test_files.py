import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from awareness.workflows.redacting.sweep import Findings, redact_memory
from memories.models import KnownPath, Memory
from tests.support.api import CARDS, migrate
from tests.support.isolation_cases import CITED

RETRY = "src/pay/retry.py"


def page(agent, **query):
    response = agent.browser().get(f"/memories/{agent.memory_id}/files", query)
    assert response.status_code == 200
    return html.unescape(response.text).partition("<main")[2]


def listed(agent, **query):
    shown = page(agent, **query).rpartition("All files")[2]
    return ["".join(x) for x in re.findall(r'<span class="quiet">(.*?)</span>(.*?)</a>', shown)]


def commit(agent, message, day, files, **renamed):
    at = datetime(2026, 3, day, tzinfo=UTC).isoformat()
    about = {"event_type": "commit", "source": "git", "commit": f"{day:040x}", "actor": "Ada"}
    agent.record(message, **about, timestamp=at, files=files, metadata=renamed)


def test_paths_are_listed_searched_and_paged(agent, outsider):
    assert "No files are known yet" in page(agent)
    outsider.record("Theirs", files=["src/theirs.py"])
    agent.new_memory().record("Another", files=["src/other.py"])
    many = [f"lib/m{n:02}.py" for n in range(60)]
    agent.record("Many", files=many)
    agent.record("Two", files=[RETRY, "src/payroll/Übung_1%.py"])
    agent.card("Cited", citations=[CITED | {"path": RETRY}])
    assert listed(agent) == many[:50]
    assert RETRY in page(agent).partition("Changed lately")[2].partition("All files")[0]
    assert listed(agent, offset=50) == [*many[50:], RETRY, "src/payroll/Übung_1%.py"]
    assert listed(agent, q="RETRY src") == listed(agent, path="./src/pay/") == [RETRY]
    assert listed(agent, q="übung") == listed(agent, q="%") == ["src/payroll/Übung_1%.py"]
    assert listed(agent, path="lib", q="59") == ["lib/m59.py"]
    assert "No path has “zebra”" in page(agent, q="zebra")


def test_a_path_goes_when_the_last_thing_that_names_it_does(agent):
    first, second = (agent.record(f"Edit {n}", files=["a.py", f"{n}.py"])["id"] for n in (1, 2))
    card = agent.card("Cited", files=["b.py"])["id"]
    agent.ok("DELETE", f"content/{first}")
    agent.ok("PATCH", f"{CARDS}/{card}", {"files": ["c.py"]})
    assert listed(agent) == ["2.py", "a.py", "c.py"]
    agent.ok("DELETE", f"content/{second}")
    agent.ok("DELETE", f"{CARDS}/{card}")
    assert not KnownPath.across_tenants.exists()


def test_a_path_is_redacted_with_its_event(agent):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    Memory.across_tenants.update(redact_secrets=False)
    agent.record("Edit", files=[f"keys/{secret}"])
    assert listed(agent) == [f"keys/{secret}"]
    Memory.across_tenants.update(redact_secrets=True)
    list(redact_memory(Memory.across_tenants.get(), Findings(), dry_run=False))
    (path,) = listed(agent)
    assert secret not in path


@pytest.mark.slow
def test_an_upgrade_lists_the_paths_that_were_there(agent):
    agent.record_all(["One", "Two"], files=[RETRY])
    migrate(("memories", "0012_editors_and_lists"))
    migrate()
    assert [*KnownPath.across_tenants.values_list("path", flat=True)] == [RETRY]


def test_a_story_has_its_cards_conversations_commits_and_tasks(agent):
    commit(agent, "Begin to retry", 1, ["retry.py"])
    commit(agent, "Move it", 2, ["retry.py", RETRY], renamed={RETRY: "retry.py"})
    commit(agent, "Another file of the old name", 3, ["retry.py"])
    agent.record("Why six tries?", actor="user", session_id="s")
    turn = {"actor": "assistant", "session_id": "s", "source": "codex", "branch": "fix/tries"}
    answer = agent.record("Made it <b>five</b>.", **turn, files=[RETRY])["id"]
    cited = CITED | {"path": RETRY}
    card = agent.card("Never raise the limit.", category="pitfall", citations=[cited])["id"]
    finding = {"card_id": card, "fingerprint": cited["fingerprint"]}
    agent.ok("POST", "citations", {"findings": [finding | {"found": cited | {"state": "gone"}}]})
    task = agent.post_task("Add jitter")
    agent.move(task, "done", claim_token=agent.claim(task, "w"), run={"files": [RETRY]})

    for typed in (RETRY, f"{RETRY}:42", "src\\pay\\retry.py"):
        cards, changes = page(agent, path=typed).split("What changed it")
        assert all(
            x in cards for x in (f"cards/{card}", "Cites lines 1–2", "Gone since", "was once")
        )
        kinds = re.findall(r'<span class="badge">(\w+)', changes)
        assert kinds == ["Task", "Conversation", "Commit", "Commit"]
        told = (
            f"tasks/{task}",
            f"events/{answer}",
            "Why six tries?",
            "fix/tries",
            "Begin to retry",
        )
        assert all(each in changes for each in told)
        assert "Another file" not in changes
    assert len(agent.ok("POST", "why", {"path": RETRY})["story"]) == 5


def test_a_folder_that_a_card_names_has_a_story_and_its_files(agent):
    agent.record("Edit", files=[RETRY])
    agent.card("All of it is legacy.", files=["src/pay"])
    assert all(x in page(agent, path="src/pay") for x in ("is legacy", "?path=src/pay/"))
    assert listed(agent, path="src/pay/") == listed(agent, path="src/pay", q="re") == [RETRY]


def test_a_file_that_only_a_task_under_review_has_changed_has_a_story(agent):
    task = agent.post_task("Add jitter", review=True)
    agent.move(task, "done", claim_token=agent.claim(task, "w"), run={"files": [RETRY]})
    assert "Add jitter" in page(agent, path=RETRY)


def test_a_task_of_many_runs_is_told_once_and_hides_no_other(agent):
    first, second = agent.post_task("First"), agent.post_task("Second")
    agent.move(first, "done", claim_token=agent.claim(first, "w"), run={"files": [RETRY]})
    for status in ("open", "open", "done"):
        agent.move(second, status, claim_token=agent.claim(second, "w"), run={"files": [RETRY]})
    told = agent.ok("POST", "why", {"path": RETRY, "limit": 2})["story"]
    assert [each["title"] for each in told] == ["Second", "First"]


def test_a_long_story_pages_on(agent):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    edits = [{"content": f"Edit {n}", "timestamp": str(start + timedelta(n))} for n in range(45)]
    agent.record_all(edits, files=[RETRY])
    pages = [page(agent, path=RETRY, offset=offset) for offset in (0, 20, 40)]
    assert re.findall(r">Edit (\d+)<", "".join(pages)) == [str(n) for n in range(44, -1, -1)]
    assert ['rel="next"' in each for each in pages] == [True, True, False]


@pytest.mark.parametrize("typed", ["retry.py", "/home/ada/shop/src/pay/retry.py", "../retry.py:3"])
def test_an_unknown_path_offers_the_files_of_its_name(agent, typed):
    agent.record("Edit", files=[RETRY, "b.py"])
    assert "Nothing is known of" in page(agent, path=typed)
    assert listed(agent, path=typed) == [RETRY]


def test_odd_parameters_break_nothing(agent):
    agent.record("Edit", files=[RETRY])
    for value in ("\0", "/", ".", "a\nb", "x" * 2000, "\\", ":1", "-1", "9" * 30):
        for name in ("path", "q", "offset", "cards"):
            address = f"/memories/{agent.memory_id}/files"
            for query in ({name: value}, {"path": RETRY, name: value}):
                assert agent.browser().get(address, query).status_code in (200, 400)
