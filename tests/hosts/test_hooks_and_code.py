"""The files, commits and branches that hooks record, and what they ask about a file."""

import fcntl
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from tests.support.stand_in import StandIn
from tests.support.transcripts import claude, claude_call, write_lines


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "transcript.jsonl"


@contextmanager
def no_sender(shop):
    """As if one were busy."""
    shop.hook("SessionEnd", "other")
    shop.events()
    with next(shop.user.data.glob("hooks/*/lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def test_turns_that_are_read_late_have_what_was_checked_out_at_the_time(shop, transcript):
    first, worktree = shop.commit(), shop.folder / "trees/task"
    shop.git("worktree", "add", "-b", "task", worktree)
    options = {"transcript_path": transcript, "cwd": worktree}
    with no_sender(shop):
        shop.hook("UserPromptSubmit", "s1", prompt="Go", **options)
        shop.git("-C", worktree, "commit", "--allow-empty", "-m", "Work")
        second = shop.git("rev-parse", "task")
        lines = [claude(0, "user", "Go", cwd=worktree), *claude_call(1, "Edit", worktree / "a.py")]
        lines += [*claude_call(2, "Edit", shop.folder / "b.py"), claude(3, "assistant", "Done.")]
        write_lines(transcript, lines)
        shop.hook("Stop", "s1", last_assistant_message="Done.", **options)
        shop.git("worktree", "remove", worktree)
    shop.hook("SessionEnd", "other")
    assert shop.places() == [([], first, "task"), (["a.py", "b.py"], second, "task")]


def test_turns_keep_their_place_however_the_transcript_lags(user, shop, transcript):
    def hook(event, **fields):
        shop.hook(event, "s1", transcript_path=transcript, **fields)
        shop.events()

    def written(second, role, text):
        line = claude(second, role, text, cwd=shop.folder, gitBranch="stale")
        write_lines(transcript, [line | {"timestamp": datetime.now(UTC).isoformat()}], "a")

    shop.git("checkout", "-b", "one")
    first = shop.commit()
    hook("UserPromptSubmit", prompt="yes")
    written(0, "user", "yes")
    write_lines(transcript, claude_call(1, "Edit", shop.folder / "a.py"), "a")
    hook("Stop", last_assistant_message="One.")
    expected = [([], first, "one"), (["a.py"], first, "one")]
    assert shop.places() == expected

    written(2, "assistant", "One.")
    second = shop.commit()
    hook("UserPromptSubmit", prompt="yes")
    written(3, "user", "yes")
    written(4, "assistant", "Half.")
    hook("PreCompact")
    shop.git("checkout", "-b", "two")
    write_lines(transcript, claude_call(5, "Edit", shop.folder / "b.py"), "a")
    written(6, "assistant", "Two.")
    hook("Stop", last_assistant_message="Two.")
    user.run(shop.folder, "import", transcript)
    assert shop.places() == [*expected, ([], second, "one"), (["b.py"], second, "two")]


class Listening(StandIn):
    """It tells of one card, whatever the file."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def answer(self, method, path, fields):
        self.asked.append((fields.get("files"), fields.get("opening")))
        return {"text": "" if fields["told"].get("ids") else "Careful", "told": {"ids": ["card"]}}


def opens(shop, file, **fields):
    call = {"tool_name": "Read", "tool_input": {"file_path": file}}
    return shop.hook("PreToolUse", "s1", **call, **fields)


def test_parallel_calls_ask_once_for_each_file_and_are_told_once(user, shop):
    files = ["a.py", shop.folder / "a.py", "./a.py", "b.py", "../outside.py", ".git/config"]
    with Listening() as server, ThreadPoolExecutor(3) as threads:
        user.point_at(server.url)
        told = list(threads.map(lambda each: opens(shop, each), files))
        assert sorted(server.asked) == [(["a.py"], ""), (["b.py"], "")]
        assert told.count("Careful") == 1
        # No sender has run.
        assert not shop.spooled("notes") and not list(user.data.glob("hooks/*/lock"))

        assert opens(shop, "a.py", agent_id="helper") == "Careful"
        assert opens(shop, "c.py", env={"AWARENESS_INJECT": "0"}) == ""
        shop.hook("PreCompact", "s1", env={"AWARENESS_CAPTURE": "0"})
        assert opens(shop, "a.py") == "Careful"
        assert server.asked[2:] == [(["a.py"], "")] * 2


def test_a_server_that_hangs_holds_up_one_tool_call_and_not_the_next(user, shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        user.point_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert opens(shop, "a.py") == ""
    with Listening() as server:
        user.point_at(server.url)
        assert (opens(shop, "b.py"), server.asked) == ("", [])
        shop.hook("UserPromptSubmit", "s1", prompt="Go", env={"AWARENESS_CAPTURE": "0"})
        opens(shop, "a.py")
        assert server.asked[-1] == (["a.py"], "")
