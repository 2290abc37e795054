"""Hearing each host, on short lines in the shapes that the real ones print."""

import json

import pytest

from awareness.client.hosts import NAMES, host_named
from awareness.client.hosts.unattended import Denied
from awareness.client.worker.hearing import Hearing

HOSTS = [host_named(name) for name in NAMES]


def claude(kind, **fields):
    return {"type": kind, "session_id": "s", "uuid": "u", **fields}


def codex(kind, **fields):
    return {"type": "item.completed", "item": {"id": "item_1", "type": kind, **fields}}


def gemini(kind, **fields):
    return {"type": kind, "timestamp": "2026-12-29T20:04:18.711Z", **fields}


def opencode(kind, **part):
    return {"type": kind, "timestamp": 1798574519832, "sessionID": "ses_1", "part": part}


WRITE = {"file_path": "/outside.txt", "content": "x"}
CLAUDE_RESULT = claude(
    "result",
    subtype="success",
    is_error=False,
    result="It is done.\nAll of it.",
    total_cost_usd=0.25,
    usage={"input_tokens": 1, "output_tokens": 1},
    modelUsage={
        "large": {"inputTokens": 100, "cacheReadInputTokens": 50, "outputTokens": 8},
        "small": {"inputTokens": 50, "outputTokens": 2},
    },
    permission_denials=[{"tool_name": "Write", "tool_use_id": "t1", "tool_input": WRITE}],
)
STEP = opencode(
    "step_finish",
    cost=0.125,
    tokens={"input": 60, "output": 4, "reasoning": 1, "cache": {"read": 30, "write": 10}},
)
RUNS = {
    "claude-code": [
        claude("system", subtype="init"),
        claude(
            "assistant",
            message={
                "content": [
                    {"type": "text", "text": "Let me see."},
                    {"type": "tool_use", "id": "t1", "name": "Write", "input": WRITE},
                ]
            },
        ),
        claude("system", subtype="permission_denied", tool_name="Write", tool_use_id="t1"),
        claude(
            "assistant", message={"content": [{"type": "text", "text": "It is done.\nAll of it."}]}
        ),
        CLAUDE_RESULT,
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "t"},
        codex("error", message="Model metadata for `scripted` not found."),
        codex("agent_message", text="Let me see."),
        codex("file_change", changes=[{"path": "/outside.txt", "kind": "add"}], status="declined"),
        codex("agent_message", text="It is done.\nAll of it."),
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 200, "cached_input_tokens": 50, "output_tokens": 10},
        },
    ],
    "gemini": [
        gemini("init", session_id="s", model="m"),
        gemini("message", role="user", content="The prompt."),
        gemini("message", role="assistant", content="Let me see.", delta=True),
        gemini("tool_use", tool_name="write_file", tool_id="t1", parameters=WRITE),
        gemini(
            "tool_result",
            tool_id="t1",
            status="error",
            error={"type": "invalid_tool_params", "message": "Path not in workspace: Attempted"},
        ),
        *(
            gemini("message", role="assistant", content=each, delta=True)
            for each in ("It is", " done.\nAll", " of it.")
        ),
        gemini("result", status="success", stats={"input_tokens": 200, "output_tokens": 10}),
    ],
    "opencode": [
        opencode("step_start"),
        opencode("text", text="Let me see."),
        opencode(
            "tool_use",
            tool="write",
            state={
                "status": "error",
                "input": {"filePath": "/outside.txt"},
                "error": "The user rejected permission to use this specific tool call.",
            },
        ),
        STEP,
        opencode("text", text="It is done.\nAll of it."),
        STEP,
    ],
}


def heard(*lines):
    hearing = Hearing(HOSTS)
    texts = (each if isinstance(each, str) else json.dumps(each) + "\n" for each in lines)
    return hearing, "".join(map(hearing.feed, texts))


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("claude-code", "Write"),
        ("codex", "apply_patch"),
        ("gemini", "write_file"),
        ("opencode", "write"),
    ],
)
def test_a_run_gives_its_answer_its_denials_what_it_spent_and_a_readable_log(name, tool):
    hearing, log = heard(*RUNS[name])
    assert log.splitlines() == [
        "Let me see.",
        f"> {tool} /outside.txt",
        f"Denied: {tool} /outside.txt",
        "It is done.",
        "All of it.",
    ]
    assert (hearing.is_structured, hearing.answer, hearing.error) == (
        True,
        "It is done.\nAll of it.",
        "",
    )
    assert hearing.denied == [Denied(tool, "/outside.txt", is_edit=True)]
    assert (hearing.input_tokens, hearing.output_tokens) == (200, 10)
    assert hearing.cost == (0.25 if host_named(name).reports_cost else None)


@pytest.mark.parametrize("name", RUNS)
def test_no_other_host_takes_a_line_for_its_own(name):
    for line in RUNS[name]:
        assert [host.name for host in HOSTS if host.hears(line)] == [name]


@pytest.mark.parametrize(
    "line",
    [
        "Plain text.\n",
        "[1, 2\n",
        "[" * 100_000,
        '{"type": "result", "result": "42", "is_error": true}\n',
        '{"type": "error", "message": "No.", "timestamp": 1, "severity": "error"}\n',
        '{"type": "text", "timestamp": 1, "session_id": "s", "text": "Hello."}\n',
        '{"type": ["result"], "session_id": "s", "uuid": "u"}\n',
        '{"session_id": "s", "response": "OK", "stats": {}}\n',
    ],
    ids=lambda line: line[:30],
)
def test_what_a_script_prints_is_left_as_it_is(line):
    hearing, log = heard(line)
    assert (log, hearing.is_structured, hearing.answer, hearing.error) == (line, False, "", "")


def spoiled(value):
    """Copies in which one part at a time has another shape, or is missing."""
    yield from (None, -1, True, float("nan"), "\ud83d", [[]], {"": {}})
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: each} for each in spoiled(inner))
    elif isinstance(value, list) and value:
        yield from ([*value[:-1], each] for each in spoiled(value[-1]))


@pytest.mark.parametrize("name", RUNS)
def test_odd_shapes_give_printable_text_and_sound_figures(name):
    hearing, log = heard(*(json.dumps(x) for line in RUNS[name] for x in spoiled(line)))
    assert b"All of it." in log.encode()
    assert hearing.input_tokens > 0
    assert hearing.cost is None or hearing.cost > 0


@pytest.mark.parametrize(
    "line",
    [
        claude("result", subtype="success", is_error=True, result="No credit."),
        claude("result", subtype="error_during_execution", is_error=True, errors=["No credit."]),
        {"type": "turn.failed", "error": {"message": "No credit."}},
        gemini("result", status="error", error={"message": "No credit."}, stats={}),
        opencode("error") | {"error": {"name": "APIError", "data": {"message": "No credit."}}},
        opencode("error")
        | {"error": {"type": "provider.invalid-request", "message": "No credit."}},
    ],
)
def test_a_failed_run_gives_its_error(line):
    hearing, log = heard(line)
    assert (hearing.error, hearing.answer, log) == ("No credit.", "", "Error: No credit.\n")


def test_a_tool_that_fails_is_neither_a_denial_nor_an_error():
    hearing, _ = heard(
        codex("command_execution", command="make", aggregated_output="1 failed", status="failed"),
        gemini("tool_use", tool_name="replace", tool_id="t1", parameters=WRITE),
        gemini("tool_result", tool_id="t1", status="error", error={"type": "file_not_found"}),
        opencode("tool_use", tool="read", state={"status": "error", "error": "File not found"}),
    )
    assert (hearing.is_structured, hearing.denied, hearing.error) == (True, [], "")


def test_words_before_the_last_tool_call_are_no_answer():
    assert heard(*RUNS["opencode"][:4])[0].answer == ""


def test_claude_codes_totals_count_once_for_each_conversation():
    hearing, _ = heard(
        CLAUDE_RESULT,
        CLAUDE_RESULT | {"total_cost_usd": 0.5},
        CLAUDE_RESULT | {"session_id": "another"},
    )
    assert (hearing.cost, hearing.input_tokens) == (0.75, 400)


GEMINI_RUN = {
    "session_id": "s",
    "response": "It is done.\nAll of it.",
    "stats": {"models": {"m": {"tokens": {"prompt": 200, "candidates": 10}}}},
}


@pytest.mark.parametrize(
    "text",
    [json.dumps(CLAUDE_RESULT), json.dumps(RUNS["claude-code"]), json.dumps(GEMINI_RUN, indent=2)],
    ids=["claude", "claude --verbose", "gemini"],
)
def test_a_run_that_is_printed_as_one_value_is_heard(text):
    hearing, _ = heard("Starting.\n", *text.splitlines(keepends=True))
    assert (hearing.answer, hearing.input_tokens) == ("It is done.\nAll of it.", 200)


def test_codex_tells_of_denials_on_its_standard_error():
    hearing = Hearing(HOSTS)
    router = "2026-12-29T20:04:14Z ERROR codex_core::tools::router: error="
    for line in 2 * [
        f"{router}patch rejected: writing outside of the project; rejected by user approval\n",
        f'{router}exec_command failed: CreateProcess {{ message: "Rejected(`rm -rf a` rejected: ',
        "Z  WARN codex_sandboxing::violation: recorded: reason=read_only_file_system path=unknown",
        "patch rejected: said by some other program\n",
    ]:
        hearing.feed_error(line)
    assert hearing.denied == [
        Denied("apply_patch", "(writing outside of the project)", is_edit=True),
        Denied("shell", "rm -rf a"),
        Denied("shell", "(read only file system)"),
    ]
