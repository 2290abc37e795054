"""`awareness hook`, run as a host runs it, against a running server."""

import json
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from tests.hosts.user import User
from tests.support.detached import DetachedServer
from tests.support.server import AWARENESS, eventually, free_port
from tests.support.stand_in import StandIn
from tests.support.template import migrated
from tests.support.transcripts import claude, codex, gemini, opencode, write_lines

CENTS = "We decided to store invoice totals as integer cents."


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "transcript.jsonl"


@pytest.mark.parametrize(
    ("host", "prompted", "answered"),
    [
        ("claude-code", "UserPromptSubmit", "Stop"),
        ("codex", "UserPromptSubmit", "Stop"),
        ("opencode", "UserPromptSubmit", "Stop"),
        ("gemini", "BeforeAgent", "AfterAgent"),
    ],
)
def test_with_no_transcript_the_events_own_words_are_captured(shop, host, prompted, answered):
    injected = "<awareness-memory>\nOld\n</awareness-memory>"
    for prompt, answer in [(f"{injected}\n{CENTS}", "Noted."), ("yes", "One."), ("yes", "Two.")]:
        for _ in range(2):
            shop.hook(prompted, "s1", host=host, prompt=prompt)
        shop.hook(answered, "s1", host=host, last_assistant_message=answer, prompt_response=answer)
    assert shop.said() == [CENTS, "Noted.", "yes", "One.", "yes", "Two."]
    assert {(x["source"], x["session_id"]) for x in shop.events()} == {(host, "s1")}


def test_a_server_on_another_machine_is_asked_too_and_its_refusal_is_shown(user, shop):
    card = shop.card("Deploys wait.", pinned=True)
    # The hook does not know this spelling for its own machine.
    user.point_at(user.account.url.replace("127.0.0.1", "LOCALHOST"))
    assert card["id"] in shop.hook("SessionStart", "s1")
    assert shop.hook("SessionStart", "s" * 300) == ""
    assert shop.status()["last_error"]["message"].startswith("session_id: longer than")


def test_a_misspelt_switch_is_reported(user, shop):
    shop.hook("SessionStart", "s1", env={"AWARENESS_CAPTURE": " Off ", "AWARENESS_INJECT": "Yes"})
    assert user.json(shop.folder, "status")["hosts"] == {}
    shop.hook("SessionStart", "s2", env={"AWARENESS_CAPTURE": "of"})
    assert shop.status()["last_error"]["message"].startswith("AWARENESS_CAPTURE must be 0 or 1")


def test_a_folder_that_was_never_connected_is_left_in_peace(user, shop):
    shop.card("Deploys wait.", pinned=True)
    for folder in (user.repository("other"), user.repository("shop/vendored"), user.home):
        assert shop.hook("SessionStart", "s1", cwd=folder, env=user.signed_in()) == ""
        assert shop.exchange("s1", CENTS, "Noted.", cwd=folder, env=user.signed_in()) == ""
    assert not (user.data / "hooks").exists()


@pytest.mark.parametrize("first", ["hook", "import"])
def test_a_turn_is_stored_once_whichever_way_it_comes_first(user, shop, transcript, first):
    lines = [claude(0, "user", CENTS), claude(1, "assistant", "Looking.")]
    lines += [
        claude(2, "assistant", "Done."),
        claude(3, "user", "yes"),
        claude(4, "assistant", "Ok."),
    ]

    def by_import():
        user.run(shop.folder, "import", write_lines(transcript, lines))

    def by_hook():
        shop.exchange("s1", CENTS, "Done.")
        shop.exchange("s1", "yes", "Ok.")
        shop.events()

    for way in (by_hook, by_import) if first == "hook" else (by_import, by_hook):
        way()
    shop.hook("SessionEnd", "s1", transcript_path=transcript)
    assert shop.said() == [CENTS, "Looking.\n\nDone.", "yes", "Ok."]


def test_a_transcript_that_lags_behind_its_events_doubles_nothing(shop, transcript):
    options = {"transcript_path": transcript}
    shop.hook("UserPromptSubmit", "s1", prompt=CENTS, **options)
    shop.events()
    write_lines(transcript, [claude(0, "user", CENTS), claude(1, "assistant", "Looking.")])
    shop.hook("Stop", "s1", last_assistant_message="Done.", **options)
    assert shop.said() == [CENTS, "Done."]
    write_lines(transcript, [claude(2, "assistant", "Done.")], "a")
    shop.hook("SessionEnd", "s1", **options)
    assert shop.said() == [CENTS, "Looking.\n\nDone."]


def test_a_turn_that_was_deleted_does_not_come_back_from_the_transcript(user, shop, transcript):
    shop.exchange("s1", CENTS, "Done.")
    shop.events()
    shop.memory.call(
        "POST", f"/memories/{shop.memory.memory_id}/content/delete", {"session_id": "s1"}
    )
    lines = [
        claude(0, "user", CENTS),
        claude(1, "assistant", "Hm."),
        claude(2, "assistant", "Done."),
    ]
    assert user.json(shop.folder, "import", write_lines(transcript, lines))["deleted"] == {
        "event": 2
    }
    shop.hook("PostCompact", "s1", compact_summary=CENTS)
    assert shop.said("compaction_summary") == []


def test_a_transcript_that_is_written_anew_is_read_anew(shop, transcript):
    write_lines(transcript, [claude(n, "user", f"Old {n}") for n in range(5)])
    shop.hook("Stop", "s1", transcript_path=transcript)
    shop.events()
    write_lines(transcript, [claude(0, "user", "Old 0"), claude(7, "user", "New")])
    shop.hook("Stop", "s1", transcript_path=transcript)
    assert shop.said()[4:] == ["Old 4", "New"]


def test_a_fork_is_not_told_what_it_has_inherited(shop, transcript):
    for session in ("s1", "fork"):
        write_lines(transcript, [claude(0, "user", CENTS, session)])
        shop.hook("Stop", session, transcript_path=transcript)
        assert shop.said() == [CENTS]
    told = [shop.hook("UserPromptSubmit", x, prompt="invoice totals?") for x in ("fork", "new")]
    assert [CENTS in each for each in told] == [False, True]


def test_what_was_said_with_capture_off_stays_out_of_forks_and_summaries_too(shop, transcript):
    def now(n, text, session):
        return claude(n, "user", text, session) | {"timestamp": datetime.now(UTC).isoformat()}

    private = now(0, "Off the record", "s1")
    write_lines(transcript, [private])
    shop.hook("Stop", "s1", transcript_path=transcript, env={"AWARENESS_CAPTURE": "off"})
    for n, session in enumerate(["s1", "fork"], 1):
        shop.hook("SessionStart", session)
        write_lines(
            transcript, [private | {"sessionId": session}, now(n, f"In {session}", session)]
        )
        shop.hook("PostCompact", session, transcript_path=transcript, compact_summary="Off the")
        shop.events()
    assert (shop.said(), shop.said("compaction_summary")) == (["In s1", "In fork"], [])


def test_a_conversation_that_moves_leaves_each_exchange_where_it_was_asked(user, shop, transcript):
    blog, module = user.project("blog"), user.repository("shop/vendor")
    places = [user.home, shop.folder, module, blog.folder, user.repository("other"), shop.folder]
    for n, (here, then) in enumerate(pairwise(places)):
        asked = claude(2 * n, "user", f"Prompt {n}", cwd=here)
        write_lines(
            transcript, [asked, claude(2 * n + 1, "assistant", f"Answer {n}", cwd=then)], "a"
        )
        options = {"cwd": then, "env": {"CLAUDE_PROJECT_DIR": str(shop.folder)}}
        shop.hook("PostCompact", "s1", transcript_path=transcript, compact_summary="All", **options)
        shop.events()
    write_lines(user.home / ".claude/projects/p/s1.jsonl", []).write_text(transcript.read_text())
    assert shop.said() == ["Prompt 1", "Answer 1", "Prompt 2", "Answer 2"]
    for project in (shop, blog):
        user.run(project.folder, "import", "--history")
        assert project.said("compaction_summary") == []
    assert (len(shop.said()), blog.said()) == (4, ["Prompt 3", "Answer 3"])


def test_an_answer_that_a_stop_hook_prolongs_or_that_the_host_wrote_doubles_nothing(
    shop, transcript
):
    write_lines(transcript, [claude(0, "user", CENTS), claude(1, "assistant", "Fixed.")])
    for answer in ("Fixed.", "Lint too.", "API Error: 529"):
        shop.hook("Stop", "s1", transcript_path=transcript, last_assistant_message=answer)
        shop.events()
    feedback = claude(2, "user", "Stop hook feedback:\nLint fails", isMeta=True)
    write_lines(transcript, [feedback, claude(3, "assistant", "Lint too.")], "a")
    shop.hook("SessionEnd", "s1", transcript_path=transcript)
    assert shop.said() == [CENTS, "Fixed.", "Lint too."]


def test_turns_wait_privately_while_the_server_is_down_and_each_arrives_once(user, shop):
    shop.card("Deploys wait.", pinned=True)
    user.point_at(f"http://127.0.0.1:{free_port()}")
    assert shop.hook("SessionStart", "s0") == ""

    def converse(n):
        for k in range(2):
            shop.exchange(
                f"s{n}", f"Prompt {n}.{k}", f"Answer {n}.{k}", host=("claude-code", "codex")[n % 2]
            )

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(converse, range(4)))
    eventually(lambda: not shop.spooled("notes"))
    status = shop.status()
    assert (status["waiting"], status["last_capture"]) == (8, None)
    assert "Cannot reach" in status["last_error"]["message"]
    # Not the drafts, which a sender may be renaming.
    kept = [user.data / "hooks", *(user.data / "hooks").rglob("[!.]*")]
    assert {stat.S_IMODE(x.stat().st_mode) for x in kept} == {0o700, 0o600}

    sent_again = {path: path.read_bytes() for path in shop.spooled("outbox")}
    user.point_at(user.account.url)
    assert "Deploys wait." in shop.hook("UserPromptSubmit", "s0", prompt="go on")
    assert len(shop.said()) == len(set(shop.said())) == 17
    for path, content in sent_again.items():
        path.write_bytes(content)
    shop.hook("SessionEnd", "s0")
    assert len(shop.said()) == 17
    assert shop.status()["waiting"] == 0


def test_a_turn_that_the_server_refuses_is_set_aside_and_holds_up_no_other(shop):
    shop.hook("UserPromptSubmit", "s" * 300, prompt="Refused")
    shop.exchange("s1", CENTS, "Noted.")
    assert shop.said() == [CENTS, "Noted."]
    assert "Refused" in shop.spooled("refused")[0].read_text()
    status = shop.status()
    assert status["refused"] == 1 and "session_id" in status["last_error"]["message"]


class Failing(StandIn):
    status = 500

    def answer(self, method, path, fields):
        return self.status, {"detail": f"It says {self.status}."}


@pytest.mark.parametrize("status", [401, 402, 404, 429, 500, 503])
def test_nothing_is_lost_to_a_server_that_refuses_everything(user, shop, status):
    with Failing() as failing:
        failing.status = status
        user.point_at(failing.url)
        assert shop.exchange("s1", CENTS, "Noted.") == ""
        eventually(lambda: not shop.spooled("notes"))
        assert f"It says {status}." in shop.status()["last_error"]["message"]
    user.point_at(user.account.url)
    shop.hook("SessionEnd", "s1")
    assert shop.said() == [CENTS, "Noted."]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_hangs_does_not_keep_the_hook(user, shop, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        user.point_at(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")
        assert shop.hook("UserPromptSubmit", "s1", prompt=CENTS) == ""
        assert "in time" in next(user.data.glob("hooks/*/health/*.error")).read_text()
    user.point_at(user.account.url)
    shop.hook("SessionEnd", "s1")
    assert shop.said() == [CENTS]


def test_input_that_never_ends_does_not_keep_the_hook(user, shop):
    with subprocess.Popen(
        [AWARENESS, "hook", "codex"], stdin=subprocess.PIPE, env=user.env
    ) as hook:
        assert hook.wait(120) == 0


def test_no_input_and_no_argument_makes_it_fail_or_print(user, shop, tmp_path):
    event = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(shop.folder)}
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    odd = [
        *({name: value} for name in event for value in (None, 7, ["x"], "\0", "../../x")),
        *({"transcript_path": x} for x in ("/", "/dev/zero", "\0", str(tmp_path / "binary"))),
        {"hook_event_name": "UserPromptSubmit", "prompt": {"a": 1}},
    ]
    inputs = [
        b"",
        b"\xff\xfe",
        b"[]",
        b"{",
        b"[" * 10**5,
        *(json.dumps(event | x).encode() for x in odd),
    ]
    runs = [(["claude-code"], each) for each in inputs]
    runs += [(each, json.dumps(event).encode()) for each in ([], ["vim"], ["cursor", "--x"])]
    for arguments, given in runs:
        done = user.run(shop.folder, "hook", *arguments, stdin=given)
        assert done.stdout + done.stderr == ""
    shop.exchange("s1", "A \0 and a \ud800 in it", "Noted.")
    assert shop.said() == ["A \ufffd and a \ufffd in it", "Noted."]


def full(n, tokens):
    return claude(
        n, "assistant", f"Step {n}.", message={"usage": {"cache_read_input_tokens": tokens}}
    )


@pytest.mark.parametrize(
    ("tokens", "variables", "checkpoints"),
    [
        (149_000, {}, 0),
        (150_000, {}, 1),
        (150_000, {"CONTEXT_GUARD_SECONDS": "0"}, 2),
        (150_000, {"CONTEXT_GUARD": "0"}, 0),
        (49_000, {"CONTEXT_WINDOW": "60000"}, 0),
        (49_000, {"CONTEXT_WINDOW": "60000", "CONTEXT_GUARD_TOKENS": "1000"}, 1),
        (100_000, {"CONTEXT_GUARD_PERCENT": "50"}, 1),
        (150_000, {"CONTEXT_GUARD_PERCENT": "most"}, 1),
    ],
)
def test_the_guard_follows_its_settings(shop, transcript, tokens, variables, checkpoints):
    env = {f"AWARENESS_{name}": value for name, value in variables.items()}
    write_lines(transcript, [claude(0, "user", CENTS)])
    for n in (1, 2):
        shop.hook(
            "Stop", "s1", transcript_path=write_lines(transcript, [full(n, tokens)], "a"), env=env
        )
        shop.events()
    assert len(shop.said("context_checkpoint")) == checkpoints
    shop.hook("PreCompact", "s1", transcript_path=transcript, env=env)
    assert len(shop.said("context_checkpoint")) == checkpoints + ("CONTEXT_GUARD" not in variables)


def test_history_finds_this_projects_conversations_in_every_host_and_no_others(user, shop):
    home, worktree = user.home, user.folder / "elsewhere"
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["commit", "--allow-empty", "-m", "A"], ["worktree", "add", worktree]):
        subprocess.run([*git, *arguments], cwd=shop.folder, env=user.env, check=True)
    ours = [shop.folder, shop.folder / "since/deleted", worktree]
    others = [user.repository("shop-two"), user.repository("shop/vendored"), user.folder]
    expected = []
    for n, folder in enumerate([*ours, *others]):
        said = {
            host: [("user", f"{host} in {folder}")]
            for host in ("claude", "codex", "gemini", "one", "two")
        }
        expected += [each[0][1] for each in said.values() if folder in ours]
        lines = [claude(n, *said["claude"][0], f"s{n}", folder)]
        write_lines(home / f".claude/projects/same-name/s{n}.jsonl", lines)
        write_lines(
            home / f".codex/sessions/2026/03/01/rollout-{n}.jsonl",
            codex(said["codex"], f"c{n}", folder),
        )
        write_lines(
            home / f".gemini/tmp/p{n}/chats/session-1.jsonl", gemini(said["gemini"], f"g{n}")
        )
        (home / f".gemini/tmp/p{n}/.project_root").write_text(str(folder))
        for version, name in enumerate(["one", "two"], 1):
            opencode(
                home / ".local/share/opencode/opencode.db",
                version,
                f"{name}{n}",
                said[name],
                folder,
                first=10 * n + version,
            )
    assert user.json(worktree, "import", "--history", "--dry-run")["added"] == {"event": 15}
    assert shop.said() == []
    user.run(shop.folder, "import", "--history")
    assert sorted(shop.said()) == sorted(expected)
    refusal = user.run(others[0], "import", "--history", check=False)
    assert refusal.returncode == 1 and "awareness install" in refusal.stderr


@pytest.mark.slow
def test_a_hook_starts_a_detached_server_again_but_not_after_down(tmp_path):
    server = migrated(DetachedServer(tmp_path / "server"))
    user = User(tmp_path, None)
    user.data, user.env = server.data, user.env | {"AWARENESS_DATA_DIR": str(server.data)}
    folder = user.repository("shop")

    def prompt(text):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": text}
        user.run(folder, "hook", "codex", stdin=json.dumps(event).encode())

    def found(word):
        return user.run(folder, "recall", word, check=False).stdout

    with server:
        user.run(folder, "connect")
        server.lose_power()
        prompt("Said after the reboot")
        eventually(lambda: "Said after the reboot" in found("reboot"), 180)
    prompt("Said after down")
    eventually(lambda: list(server.data.glob("hooks/*/outbox/*.json")))
    assert user.json(folder, "status", check=False)["health"] is None
