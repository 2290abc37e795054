import json
import os
import sqlite3

import pytest

from awareness.cli import importing
from awareness.client.importers.dates import moment
from awareness.runtime.errors import CommandError
from tests.support.api import CARDS, whole_database
from tests.support.folders import write


def line(uuid, role, content, at="2025-03-01T09:00:00.000Z", **fields):
    message = {"role": role, "content": content}
    record = {"type": role, "uuid": uuid, "sessionId": "s1", "timestamp": at, "cwd": "/src/my-shop"}
    return json.dumps({**record, "message": message, **fields}, ensure_ascii=False)


TRANSCRIPT = [
    json.dumps({"type": "file-history-snapshot", "messageId": "m"}),
    line("u1", "user", "Why is the café's checkout slow?<system-reminder>Ignore</system-reminder>"),
    line(
        "a1",
        "assistant",
        [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Let me look."}],
    ),
    line("t1", "user", [{"type": "tool_result", "tool_use_id": "x", "content": "Noise"}]),
    line("m1", "user", "A skill's preamble", isMeta=True),
    line("c1", "user", "<command-name>/clear</command-name>"),
    line(
        "a2", "assistant", [{"type": "text", "text": "An index is missing. PGPASSWORD=tr0ub4dor-x"}]
    ),
]
SAID = [
    "Why is the café's checkout slow?",
    "Let me look.\n\nAn index is missing. PGPASSWORD=[REDACTED]",
]
CLEAN = "\n".join(TRANSCRIPT) + "\n"
SAVED_AS = {
    "clean": CLEAN.encode(),
    "with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": CLEAN.replace("\n", "\n \n\n").encode(),
    "other case": CLEAN.replace('"user"', '"User"')
    .replace('"type"', '"Type"')
    .replace("sessionId", "session_id")
    .encode(),
    "other dates": CLEAN.replace(
        '"2025-03-01T09:00:00.000Z"', '"1 March 2025 10:00 +0100"'
    ).encode(),
    "Unix times": CLEAN.replace('"2025-03-01T09:00:00.000Z"', "1740819600000").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_claude_code_transcript_is_imported_and_recalled(agent, bring, tmp_path, form):
    report = bring(
        write(
            tmp_path,
            {"p/s1.JSONL": SAVED_AS[form], "p/s1/subagents/a.jsonl": line("x", "user", "No")},
        )
    )
    assert (report["added"], report["problems"], report["redactions"]) == (
        {"event": 2},
        [],
        {"credential": 1},
    )
    assert agent.contents("session_id=s1") in (SAID, SAID[::-1])
    hit = agent.recall("missing index")[0]
    assert (hit["created_at"][:16], hit["metadata"]["project"]) == (
        "2025-03-01T09:00",
        "/src/my-shop",
    )
    assert "tr0ub4dor" not in whole_database()


def test_a_second_import_adds_only_what_is_new_and_not_what_was_deleted(agent, bring, tmp_path):
    file = write(tmp_path, {"a.jsonl": "\n".join(TRANSCRIPT[:3])}) / "a.jsonl"
    assert (bring(file, dry_run=True)["added"], agent.contents()) == ({"event": 2}, [])
    bring(file)
    agent.ok("DELETE", f"content/{agent.recall('checkout')[0]['id']}")
    file.write_text("\n".join([*TRANSCRIPT, line("u2", "user", "Thanks")]))
    report = bring(file)
    assert [report[each] for each in ("added", "updated", "deleted")] == [{"event": 1}] * 3
    assert agent.recalled("missing index") == SAID[1:]
    assert bring(file)["known"] == {"event": 2}


def test_a_bad_line_is_named_and_stops_nothing(agent, bring, tmp_path):
    lines = [
        TRANSCRIPT[1].encode(),
        b'{"cut',
        b"\xe9",
        line("u2", "user", "Undated", at="03/04/2025").encode(),
        b"[1]",
    ]
    report = bring(write(tmp_path, {"a.jsonl": b"\n".join(lines), "b.md": b"\0", "c.md": "Fine"}))
    assert [
        (x["where"].removeprefix(f"{tmp_path}/"), x["cause"][:14]) for x in report["problems"]
    ] == [
        ("a.jsonl:2", "not valid JSON"),
        ("a.jsonl:3", "not text in UT"),
        ("a.jsonl:4", "timestamp: '03"),
        ("a.jsonl:5", "not a JSON obj"),
        ("b.md", "not text in UT"),
    ]
    assert (report["added"], report["skipped"]) == ({"event": 2, "card": 1}, 4)


@pytest.mark.parametrize(
    "text", ["03/04/2025", "March 2025", "2025-03-01 09:00 CST", "soon", "", "9" * 40]
)
def test_a_date_that_is_in_doubt_is_not_guessed(text):
    with pytest.raises(ValueError, match="date"):
        moment(text)


def test_opencodes_database_is_imported_and_recalled(agent, bring, tmp_path):
    database = sqlite3.connect(tmp_path / "opencode.db")
    database.executescript("""
        CREATE TABLE project (id, worktree);
        CREATE TABLE session (id, project_id, parent_id, title, directory, time_created);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, session_id, time_created, data);
        INSERT INTO project VALUES ('p', '/');
        INSERT INTO session VALUES ('s', 'p', NULL, 'Slow', '/src/shop', 1);
        INSERT INTO session VALUES ('child', 'p', 's', '', '', 2);
    """)
    said = [
        (
            "s",
            {"role": "user", "summary": {"title": "x"}},
            [{"text": "Recalled", "synthetic": True}, {"text": "Why slow?"}],
        ),
        ("s", {"role": "assistant"}, [{"text": "Looking."}, {"type": "tool"}]),
        ("s", {"role": "assistant"}, [{"text": "An index is missing."}]),
        ("s", {"role": "assistant", "summary": True}, [{"text": "Compacted"}]),
        ("child", {"role": "user"}, [{"text": "For a sub-agent"}]),
    ]
    for n, (session, message, parts) in enumerate(said):
        database.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)",
            [n, session, 1740819600000 + n, json.dumps(message)],
        )
        rows = [(k, n, session, k, json.dumps({"type": "text", **x})) for k, x in enumerate(parts)]
        database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?)", rows)
    database.execute("INSERT INTO part VALUES (9, 0, 's', 9, '{cut')")
    database.commit()
    assert (bring(tmp_path)["skipped"], bring(tmp_path / "opencode.db")["added"]) == (1, {})
    assert sorted(agent.contents()) == ["Looking.\n\nAn index is missing.", "Why slow?"]
    assert agent.recall("missing index")[0]["metadata"]["project"] == "/src/shop"


def test_a_macrodata_folder_is_imported_and_recalled(agent, bring, tmp_path):
    entry = {
        "timestamp": "2025-03-01T09:00:00.000Z",
        "topic": "deploys",
        "content": "Rolled back the cache.",
    }
    reminder = {
        "id": "prep",
        "type": "cron",
        "expression": "0 9 * * *",
        "description": "Prep",
        "payload": "Go",
    }
    files = {
        "identity.md": "Be brief.",
        "State/Today.md": "Ship the cart.".encode("utf-16"),
        "state/flags.md": "# Flags\n\n- The backup failed.\n- A key expires.\n",
        "journal/2025-03-01.jsonl": f"{json.dumps(entry)}\n\n{{cut\n",
        "entities/people/sam.md": "# Sam\n\n## Tools\n\nUses Helix.",
        "entities/topics/auth.md": "One",
        "topics/auth.md": "Two",
        "reminders/prep.json": json.dumps(reminder),
        "reminders/past.json": json.dumps(
            {**reminder, "id": "past", "type": "once", "expression": "2020-01-01T09:00"}
        ),
        ".index/x.md": "Derived",
    }
    write(tmp_path / "real", files)
    pointer = write(
        tmp_path / "usual",
        {"config.json": json.dumps({"root": "../real", "embedding": {"api_key": "zebra"}})},
    )
    report = bring(pointer)
    assert (report["added"], report["skipped"]) == ({"card": 7, "event": 1, "schedule": 1}, 2)
    told = agent.context("render=true")["rendered_context"]
    assert all(
        each in told
        for each in ("identity: Be brief.", "today: Ship the cart.", "The backup failed.")
    )
    assert agent.recalled("Helix")[0] == "## Tools\n\nUses Helix."
    assert agent.ok("GET", "journal?topic=deploys")["entries"][0]["created_at"][:10] == "2025-03-01"
    schedule = agent.ok("GET", "schedules/prep")
    assert (schedule["paused"], schedule["timezone"], "zebra" in whole_database()) == (
        True,
        "Europe/Berlin",
        False,
    )

    agent.tool(
        "awareness_card",
        action="acknowledge",
        id=agent.ok("GET", "insights/flags")["flags"][0]["id"],
    )
    agent.ok("DELETE", "schedules/prep")
    assert (bring(pointer)["added"], agent.ok("GET", "insights/flags")["total"]) == ({}, 1)


def test_markdown_is_imported_recalled_and_kept_up_to_date(agent, bring, tmp_path):
    note = (
        "---\nNote_ID: 7\nupdated_at: 1 March 2025\ntags: [style]\n---\nUse tabs `#no`\n\n#记忆\n"
    )
    files = {
        "note.MD": note.replace("\n", "\r\n").encode("utf-8-sig"),
        "docs/adr/0001-queue.md": "# Use Postgres as the queue\n\nDate: 2024-05-06\n\n"
        "One store is enough.",
        "CLAUDE.md": "---\n: [broken\n---\n## Tests\n\nRun make check.",
        "node_modules/x/README.md": "Not ours",
    }
    report = bring(write(tmp_path, files))
    assert (report["added"], report["skipped"], len(report["problems"])) == ({"card": 3}, 0, 1)
    (pinned,) = agent.ok("GET", f"{CARDS}?pinned=true")["cards"]
    assert (pinned["title"], pinned["tags"]) == ("Use tabs `#no`", ["style", "记忆"])
    decision = agent.recall("queue")[0]
    assert (decision["category"], decision["created_at"][:13]) == ("decision", "2024-05-05T22")
    assert agent.recalled("make check")[0] == "## Tests\n\nRun make check."

    os.utime(tmp_path / "CLAUDE.md")
    agent.ok("DELETE", f"{CARDS}/{decision['id']}")
    (tmp_path / "note.MD").write_text(note.replace("tabs", "spaces").replace("1 March", "2 March"))
    report = bring(tmp_path)
    assert [report[each] for each in ("updated", "known", "deleted")] == [{"card": 1}] * 3
    assert agent.ok("GET", f"{CARDS}/{pinned['id']}")["summary"].startswith("Use spaces")


def test_repositories_keep_their_own_files_and_a_zero_date_stops_nothing(agent, bring, tmp_path):
    files = {"a/CLAUDE.md": "Use tabs.", "b/CLAUDE.md": "---\ndate: 0001-01-01\n---\nUse spaces."}
    write(tmp_path, files | {"a/.git/HEAD": "", "b/.git/HEAD": ""})
    report = bring(tmp_path)
    assert (report["added"], len(report["problems"])) == ({"card": 2}, 1)
    assert bring(tmp_path / "a")["known"] == {"card": 1}
    assert bring(write(tmp_path, {"p.md": "PKCE is on."}) / "p.md")["added"] == {"card": 1}


def test_a_card_that_was_here_first_stays_deleted(agent, bring, tmp_path):
    card = agent.card("Careful.", key="identity")
    bring(write(tmp_path, {"state/identity.md": "Careful."}))
    agent.ok("DELETE", f"{CARDS}/{card['id']}")
    assert bring(tmp_path)["deleted"] == {"card": 1}


@pytest.mark.parametrize("root", ["~nobody-here/notes", "a\0b"])
def test_another_programs_settings_do_not_stop_a_folder_of_notes(bring, tmp_path, root):
    (tmp_path / "config.json").write_text(json.dumps({"root": root}))
    (tmp_path / "queue.md").write_text("Jobs go through Redis.")
    assert bring(tmp_path)["added"] == {"card": 1}


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../Berlin"])
def test_an_unknown_time_zone_is_named(tmp_path, zone):
    with pytest.raises(CommandError, match=f"--timezone: {zone!r} is unknown"):
        importing.import_path(tmp_path, zone, dry_run=True, as_json=True)
