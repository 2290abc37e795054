"""`awareness up --detach`, `awareness down`, and the start that a hook makes."""

import json
import os
import socket
import stat
import subprocess
import time

import httpx
import psutil
import pytest

from awareness.runtime import detached
from awareness.runtime.folders import DataFolder
from awareness.runtime.supervisor import Supervisor, is_alive
from tests.support.detached import DetachedServer, revive
from tests.support.server import Server, eventually
from tests.support.template import migrated

TOKEN = "a-token-for-the-metrics"


@pytest.fixture
def stopped_afterwards(tmp_path):
    server = DetachedServer(tmp_path)
    yield server
    server.stop()


@pytest.mark.slow
def test_it_greets_the_terminal_keeps_keys_out_of_the_log_and_stops(tmp_path):
    folder = tmp_path / "Library" / "Application Support"
    with DetachedServer(folder, OTHER_PROGRAMS_KEY="not-ours-to-keep") as server:
        account = server.first_account()
        account.record("written in the background")
        assert server.output.index(f"{server.program} install") < server.output.index("aw_")
        assert f"`{server.program} down` stops it" in server.output
        link = server.printed(r"Dashboard: (\S+)")
        assert account.key not in server.log and link not in server.log
        for name in ("server.log", "detached.json"):
            assert stat.S_IMODE((server.data / name).stat().st_mode) == 0o600
        assert "not-ours-to-keep" not in (server.data / "detached.json").read_text()
        supervisor = server.supervisor()
        assert os.getsid(supervisor.pid) == supervisor.pid

        assert f"already running at {server.url}" in server.up().stdout
        assert "already running" in server.run("up", "--port", "0", check=False).stderr
        assert revive(server.data) == [True]
        assert server.supervisor() == supervisor

        family = server.family()
        assert server.stop() == "Awareness has stopped.\n"
        assert not any(map(is_alive, family[1:]))
        eventually(lambda: not is_alive(supervisor))
        assert revive(server.data) == [False]
        assert server.stop() == "Awareness is not running.\n"


@pytest.mark.slow
def test_hooks_start_one_server_again_with_its_own_settings(tmp_path):
    project = tmp_path / "shop"
    project.mkdir()
    with migrated(
        DetachedServer(tmp_path, "--local", cwd=project, AWARENESS_METRICS_TOKEN=TOKEN)
    ) as server:
        server.run("record", "kept across a reboot")
        server.lose_power()
        assert revive(server.data, callers=8, AWARENESS_WEB_PROCESSES=3) == [True] * 8
        # This waits for the one that is starting.
        assert "already running" in server.up().stdout
        assert set(server.children()) == {"Postgres", "Valkey", "Web server 1", "Worker", "Beat"}
        with httpx.Client(base_url=server.url, trust_env=False) as web:
            found = web.post("/api/v1/memories/local/retrieve", json={"query": "reboot"})
            assert found.json()["results"][0]["content"] == "kept across a reboot"
            assert web.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert "already running" not in server.log and "Dashboard" not in server.log

        # A start that succeeded leaves no pause behind.
        server.lose_power()
        assert revive(server.data) == [True]
        assert server.stop() == "Awareness has stopped.\n"


@pytest.mark.slow
def test_a_start_in_the_foreground_ends_the_revivals_and_down_stops_it(tmp_path):
    with migrated(DetachedServer(tmp_path)) as earlier:
        earlier.lose_power()
        with Server(tmp_path) as server:
            assert revive(server.data) == [False]
            assert "already running" in earlier.up().stdout
            # As Ctrl-Z does.
            psutil.Process(server.process.pid).suspend()
            server.run("down")
            assert server.process.wait(60) == 0
        assert revive(server.data) == [False]


@pytest.mark.slow
def test_a_copy_of_the_folder_leaves_the_original_alone(tmp_path):
    with migrated(DetachedServer(tmp_path / "original")) as server:
        account, children = server.first_account(), server.children()
        account.record("in both")
        copy = DetachedServer(tmp_path / "copy")
        # Files may vanish while it copies.
        subprocess.run(["cp", "-a", server.data, copy.data], check=False)
        ledger = (copy.data / "children.json").read_text()
        assert revive(copy.data) == [False]
        for command in (["backup", "copy.zip"], ["down"]):
            (copy.data / "children.json").write_text(ledger)
            copy.run(*command)
        assert server.children() == children and all(map(is_alive, children.values()))
        assert account.recall("both") and revive(server.data) == [True]


def test_a_failed_start_gives_its_cause_and_its_log(stopped_afterwards):
    server = stopped_afterwards
    with socket.create_server(("127.0.0.1", server.port)):
        done = server.up(check=False)
    assert done.returncode == 1
    assert f"Port {server.port} is in use" in done.stderr
    assert str(server.data / "server.log") in done.stderr
    assert revive(server.data) == [False]


@pytest.mark.slow
def test_a_server_that_cannot_start_is_tried_ever_more_seldom(stopped_afterwards, monkeypatch):
    server, now = stopped_afterwards, time.time()
    data = DataFolder(server.data)

    def starts_at(seconds):
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        if started := detached.revive(data):
            server.supervisor().wait(60)
        return started

    with socket.create_server(("127.0.0.1", server.port)):
        detached.save_plan(data, detached.plan_here(data, "127.0.0.1", server.port, local=False))
        # The last is a clock that was set back.
        tried = [x for x in (0, 1, 14, 16, 32, 45, 47, -3600) if starts_at(x)]
    assert tried == [0, 16, 47, -3600]
    assert server.log.count("is in use") == 4


@pytest.mark.parametrize("text", ["", "[1]", json.dumps({"port": 1})])
def test_a_damaged_plan_starts_nothing(tmp_path, text):
    (tmp_path / "detached.json").write_text(text)
    assert detached.revive(DataFolder(tmp_path)) is False


def test_down_makes_no_folder_and_stops_no_other_command(tmp_path):
    server = DetachedServer(tmp_path)
    assert (revive(server.data), server.stop()) == ([False], "Awareness is not running.\n")
    assert not server.data.exists()
    with Supervisor(DataFolder(server.data)):
        assert f"Process {os.getpid()} also uses" in server.run("down").stderr
