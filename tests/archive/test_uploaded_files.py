"""What becomes of files that are sent from a browser, alone and beside `awareness import`."""

import io
import json
import os
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from awareness.client.importers import uploaded
from awareness.client.importers.transcripts import Turn
from memories.models import Card
from tests.support.api import CARDS, Agent, whole_database
from tests.support.transcripts import at, claude, claude_call, codex, gemini, opencode, write_lines
from tests.support.uploads import as_chosen, upload

RETRIES = "# Retries\n\nA charge is tried five times, and waits twice as long after each try."
EDITED = RETRIES.replace("five", "three")
LEDGER = "# Ledger\n\nThe ledger service writes one row for each side of a transfer."
ROTA = "# Rota\n\nWho is on call changes on Wednesday mornings. See [[retries]]."
NOTES = {"docs/pay/retries.md": RETRIES, "docs/ledger.md": LEDGER, "docs/rota.md": ROTA}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "server" / "tmp").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def counts(report):
    outcomes = ("added", "updated", "retired", "known", "deleted")
    return {name: sum(report[name].values()) for name in outcomes if report[name]}


def exported(agent):
    return b"".join(agent.send("POST", "export").streaming_content)


def conversation(cwd="/src/shop", file="/src/shop/src/retry.py"):
    edit = claude_call(1, "Edit", file, cwd=cwd)
    asked, answer = claude(0, "user", "Fix it", cwd=cwd), claude(3, "assistant", "Done", cwd=cwd)
    return [asked, *edit, answer]


def as_lines(lines):
    return "".join(json.dumps(each) + "\n" for each in lines)


@pytest.fixture
def history(tmp_path):
    folder = tmp_path / "history"
    write_lines(folder / "a/s1.jsonl", conversation())
    write_lines(folder / "rollout-1.jsonl", codex([("user", "Why?"), ("assistant", "Because.")]))
    write_lines(folder / "p/chats/session-1.jsonl", gemini([("user", "How?"), ("gemini", "So.")]))
    opencode(folder / "opencode.db", 2, "o1", [("user", "When?"), ("assistant", "Soon.")])
    (folder / "a/broken.jsonl").write_bytes(b"\xff\xfd\x00")
    (folder / "rota.md").write_text(ROTA)
    return folder


def test_the_report_and_the_events_are_the_commands(agent, bring, history):
    other = agent.new_memory()
    by_command, in_browser = bring(history, into=other), upload(agent, as_chosen(history))
    for problem in by_command["problems"]:
        problem["where"] = os.path.relpath(problem["where"], history.parent)
    assert {name: in_browser[name] for name in by_command} == by_command
    assert (counts(in_browser), in_browser["skipped"]) == ({"added": 9}, 1)

    def stored(holder):
        events = holder.ok("GET", "content")
        return sorted((x["content"], x["created_at"], x.get("files")) for x in events)

    assert stored(agent) == stored(other)
    assert ["src/retry.py"] in [files for _, _, files in stored(agent)]


def test_neither_way_adds_to_what_the_other_brought(agent, bring, history):
    other = agent.new_memory()
    bring(history)
    upload(other, as_chosen(history))
    assert counts(upload(agent, as_chosen(history))) == {"known": 9}
    assert counts(upload(other, as_chosen(history))) == {"known": 9}
    assert counts(bring(history, into=other)) == {"known": 9}


def test_a_turn_keeps_the_files_that_were_named_with_its_repository(agent, bring, repository):
    within = repository.folder / "src"
    within.mkdir()
    transcript = write_lines(repository.home / "s.jsonl", conversation(within, within / "a.py"))
    bring(transcript)
    assert counts(upload(agent, {"s.jsonl": transcript.read_bytes()})) == {"known": 2}
    assert [x["files"] for x in agent.ok("GET", "content") if x.get("files")] == [["src/a.py"]]


@pytest.mark.parametrize("unpacked", [False, True])
def test_an_export_arrives_once_and_what_was_deleted_stays_out(agent, tmp_path, unpacked):
    agent.record_all(["one", "two"])
    agent.card("Use tabs.")
    agent.post_task("Ship")
    files = {"export.zip": exported(agent)}
    if unpacked:
        ZipFile(io.BytesIO(files["export.zip"])).extractall(tmp_path / "export")
        files = as_chosen(tmp_path / "export")
    copy = agent.new_memory()
    assert upload(copy, files, dry_run=True)["added"]["event"] == 2
    assert copy.contents() == []
    assert {"event": 2, "card": 1, "task": 1}.items() <= upload(copy, files)["added"].items()
    newest = copy.ok("GET", "content")[0]
    copy.ok("DELETE", f"content/{newest['id']}")
    again = upload(copy, files)
    assert (again["added"], again["deleted"]) == ({}, {"event": 1})
    assert (len(copy.contents()), copy.cards()) == (1, ["Use tabs."])


def test_a_personal_export_goes_to_the_senders_own_memory(agent):
    Agent(agent.caller, "personal", personal=True).card("I like tabs.", category="preference")
    files = {"me.zip": exported(Agent(agent.caller, "personal", personal=True))}
    colleague = agent.colleague("member")
    assert upload(colleague, files)["personal"]
    assert agent.cards() == []
    assert Agent(colleague.caller, "personal", personal=True).cards() == ["I like tabs."]


def test_files_that_cannot_be_read_are_named_and_stop_no_other(agent):
    agent.record("x")
    files = {
        "cut.zip": exported(agent)[:200],
        "photo.png": b"\x89PNG\r\n\x1a\n\0\0",
        "empty.md": "",
        "pictures/a.png": b"\x89PNG",
        "good.md": RETRIES,
    }
    report = upload(agent, files)
    causes = {each["where"]: each["cause"] for each in report["problems"]}
    assert causes.keys() == {"cut.zip", "photo.png", "empty.md", "pictures"}
    assert causes["cut.zip"].startswith("it is not a whole export")
    assert (counts(report), report["skipped"]) == ({"added": 1}, 4)


def test_a_zip_of_notes_is_explained(agent, tmp_path):
    with ZipFile(path := tmp_path / "notes.zip", "w") as archive:
        archive.writestr("retries.md", RETRIES)
    (problem,) = upload(agent, {path.name: path.read_bytes()})["problems"]
    assert problem["cause"].endswith("If it holds other files, unpack it first.")


def test_a_turn_that_a_hook_heard_is_not_added_again(agent):
    heard = Turn("claude-code", "s1", "user", ("Fix it",), at(0), {}, "")
    agent.ok("POST", "import", {"type": "turn", "records": [x.fields for x in heard.records()]})
    assert counts(upload(agent, {"s1.jsonl": as_lines(conversation())})) == {"added": 1, "known": 1}
    assert sorted(agent.contents()) == ["Done", "Fix it"]


def test_a_name_cannot_lead_out_of_the_scratch_folder(agent, scratch, tmp_path):
    outside = tmp_path / "outside.md"
    names = ["../a.md", "../../a.md", "x/../../../a.md", str(outside), "", ".", "a//b.md"]
    names += ["n" * 300 + ".md", "d/" * 100 + "a.md"]
    report = upload(agent, {**dict.fromkeys(names, LEDGER), "a.md": RETRIES, "a.md/b.md": ROTA})
    assert (counts(report), report["skipped"]) == ({"added": 1}, len(names) + 1)
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == []
    assert list(scratch.iterdir()) == []


def test_nothing_of_the_server_is_looked_at_or_run(agent, repository, scratch, monkeypatch):
    """The files name the server's own folders, and its scratch folder lies in a repository."""
    private = repository.folder
    repository.commit({"state/today.md": "server-secret", "deep/a.py": "x"})
    (scratch.parent / ".git").mkdir()
    (scratch / ".project_root").write_text("/server-secret")
    said = [("user", "How?"), ("gemini", "So.")]
    files = {
        "macro/config.json": json.dumps({"root": str(private)}),
        "macro/.git/HEAD": "ref: refs/heads/main",
        "macro/note.md": RETRIES,
        "s1.jsonl": as_lines(conversation(private / "deep", private / "deep/a.py")),
        "session-1.jsonl": as_lines(gemini(said, session="..")),
    }
    # A card whose file the server would find, if it looked.
    trail = {"addresses": [f"machine:uploads{private}/state/today.md"], "depth": 1}
    note = {"external_id": "n", "key": "n", "summary": "Old", "trail": trail}
    agent.ok("POST", "import", {"type": "note", "records": [note]})
    looked_at = []
    for name in ("stat", "lstat", "scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda x=".", *, _real=real, **y: looked_at.append(x) or _real(x, **y)
        )
    monkeypatch.setattr(subprocess, "Popen", None)
    assert counts(upload(agent, files)) == {"added": 5}
    watched = [Path(each) for each in looked_at if isinstance(each, str | Path)]
    assert any(each.name == "s1.jsonl" for each in watched)
    assert not [
        x for x in watched if x.is_relative_to(repository.folder.parent) or x.name == ".git"
    ]
    assert "server-secret" not in whole_database()
    assert [x["files"] for x in agent.ok("GET", "content") if x.get("files")] == [["a.py"]]


def test_a_database_cannot_bring_a_query_of_its_own(agent, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "opencode.db")) as database:
        database.execute("CREATE VIEW session AS SELECT 1 AS id")
    (problem,) = upload(agent, {"opencode.db": path.read_bytes()})["problems"]
    assert "it has a view in place of" in problem["cause"]


@pytest.mark.parametrize(
    ("name", "is_sent"),
    [
        *((x, True) for x in ("a.md", "x/y/a.jsonl.zst", "reminders/a.json", "opencode.db-wal")),
        *((x, True) for x in ("p/.project_root", "s/subagents/agent-1.jsonl", "manifest.json")),
        *((x, False) for x in (".env", "config.json", "src/a.py", "._a.md", ".git/a.md")),
        ("web/node_modules/x/readme.md", False),
    ],
)
def test_of_a_folder_only_what_a_reader_opens_is_sent(name, is_sent):
    is_wanted = re.search(uploaded.READ, name) and not re.search(uploaded.UNREAD_FOLDERS, name)
    assert bool(is_wanted) == is_sent


def test_notes_that_were_not_uploaded_are_never_retired(agent, bring, repository):
    repository.commit(NOTES)
    bring(repository.folder / "docs")
    upload(agent, {"wiki/a.md": "# A\n\nApples.", "wiki/b.md": "# B\n\nBananas."})
    assert counts(upload(agent, {"docs/ledger.md": LEDGER})) == {"known": 1}
    assert counts(upload(agent, {"wiki/a.md": "# A\n\nApples."})) == {"known": 1}
    assert counts(upload(agent, {"wiki/c.md": "# C\n\nCherries."})) == {"added": 1}
    assert counts(bring(repository.folder / "docs")) == {"known": 3}
    assert len(agent.cards()) == 6


@pytest.mark.parametrize("command_first", [True, False])
@pytest.mark.parametrize("loose", [True, False])
def test_notes_are_told_again_however_they_came(agent, bring, repository, command_first, loose):
    repository.commit(NOTES)
    files = {Path(name).name if loose else name: text for name, text in NOTES.items()}
    steps = [lambda: bring(repository.folder), lambda: upload(agent, files)]
    first, second = steps if command_first else reversed(steps)
    assert counts(first()) == {"added": 3}
    assert [counts(step()) for step in (second, first, second)] == [{"known": 3}] * 3

    assert counts(upload(agent, {"retries.md": EDITED})) == {"updated": 1}
    # Neither older copy undoes that.
    assert [counts(step()) for step in steps] == [{"known": 3}] * 2
    assert sum("three times" in each for each in agent.cards()) == 1

    (repository.folder / "docs/ledger.md").unlink()
    assert counts(bring(repository.folder))["retired"] == 1
    assert counts(upload(agent, files)) == {"known": 3}
    assert len(agent.cards()) == 2


def test_a_note_is_not_replaced_by_another_of_its_name(agent):
    upload(agent, {"README.md": RETRIES})
    assert counts(upload(agent.colleague("member"), {"README.md": LEDGER})) == {"added": 1}
    assert counts(upload(agent, {"README.md": EDITED})) == {"updated": 1}
    assert sorted(agent.cards()) == sorted(x.partition("\n\n")[2] for x in (EDITED, LEDGER))


def test_a_note_that_was_rewritten_is_known_by_the_rest_of_its_folder(agent):
    upload(agent, NOTES)
    rewritten = NOTES | {"docs/ledger.md": "# Books\n\nAll money goes through double entry."}
    assert counts(upload(agent, rewritten)) == {"updated": 1, "known": 2}


def test_a_deleted_note_stays_out_when_it_is_edited_or_renamed(agent, bring, repository):
    upload(agent, {"docs/pay/retries.md": RETRIES})
    agent.ok("DELETE", f"{CARDS}/{agent.ok('GET', CARDS)['cards'][0]['id']}")
    for files in ({"docs/pay/retries.md": EDITED}, {"other.md": RETRIES}):
        assert counts(upload(agent, files)) == {"deleted": 1}
    repository.commit({"retries.md": RETRIES})
    assert counts(bring(repository.folder)) == {"deleted": 1}
    assert agent.cards() == []


def test_an_older_copy_undoes_nothing_and_a_note_keeps_its_files_time(agent):
    upload(agent, {"retries.md": EDITED}, modified=1_700_000_000)
    assert counts(upload(agent, {"retries.md": RETRIES}, modified=1_600_000_000)) == {"known": 1}
    card = Card.across_tenants.get()
    assert ("three times" in card.summary, str(card.effective_at.date())) == (True, "2023-11-14")
