"""Cards that version 0.1.0 imported are matched with their files."""

from datetime import UTC, datetime

import pytest

from tests.support.api import CARDS
from tests.support.folders import BACKUPS, DEPLOYS, RETRIES, cards_of, ids_of, outcomes, write

FILES = {"Deploys.md": DEPLOYS, "Ops/backups.md": BACKUPS, "Ops/retries.md": RETRIES}


@pytest.fixture
def as_released(agent):
    """Send what its command sent for notes of one paragraph."""

    def send(folder):
        top = next((x for x in (folder, *folder.parents) if (x / ".git").exists()), folder)
        for path in sorted(folder.rglob("*.md")):
            key = f"notes/{path.relative_to(top.parent).with_suffix('')}".casefold()
            time = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
            text = path.read_text()
            record = {"key": key, "external_id": f"import:{key}", "effective_at": time}
            record |= {"summary": text, "title": text.partition("\n")[0], "category": "page"}
            agent.ok("POST", "import", {"type": "card", "records": [record]})
        return folder

    return send


@pytest.mark.parametrize("named", ["", "Ops", ".."])
def test_they_are_matched_whichever_folder_is_named(agent, bring, as_released, tmp_path, named):
    vault = as_released(write(tmp_path / "vault", FILES))
    before = ids_of(agent)
    bring(write(vault, {"Ops/backups.md": "All new."}) / named)
    before["All new."] = before.pop(BACKUPS)
    assert ids_of(agent) == before
    bring(vault)
    assert (ids_of(agent), outcomes(bring(vault))) == (before, {"known": 3})


def test_they_follow_renames_and_deletions(agent, bring, as_released, tmp_path):
    vault = as_released(write(tmp_path / "vault", FILES))
    before = ids_of(agent)
    (vault / "Deploys.md").unlink()
    (vault / "Ops/retries.md").unlink()
    bring(write(vault, {"Shipping.md": f"{DEPLOYS} Always."}))
    assert ids_of(agent) == {f"{DEPLOYS} Always.": before[DEPLOYS], BACKUPS: before[BACKUPS]}
    bring(write(vault, {"Ops/retries.md": RETRIES}))
    assert ids_of(agent)[RETRIES] == before[RETRIES]


def test_their_folder_may_have_been_renamed(agent, bring, as_released, tmp_path):
    vault = as_released(write(tmp_path / "vault", FILES))
    before = set(ids_of(agent).values())
    bring(write(vault.rename(tmp_path / "wiki"), {"Deploys.md": "All new."}))
    assert set(ids_of(agent).values()) == before


def test_edits_and_deletions_made_here_hold(agent, bring, as_released, tmp_path):
    vault = as_released(write(tmp_path / "vault", FILES))
    before = ids_of(agent)
    agent.ok("PATCH", f"{CARDS}/{before[DEPLOYS]}", {"summary": "By hand."})
    agent.ok("DELETE", f"{CARDS}/{before[BACKUPS]}")
    agent.ok("PATCH", f"{CARDS}/{before[RETRIES]}/supersede", {})
    assert outcomes(bring(vault / "Ops"))["deleted"] == outcomes(bring(vault))["deleted"] == 1
    assert ids_of(agent) == {"By hand.": before[DEPLOYS]}


def test_they_get_what_their_front_matter_says(agent, bring, as_released, tmp_path):
    text = "---\ntitle: Billing: retries\nstatus: deprecated\n---\nRetry hourly."
    bring(as_released(write(tmp_path / "vault", {"a.md": text})))
    ((summary, card),) = cards_of(agent, "all").items()
    assert (summary, card["title"], card["status"]) == (
        "Retry hourly.",
        "Billing: retries",
        "archived",
    )


@pytest.mark.parametrize("order", [("shop", "blog"), ("blog", "shop")])
def test_a_card_that_two_files_shared_is_parted(agent, bring, as_released, tmp_path, order):
    as_released(write(tmp_path / "shop/memory", {"MEMORY.md": DEPLOYS, "more.md": RETRIES}))
    as_released(write(tmp_path / "blog/memory", {"MEMORY.md": BACKUPS}))
    for name in order:
        assert "retired" not in outcomes(bring(tmp_path / name / "memory"))
    assert ids_of(agent).keys() == {DEPLOYS, BACKUPS, RETRIES}


def test_another_folder_of_the_same_name_takes_no_card(agent, bring, as_released, tmp_path):
    blog = write(tmp_path / "blog/memory", {"MEMORY.md": BACKUPS})
    as_released(write(tmp_path / "shop/memory", {"MEMORY.md": DEPLOYS, "more.md": RETRIES}))
    assert (outcomes(bring(blog)), len(ids_of(agent))) == ({"added": 1}, 3)


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_worktrees_doubles_are_retired(agent, bring, as_released, repository, is_removed):
    repository.commit(FILES)
    repository.git("worktree", "add", "-q", str(tree := repository.folder.with_name("tree")))
    as_released(tree)
    as_released(repository.folder)
    if is_removed:
        repository.git("worktree", "remove", str(tree))
    repository.git("rm", "-q", "Deploys.md")
    bring(repository.folder)
    assert sorted(agent.cards()) == sorted([BACKUPS, RETRIES])


def test_a_retired_double_does_not_return(agent, bring, as_released, repository):
    repository.commit(FILES)
    repository.git("worktree", "add", "-q", str(tree := repository.folder.with_name("tree")))
    as_released(tree)
    as_released(repository.folder)
    repository.git("mv", "Deploys.md", "Shipping.md")
    bring(write(repository.folder, {"Shipping.md": f"{DEPLOYS} Always."}))
    before = ids_of(agent)
    bring(tree)
    assert (len(before), ids_of(agent)) == (3, before)


def test_a_page_that_was_taken_for_macrodatas_is_matched(agent, bring, tmp_path):
    record = {"key": "people/ada", "external_id": "import:people/ada", "summary": "Counts."}
    agent.ok("POST", "import", {"type": "card", "records": [record]})
    before = ids_of(agent)["Counts."]
    bring(write(tmp_path, {"Entities/People/Ada.md": "Counts.", **FILES}))
    assert (ids_of(agent)["Counts."], len(ids_of(agent))) == (before, 4)
