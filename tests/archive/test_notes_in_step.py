"""Importing notes again, after files have changed, moved and gone."""

import os
import shutil

import pytest

from awareness.runtime.errors import CommandError
from tests.support.api import CARDS, whole_database
from tests.support.folders import BACKUPS, DEPLOYS, RETRIES, cards_of, ids_of, outcomes, write
from tests.support.repositories import Repository

FILES = {"deploys.md": DEPLOYS, "ops/backups.md": BACKUPS, "ops/retries.md": RETRIES}
EDITED = f"{DEPLOYS} Never on a Friday."


@pytest.fixture
def vault(tmp_path, bring):
    bring(folder := write(tmp_path / "vault", FILES))
    return folder


@pytest.fixture
def project(repository, bring, monkeypatch):
    monkeypatch.chdir(repository.folder)
    repository.commit({f"docs/{name}": text for name, text in FILES.items()})
    bring(repository.folder / "docs")
    return repository


@pytest.fixture
def on_another_machine(monkeypatch, tmp_path):
    def move(name="other"):
        monkeypatch.setenv("AWARENESS_DATA_DIR", str(tmp_path / f".{name}"))

    return move


def worktree_of(repository, *start):
    folder = repository.folder.with_name("tree")
    repository.git("worktree", "add", "-q", "-b", "work", str(folder), *start)
    return Repository(folder, repository.home)


@pytest.mark.parametrize("text", [DEPLOYS, EDITED])
def test_a_renamed_file_keeps_its_card(agent, bring, vault, text):
    before = ids_of(agent)[DEPLOYS]
    (vault / "deploys.md").unlink()
    assert outcomes(bring(write(vault, {"ops/Shipping.md": text}))) == {"updated": 1, "known": 2}
    card = cards_of(agent)[text]
    assert (card["id"], card["title"]) == (before, "Shipping")
    assert card["key"] == "notes/vault/ops/shipping"
    assert outcomes(bring(write(vault, {"deploys.md": "New."}))) == {"added": 1, "known": 3}


def test_a_renamed_folder_keeps_its_cards(agent, bring, vault):
    before, moved = ids_of(agent), vault.rename(vault.with_name("wiki"))
    (moved / "ops/retries.md").unlink()
    report = bring(write(moved, {"deploys.md": "All new."}))
    assert outcomes(report) == {"updated": 2, "retired": 1}
    assert ids_of(agent) == {"All new.": before[DEPLOYS], BACKUPS: before[BACKUPS]}


def test_notes_of_one_template_are_not_taken_for_each_other(agent, bring, tmp_path):
    form = "## What was the context of this decision\n\n{}\n\n## What are the consequences for us"
    bring(write(tmp_path, {f"{x}.md": form.format(x) for x in ("Redis", "Kafka", "Nginx")}))
    (tmp_path / "Redis.md").unlink()
    report = bring(write(tmp_path, {"Caddy.md": form.format("Caddy")}))
    assert outcomes(report) == {"added": 1, "retired": 1, "known": 2}


@pytest.mark.parametrize("name", ["deploys.md", "again.md"])
def test_a_deleted_files_card_is_retired_until_it_returns(agent, bring, vault, name):
    before = ids_of(agent)
    (vault / "deploys.md").unlink()
    assert (outcomes(bring(vault, dry_run=True))["retired"], ids_of(agent)) == (1, before)
    assert outcomes(bring(vault)) == {"retired": 1, "known": 2}
    assert DEPLOYS not in agent.recalled("When do deploys go out?")
    assert outcomes(bring(vault)) == {"known": 2}
    assert outcomes(bring(write(vault, {name: DEPLOYS}))) == {"updated": 1, "known": 2}
    assert ids_of(agent) == before


def test_an_emptied_folder_retires_its_cards(agent, bring, vault):
    shutil.rmtree(vault)
    vault.mkdir()
    assert (outcomes(bring(vault)), ids_of(agent)) == ({"retired": 3}, {})
    with pytest.raises(CommandError, match="holds no"):
        bring(vault)


def test_what_was_retired_or_restored_here_stays_so(agent, bring, vault):
    before = ids_of(agent)
    agent.ok("PATCH", f"{CARDS}/{before[BACKUPS]}/supersede", {})
    (vault / "deploys.md").unlink()
    (vault / "ops/backups.md").unlink()
    bring(vault)
    agent.ok("POST", f"{CARDS}/{before[DEPLOYS]}/restore")
    bring(write(vault, {"ops/backups.md": BACKUPS}))
    assert ids_of(agent).keys() == {DEPLOYS, RETRIES}


def test_a_part_of_a_folder_doubles_and_retires_nothing(agent, bring, vault):
    before = ids_of(agent)
    for part, count in ((vault / "ops", 2), (vault / "ops/backups.md", 1), (vault.parent, 3)):
        assert outcomes(bring(part)) == {"known": count}
    (vault / "ops/backups.md").rename(vault / "backups.md")
    assert outcomes(bring(vault / "ops")) == {"updated": 1, "known": 1}
    assert ids_of(agent) == before


def test_what_cannot_be_read_is_not_deleted(agent, bring, vault, monkeypatch):
    before, scandir = ids_of(agent), os.scandir

    # Root may read any folder, so permissions alone would not do.
    def refusing(path):
        if str(path).endswith("/ops"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = bring(write(vault, {"deploys.md": b"\xe9\0"}), status=1)
    monkeypatch.undo()
    assert [x["cause"][:10] for x in report["problems"]] == ["Permission", "not text i"]
    assert ids_of(agent) == before


@pytest.mark.parametrize("second", [DEPLOYS, BACKUPS])
@pytest.mark.parametrize(
    "names",
    [
        ("shop/memory/MEMORY.md", "blog/memory/MEMORY.md"),
        ("a/x.md", "a/x.markdown"),
        ("a/Straße.md", "a/Strasse.md"),
    ],
)
def test_two_files_never_share_a_card(agent, bring, tmp_path, names, second):
    for name, text in zip(names, (DEPLOYS, second), strict=True):
        bring((write(tmp_path, {name: text}) / name).parent)
    assert outcomes(bring(tmp_path)) == {"known": 2}
    assert sorted(agent.cards()) == sorted([DEPLOYS, second])


def test_an_id_follows_a_note_and_is_not_shared(agent, bring, tmp_path):
    note = "---\nnote_id: 7\n---\n{}"
    bring(write(tmp_path, {"a.md": note.format(DEPLOYS)}))
    before = ids_of(agent)[DEPLOYS]
    (tmp_path / "a.md").unlink()
    bring(write(tmp_path, {"b.md": note.format(BACKUPS)}))
    bring(write(tmp_path, {"a copy.md": note.format(RETRIES)}))
    assert (ids_of(agent)[BACKUPS], len(ids_of(agent))) == (before, 2)


def test_a_change_of_the_file_spares_other_edits_and_can_be_taken_back(agent, bring, vault):
    card = f"{CARDS}/{ids_of(agent)[DEPLOYS]}"
    agent.ok("PATCH", card, {"summary": "By hand.", "pinned": True})
    bring(write(vault, {"deploys.md": f"---\ntags: ci\n---\n{DEPLOYS}"}))
    assert [agent.ok("GET", card)[x] for x in ("summary", "tags", "pinned")] == [
        *("By hand.", ["ci"], True)
    ]
    for text in (EDITED, DEPLOYS):
        bring(write(vault, {"deploys.md": f"---\ndate: 2020-01-01\n---\n{text}"}))
        assert agent.ok("GET", card)["summary"] == text


def test_a_file_that_is_older_than_an_edit_here_goes_into_the_history(agent, bring, vault):
    card = f"{CARDS}/{ids_of(agent)[DEPLOYS]}"
    write(vault, {"deploys.md": EDITED})
    agent.ok("PATCH", card, {"summary": "By hand."})
    bring(vault)
    versions = agent.ok("GET", f"{card}/history")["versions"]
    assert [each["summary"] for each in versions] == ["By hand.", EDITED, DEPLOYS]


def test_a_deleted_card_stays_deleted_whatever_becomes_of_its_file(agent, bring, vault):
    agent.ok("DELETE", f"{CARDS}/{ids_of(agent)[DEPLOYS]}")
    assert outcomes(bring(write(vault, {"deploys.md": EDITED})))["deleted"] == 1
    (vault / "deploys.md").rename(vault / "shipping.md")
    moved = vault.rename(vault.with_name("wiki"))
    assert outcomes(bring(moved))["deleted"] == 1
    (moved / "ops/backups.md").unlink()
    report = bring(write(moved, {"shipping.md": f"{BACKUPS} Tuesdays."}))
    assert outcomes(report) == {"deleted": 1, "retired": 1, "known": 1}
    assert "Tuesdays" not in whole_database()


def test_another_machines_copy_is_matched_and_its_other_folders_are_not(
    agent, bring, vault, tmp_path, on_another_machine
):
    on_another_machine()
    copy = write(tmp_path / "synced", {"deploys.md": EDITED, "ops/backups.md": BACKUPS})
    assert outcomes(bring(copy)) == {"updated": 1, "known": 1}
    on_another_machine("third")
    shutil.rmtree(vault)
    assert outcomes(bring(write(vault, {"deploys.md": "Mine."}))) == {"added": 1}


def test_an_export_takes_the_files_along(agent, bring, vault, tmp_path):
    archive, other = tmp_path / "a.zip", agent.new_memory()
    archive.write_bytes(b"".join(agent.send("POST", "export").streaming_content))
    bring(archive, into=other)
    (vault / "deploys.md").unlink()
    assert outcomes(bring(vault, into=other)) == {"retired": 1, "known": 2}


def test_a_projects_notes_carry_their_paths(agent, bring, project, tmp_path):
    project.git("mv", "docs/deploys.md", "docs/shipping.md")
    bring(project.folder)
    bring(write(tmp_path / "elsewhere", {"a.md": "Not ours."}))
    cards = cards_of(agent)
    assert (cards[DEPLOYS]["files"], cards["Not ours."].get("files")) == (
        ["docs/shipping.md"],
        None,
    )


@pytest.mark.parametrize("kind", ["worktree", "clone", "shallow clone"])
def test_another_checkout_shares_the_cards(agent, bring, project, on_another_machine, kind):
    if kind == "worktree":
        other = worktree_of(project)
    else:
        other = project.clone("other", *(["--depth=1", "--no-local"] if kind != "clone" else []))
        on_another_machine()
    assert outcomes(bring(other.folder)) == {"known": 3}
    other.commit({"docs/deploys.md": "All new.", "docs/more.md": "More."})
    assert outcomes(bring(other.folder / "docs")) == {"added": 1, "updated": 1, "known": 2}
    assert outcomes(bring(project.folder)) == {"known": 3}
    assert ids_of(agent).keys() == {"All new.", "More.", BACKUPS, RETRIES}


@pytest.mark.parametrize("was_imported", [False, True])
def test_an_old_clone_undoes_nothing(agent, bring, project, was_imported):
    project.commit({"docs/deploys.md": "In between."})
    old = project.clone("old")
    if was_imported:
        bring(old.folder)
    project.git("rm", "-q", "docs/ops/retries.md")
    project.git("mv", "docs/ops/backups.md", "docs/dumps.md")
    project.commit({"docs/deploys.md": EDITED, "docs/more.md": "More."})
    bring(project.folder)
    before = cards_of(agent)
    assert before.keys() == {EDITED, BACKUPS, "More."}
    assert (outcomes(bring(old.folder)), cards_of(agent)) == ({"known": 3}, before)


def test_a_deletion_on_a_branch_counts_once_it_is_merged(agent, bring, project):
    tree = worktree_of(project)
    bring(tree.folder)
    tree.git("rm", "-q", "docs/deploys.md")
    tree.git("commit", "-qm", "Tidy")
    assert outcomes(bring(tree.folder)) == {"known": 2}
    project.git("merge", "-q", "work")
    assert outcomes(bring(project.clone("new").folder)) == {"retired": 1, "known": 2}
    tree.git("revert", "--no-edit", "HEAD")
    assert outcomes(bring(tree.folder)) == {"updated": 1, "known": 2}


def test_another_branch_and_a_sparse_checkout_have_deleted_nothing(agent, bring, project):
    project.git("switch", "-qc", "work")
    project.commit({"docs/more.md": "More."})
    bring(project.folder)
    project.git("switch", "-q", "main")
    project.git("sparse-checkout", "set", "--no-cone", "/docs/ops")
    assert outcomes(bring(project.folder)) == {"known": 2}


def test_two_repositories_of_one_name_keep_their_own(agent, bring, project, tmp_path):
    other = Repository.made_in(tmp_path / "other", {"docs/deploys.md": DEPLOYS})
    assert outcomes(bring(other.folder)) == {"added": 1}


def test_a_folder_that_becomes_a_repository_and_moves(agent, bring, vault, repository):
    made = Repository(vault, repository.home)
    made.git("init", "-q")
    made.commit(FILES)
    assert outcomes(bring(vault)) == {"known": 3}
    made.git("commit", "--amend", "-qm", "Start")
    assert outcomes(bring(write(vault, {"deploys.md": "New."}))) == {"updated": 1, "known": 2}
    assert outcomes(bring(vault.rename(vault.with_name("wiki")))) == {"known": 3}


def test_a_worktree_within_the_folder_doubles_nothing(agent, bring, project):
    project.git("worktree", "add", "-q", "-b", "work", "a-tree")
    assert (outcomes(bring(project.folder)), len(ids_of(agent))) == ({"known": 6}, 3)
