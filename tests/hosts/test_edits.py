"""Which files a tool call touches, and which a transcript shows to have been changed."""

import json
import sqlite3
from contextlib import closing

import pytest

from awareness.client.hosts import host_named
from awareness.client.importers.transcripts import read_conversations
from tests.hosts.programs import write
from tests.support.transcripts import at, claude, claude_call, codex, gemini, opencode, write_lines

PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n*** Move to: new a.py\n@@\n-1\n+*** Add File: no\n"
    "*** Delete File: ../b.py\n*** End Patch"
)
PATCHED = ["src/a.py", "src/new a.py", "b.py"]
WORKED = "Success. Updated the following files:\nM new a.py\nD ../b.py\n"


@pytest.fixture
def top(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    for name in ("a.py", "b c.py", "TODO", "src/d.py"):
        write(tmp_path / "shop" / name, "")
    return tmp_path / "shop"


def read(host, path, *names):
    records = read_conversations(host_named(host), path)
    return [tuple(x.fields.get(name) for name in names or ("content", "files")) for x in records]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat a.py 'b c.py' missing.py src", ["a.py", "b c.py"]),
        ("nl -ba a.py|sed -n '1,80p'", ["a.py"]),
        ("cd src && /usr/bin/head -n 5 d.py\ntail -5 ../a.py;ls TODO", ["src/d.py", "src/../a.py"]),
        ("rg -n TODO a.py 2>/dev/null", ["a.py"]),
        ("echo 'cat a.py'; python a.py; cat $FILE *.py", []),
        ("python - <<'END'\ncat a.py\nEND", []),
        (f"cat a.py {'x' * 5000} \0 'unclosed", ["a.py"]),
    ],
)
def test_only_plain_reading_commands_open_files(top, command, files):
    about = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(top)}
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    event = host_named("codex").event(about | call)
    assert (event.files if event else []) == [f"{top}/{each}" for each in files]


def test_an_answer_has_the_files_that_were_really_changed(top, tmp_path):
    (link := tmp_path / "link").symlink_to(top)
    (top / "out").symlink_to(tmp_path)
    lines = [
        claude(0, "user", "Go", cwd=link / "src", gitBranch="main"),
        *claude_call(1, "Edit", link / "a.py"),
        *claude_call(2, "Read", top / "read.py"),
        *claude_call(3, "Write", top / "denied.py", failed=True),
        *claude_call(4, "Write", top / "out/side.py"),
        *claude_call(5, "Write", top / ".git/config"),
        claude(6, "assistant", "Half.", gitBranch="main"),
        *claude_call(7, "Edit", "d.py", cwd=top / "src"),
        *claude_call(8, "Edit", top / ".claude/worktrees/gone/e.py"),
        *claude_call(9, "Edit", top / "a.py"),
        claude_call(10, "Write", top / "unfinished.py")[0],
        claude(11, "assistant", "Done.", gitBranch="fix"),
        claude(12, "user", "Interrupted", cwd=top, gitBranch="HEAD"),
        *claude_call(13, "Edit", top / "f.py"),
        claude(14, "user", "Why?", cwd=top),
        *claude_call(1, "Edit", link / "a.py"),
        claude(15, "assistant", "Because."),
    ]
    path = write_lines(tmp_path / "s1.jsonl", lines)
    assert read("claude-code", path, "files", "branch") == [
        (None, "main"),
        (["a.py", "src/d.py", "e.py"], "fix"),
        (["f.py"], None),
        (None, None),
        (None, None),
    ]


def test_a_sub_agents_edits_go_to_the_exchange_in_which_it_made_them(tmp_path):
    end = {"type": "system", "subtype": "stop_hook_summary"}
    lines = [claude(10, "user", "Go"), claude(12, "assistant", "One."), end]
    lines += [claude(13, "user", "More"), claude(15, "assistant", "Two.")]
    below = [claude_call(n, "Edit", f"{n}.py", isSidechain=True) for n in (1, 11, 14)]
    write_lines(tmp_path / "s1/subagents/agent-a.jsonl", [x for call in below for x in call])
    assert read("claude-code", write_lines(tmp_path / "s1.jsonl", lines), "files") == [
        *((None,), (["11.py"],)),
        *((None,), (["14.py"],)),
    ]


def patch_call(kind, output, **given):
    call = {"type": kind, "call_id": "c", **given}
    return [call, {"type": f"{kind}_output", "call_id": "c", "output": output}]


CHANGES = {"a.py": {"move_path": "new a.py"}, "../b.py": {"type": "delete"}}
IN_A_SHELL = json.dumps({"command": ["apply_patch", PATCH]})


@pytest.mark.parametrize(
    ("payloads", "files"),
    [
        (patch_call("custom_tool_call", WORKED, input=PATCH), PATCHED),
        (
            patch_call("function_call", json.dumps([WORKED]), arguments=IN_A_SHELL),
            PATCHED,
        ),
        (patch_call("custom_tool_call", "patch rejected by user", input=PATCH), None),
        (patch_call("function_call", WORKED, arguments='{"cmd": "cat log"}'), None),
        ([{"type": "patch_apply_end", "success": True, "changes": CHANGES}], PATCHED),
        ([{"type": "patch_apply_end", "success": False, "changes": CHANGES}], None),
        ([{"item": {"type": "FileChange", "status": "declined", "changes": CHANGES}}], None),
    ],
)
def test_codex_patches_count_with_their_moves_and_deletions(top, tmp_path, payloads, files):
    said = [("user", "Go"), ("assistant", "Done."), ("user", "More")]
    lines = codex(said, cwd=top / "src", git={"branch": "main", "commit_hash": "ab" * 20})
    lines[4:4] = ({"timestamp": at(3), "type": "response_item", "payload": x} for x in payloads)
    path = write_lines(tmp_path / "rollout.jsonl", lines)
    assert read("codex", path, "files", "commit", "branch") == [
        (None, "ab" * 20, "main"),
        (files, "ab" * 20, "main"),
        (None, None, "main"),
    ]


def test_gemini_edits_count_once_they_have_succeeded(top, tmp_path):
    lines = gemini([("user", "Go"), ("gemini", "Done.")])
    lines[2]["toolCalls"] = [
        {"name": "replace", "status": status, "args": {"file_path": f"{status}.py"}}
        for status in ("scheduled", "cancelled", "error", "success")
    ]
    write(tmp_path / "p/.project_root", str(top / "src"))
    path = write_lines(tmp_path / "p/chats/session-1.jsonl", lines)
    assert read("gemini", path) == [("Go", None), ("Done.", ["src/success.py"])]


def test_opencode_patches_count_and_stay_with_their_conversation(top, tmp_path):
    path, said = tmp_path / "opencode.db", [("user", "Go"), ("assistant", "Done.")]
    for n in range(2):
        opencode(path, 1, f"s{n}", said, top / "src", first=10 * n)
    state = {"status": "completed", "input": {"patchText": PATCH}}
    part = json.dumps({"type": "tool", "tool": "apply_patch", "state": state})
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO part VALUES ('p', 's0-1', 0, ?)", [part])
    assert read("opencode", path, "files") == [(None,), (PATCHED,), (None,), (None,)]
