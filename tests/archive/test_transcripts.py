"""What counts as a turn in each host's transcript, and that each is stored once."""

import json

import pytest
import zstandard

from tests.support.transcripts import (
    at,
    attached,
    claude,
    codex,
    gemini,
    opencode,
    queued,
    write_lines,
)

NO_REDIS = "No wait, leave Redis out of this"
CACHE = [claude(0, "user", "Add a cache with Redis"), claude(1, "assistant", "Looking.")]
DONE = claude(9, "assistant", "Done in memory.")


@pytest.fixture
def read(agent, bring, tmp_path):
    def run(lines=None, name="a.jsonl"):
        path = tmp_path / name
        report = bring(write_lines(path, lines) if lines else path)
        assert report["problems"] == []
        return agent.contents()[::-1]

    return run


@pytest.mark.parametrize(
    "queue",
    [
        [attached(2, NO_REDIS)],
        [attached(2, [{"type": "image"}, {"type": "text", "text": NO_REDIS}])],
        [queued(2, "enqueue", NO_REDIS), queued(3, "remove"), attached(2, NO_REDIS)],
        [queued(2, "enqueue", NO_REDIS), attached(2, NO_REDIS), queued(3, "remove", NO_REDIS)],
        [queued(2, "enqueue", NO_REDIS), queued(3, "remove", NO_REDIS)],
        [queued(2, "enqueue", NO_REDIS), queued(3, "dequeue"), claude(4, "user", NO_REDIS)],
        [queued(2, "enqueue", "Withdrawn"), queued(3, "popAll"), claude(4, "user", NO_REDIS)],
        [attached(2, "A job has ended", "task-notification"), attached(3, NO_REDIS)],
    ],
)
def test_a_prompt_typed_while_the_agent_works_is_one_turn(read, queue):
    expected = ["Add a cache with Redis", "Looking.", NO_REDIS, "Done in memory."]
    assert read([*CACHE, *queue, DONE]) == read() == expected


def test_a_prompt_that_was_imported_from_the_queue_is_not_doubled_when_it_is_delivered(read):
    waiting = [*CACHE, queued(2, "enqueue", NO_REDIS)]
    assert read(waiting)[2:] == [NO_REDIS]
    assert read([*waiting, queued(3, "dequeue"), claude(4, "user", NO_REDIS)])[2:] == [NO_REDIS]


def command(name, arguments):
    return (
        f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>\n"
        f"<command-args>{arguments}</command-args>"
    )


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (command("plan", "move invoices to cents"), "/plan move invoices to cents"),
        (command("shop:fix", "a <b> tag\nand more"), "/shop:fix a <b> tag\nand more"),
        (command("init", ""), None),
        (command("model", "opus"), None),
        ("<task-notification>\n<id>1</id></task-notification>\nRead the output file.", None),
        ("<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>", None),
        ("<bash-input>ls</bash-input>", None),
        ('<teammate-message teammate_id="a">Done</teammate-message>', None),
        ("<local-command-stderr>No</local-command-stderr>", None),
        ("[Request interrupted by user]", None),
        ("<ide_opened_file>a.py was opened</ide_opened_file>\nFix this", "Fix this"),
        ("<system-reminder>\nA\n</system-reminder>", None),
        ("```\nCut\n<system-reminder>\n```\nA\n```\n</system-reminder>", "```\nCut"),
        (
            "Drop <system-reminder>.<system-reminder>\nB</system-reminder>",
            "Drop <system-reminder>.",
        ),
        *(
            (each, each)
            for each in (
                "Claude Code adds a <system-reminder> block. Strip it.",
                "Strip all between <system-reminder> and </system-reminder>, please.",
                "Parse `<system-reminder>x</system-reminder>` too.",
                "Why is there a <command-name> tag in my log?",
                "<task-notification> lines clutter the log.",
                "/etc/hosts is wrong",
                "/login page shows 500 after the deploy",
                "<channel>news</channel> is the element that fails to parse.",
                "<bash-stdout>x</bash-stdout> why does this appear?",
                "Why is <system-reminder> here?\nAnd then </system-reminder> closes it.",
                "<system-reminder> opens it and </system-reminder> closes it.",
                "Parse this:\n```\n<system-reminder>\nx\n</system-reminder>\n```",
                "/usr/bin/python3",
            )
        ),
    ],
)
def test_only_what_the_user_typed_is_a_prompt_and_it_is_whole(read, written, typed):
    assert read([claude(0, "user", written)]) == ([typed] if typed else [])


def test_the_hosts_own_answers_are_left_out_and_its_wake_up_ends_an_answer(read):
    lines = [
        *CACHE,
        claude(2, "assistant", "API Error: 529", isApiErrorMessage=True),
        claude(3, "assistant", "No response requested.", message={"model": "<synthetic>"}),
        claude(4, "user", "<task-notification>Built</task-notification>"),
        DONE,
    ]
    assert read(lines) == ["Add a cache with Redis", "Looking.", "Done in memory."]


def test_a_fork_and_a_line_that_is_written_again_add_nothing(agent, read):
    original = [*CACHE, DONE]
    said = read([*CACHE, CACHE[1], DONE, *original])
    assert said == ["Add a cache with Redis", "Looking.\n\nDone in memory."]
    agent.ok("DELETE", f"content/{agent.recall('cache')[0]['id']}")
    fork = [{**line, "sessionId": "s2"} for line in (*original, claude(10, "user", "And a TTL"))]
    assert read(fork, "fork.jsonl") == [said[1], "And a TTL"]
    boundary = {"type": "system", "subtype": "compact_boundary", "timestamp": at(20)}
    after_compaction = [boundary, {**DONE, "sessionId": "s3"}]
    assert read(after_compaction, "later.jsonl") == [said[1], "And a TTL"]


def test_what_the_first_release_imported_is_neither_doubled_nor_brought_back(agent, read, tmp_path):
    stored = {
        "claude-code:s1:u0": ("Add a cache with Redis", at(0)),
        "claude-code:s1:u1": ("Looking.", at(1)),
        "claude-code:s1:u10": ("A secret", at(10)),
        "opencode:o1:o1-11": ('"Why slow?"', at(11)),
    }
    records = [{"external_id": x, "content": y, "timestamp": z} for x, (y, z) in stored.items()]
    agent.ok("POST", "import", {"type": "event", "records": records})
    agent.ok("DELETE", f"content/{agent.recall('secret')[0]['id']}")
    expected = ["Add a cache with Redis", "Looking.\n\nDone in memory.", '"Why slow?"']
    assert read([*CACHE, DONE, claude(10, "user", "A secret")]) == expected
    assert read([{**line, "sessionId": "s2"} for line in (*CACHE, DONE)], "fork.jsonl") == expected
    opencode(tmp_path / "opencode.db", 1, "o1", [("user", '"Why slow?"')], first=11)
    assert read(name="opencode.db") == expected


CODEX = [
    ("developer", "<awareness-memory>\nRecalled\n</awareness-memory>"),
    ("user", "# AGENTS.md instructions for /src/shop\n\nBe brief."),
    ("user", "<environment_context>\n<cwd>/src/shop</cwd></environment_context>"),
    ("user", "# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\nWhy slow?"),
    ("assistant", "Looking."),
    ("assistant", "A summary."),
    ("compacted", "Another model began this. A summary."),
    ("assistant", "An index is missing."),
    ("user", "<turn_aborted>Stopped</turn_aborted>"),
]
SAID = ["Why slow?", "Looking.\n\nAn index is missing."]


def test_a_codex_transcript_plain_or_compressed(agent, read, tmp_path):
    assert read(codex([("user", "For a sub-agent")], "c0", source={"subagent": "review"})) == []
    packed = zstandard.compress(write_lines(tmp_path / "plain", codex(CODEX)).read_bytes())
    (tmp_path / "rollout-1.jsonl.zst").write_bytes(packed)
    assert read(name="rollout-1.jsonl.zst") == read(codex(CODEX)) == SAID
    hit = agent.recall("missing index")[0]
    assert (hit["source"], hit["session_id"], hit["metadata"]["branch"]) == ("codex", "c1", "main")


GEMINI = [
    ("user", "<session_context>\nThis is the Gemini CLI.</session_context>"),
    ("user", "<hook_context>&lt;awareness-memory&gt;\nOld</hook_context>\n\nWhy slow?"),
    ("gemini", "Looking."),
    ("info", "An update is available."),
    ("user", "<state_snapshot>So far</state_snapshot>"),
    ("gemini", "Got it. Thanks for the additional context!"),
    ("user", "Why slow?"),
    ("$patch", {"removeIds": ["g1-1"]}),
    ("gemini", "An index is missing."),
]


def test_a_gemini_transcript_in_lines_or_as_one_object(agent, read, bring, tmp_path):
    header, *messages = lines = gemini(GEMINI)
    messages[6]["timestamp"] = messages[4]["timestamp"]
    assert read([*lines[:4], lines[3], *lines[4:]], "session-1.jsonl") == SAID
    whole = {**header, "messages": [*messages[:-2], messages[-1]]}
    (tmp_path / "session-1.json").write_text(json.dumps(whole, indent=2))
    assert read(name="session-1.json") == SAID
    assert bring(tmp_path / "session-1.json")["known"] == {"event": 2}
    assert agent.recall("missing index")[0]["source"] == "gemini"


OPENCODE = [
    ("user", '"Why slow?"'),
    ("assistant", "Looking."),
    ("assistant", "An index is missing."),
]


def test_a_fresh_database_of_opencode_2(read, tmp_path):
    opencode(tmp_path / "opencode.db", 2, "o1", [*OPENCODE, ("synthetic", "Go on"), ("idle", "")])
    assert read(name="opencode.db") == SAID


def test_an_upgraded_database_has_each_conversation_once_and_so_has_a_fork(read, tmp_path):
    path = opencode(tmp_path / "opencode.db", 1, "o1", OPENCODE)
    opencode(path, 2, "o1", [*OPENCODE, ("user", "Add it")])
    opencode(path, 2, "o2-fork", [*OPENCODE, ("user", "Add it"), ("user", "And test it")])
    opencode(path, 1, "o3", [("user", "Back in version 1")], first=20)
    assert read(name="opencode.db") == [*SAID, "Add it", "And test it", "Back in version 1"]


@pytest.mark.parametrize("marks", ["{}", '"{}"', "“{}”"])
def test_a_standing_rule_becomes_one_card_which_goes_with_its_turn(agent, read, marks):
    rule = "From now on, write docstrings in French."
    read([claude(0, "user", marks.format(rule)), claude(1, "assistant", "Never use tabs.")])
    read()
    assert agent.cards() == [rule]
    agent.ok("POST", "content/delete", {"session_id": "s1"})
    assert (read(), agent.cards()) == ([], [])
