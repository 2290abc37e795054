"""The supervisor, with children that only sleep."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.supervisor import Child, Supervisor, is_alive

SLEEP = ["sleep", "600"]
# As on macOS, where a child is not told of its parent's death.
KILLED = """
import os, pathlib, sys
from awareness.runtime import supervisor
from awareness.runtime.folders import DataFolder
supervisor._prctl = None
with supervisor.Supervisor(DataFolder(pathlib.Path(sys.argv[1]))) as running:
    running.start(supervisor.Child("Sleeper", ["sleep", "600"]))
    os._exit(0)
"""


class Done(Exception):
    pass


@pytest.fixture
def data(tmp_path):
    return DataFolder(tmp_path / "data")


@pytest.fixture
def orphan(data):
    subprocess.run([sys.executable, "-c", KILLED, data.path], check=True)
    process = psutil.Process(data.read("children.json")["Sleeper"]["pid"])
    yield process
    with suppress(psutil.NoSuchProcess):
        process.kill()


def step_clock(monkeypatch, seconds):
    """Linux reckons a process's start from the time of the boot, which moves with the clock."""
    platform, booted = psutil._psplatform, psutil.boot_time()
    monkeypatch.setattr(platform, "boot_time", lambda: booted + seconds)


def keep_running(supervisor, monkeypatch, *, until):
    deadline, sleep = time.monotonic() + 60, time.sleep

    def pause(seconds):
        assert time.monotonic() < deadline, "It did not happen."
        if until():
            raise Done
        sleep(seconds)

    with monkeypatch.context() as patch, pytest.raises(Done):
        patch.setattr(time, "sleep", pause)
        supervisor.keep_running()


@pytest.mark.parametrize("seconds", [2, -3600])
def test_children_are_stopped_after_a_step_of_the_clock(data, monkeypatch, seconds):
    with Supervisor(data) as supervisor:
        supervisor.start(child := Child("Sleeper", SLEEP))
        step_clock(monkeypatch, seconds)
    assert child.process.returncode == -signal.SIGTERM


@pytest.mark.parametrize("seconds", [0, 2, -3600])
def test_what_a_killed_supervisor_left_is_stopped(data, orphan, monkeypatch, seconds):
    step_clock(monkeypatch, seconds)
    assert is_alive(orphan)
    with Supervisor(data):
        assert not is_alive(orphan)


def test_a_renamed_folder_keeps_its_children_and_a_copy_has_none(data, orphan, tmp_path):
    with Supervisor(DataFolder(shutil.copytree(data.path, tmp_path / "copy"))):
        assert is_alive(orphan)
    with Supervisor(DataFolder(data.path.rename(tmp_path / "renamed"))):
        assert not is_alive(orphan)


def test_a_stranger_with_a_childs_number_is_left_alone(data, orphan):
    with subprocess.Popen(SLEEP) as stranger:
        row = data.read("children.json")["Sleeper"] | {"pid": stranger.pid}
        data.write("children.json", {"Sleeper": row})
        with Supervisor(data):
            alive = stranger.poll() is None
        stranger.kill()
    assert alive


@pytest.mark.parametrize("text", ["", "[1]", json.dumps({"a": 1, "b": {}, "c": {"pid": -1}})])
def test_a_damaged_list_of_children_hinders_neither_start_nor_stop(data, text):
    data.path.mkdir()
    (data.path / "children.json").write_text(text)
    with Supervisor(data) as supervisor:
        supervisor.start(child := Child("Sleeper", SLEEP))
        (data.path / "children.json").write_text(text)
    assert child.process.returncode == -signal.SIGTERM


def test_a_child_that_cannot_be_started_for_a_while_is_tried_again(data, monkeypatch, capfd):
    with Supervisor(data) as supervisor:
        supervisor.start(child := Child("Sleeper", SLEEP, log=data.path / "logs.txt"))
        first = child.process
        child.log = data.path / "missing" / "logs.txt"
        first.kill()
        keep_running(supervisor, monkeypatch, until=lambda: "try again" in capfd.readouterr().err)
        child.log.parent.mkdir()
        keep_running(supervisor, monkeypatch, until=lambda: child.process is not first)
        assert data.read("children.json")["Sleeper"]["pid"] == child.process.pid


def test_with_a_full_disk_children_are_restarted_and_stopped(data, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Supervisor(data) as supervisor:
        supervisor.start(child := Child("Sleeper", SLEEP))
        first = child.process
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            patch.setattr(os, "write", full)
            first.kill()
            keep_running(supervisor, monkeypatch, until=lambda: child.process is not first)
        assert data.read("children.json")["Sleeper"]["pid"] == first.pid
        keep_running(supervisor, monkeypatch, until=lambda: True)
        assert data.read("children.json")["Sleeper"]["pid"] == child.process.pid
    assert child.process.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("then", "said"), [("exit 1", "stopped while starting"), ("sleep 600", "was not ready")]
)
def test_a_failed_start_quotes_the_log_and_names_it(data, monkeypatch, then, said):
    # The shell's own child gets no signal, and is killed only after this long.
    monkeypatch.setattr("awareness.runtime.supervisor.STOP_SECONDS", 0.2)
    log = data.log("slow")
    with Supervisor(data) as supervisor, pytest.raises(CommandError) as failure:
        supervisor.start(child := Child("Slow", ["sh", "-c", f"echo no room; {then}"], log=log))
        while not log.read_text() or (then == "exit 1" and child.process.poll() is None):
            time.sleep(0.01)
        supervisor.wait_until(lambda: False, "Slow", seconds=0.1)
    assert f"Slow {said}" in str(failure.value)
    assert f"{log}, says: no room" in str(failure.value)
