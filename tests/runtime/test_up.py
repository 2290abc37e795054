"""`awareness up` from the outside, as its user sees it."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
from django.conf import settings

from awareness.runtime.supervisor import is_alive
from memories.embedding.onnx import locate
from tests.support.notes import PARAPHRASE
from tests.support.server import Server, eventually, free_port
from tests.support.template import migrated

MANAGE = str(Path(__file__).parents[2] / "manage.py")


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def healthy(server):
    try:
        return httpx.get(f"{server.url}/readyz", trust_env=False).json()["status"] == "ok"
    except httpx.HTTPError:
        return False


def one_line(done):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def manage(server, *arguments):
    command = [sys.executable, MANAGE, *arguments]
    return subprocess.run(
        command, env=server.env, capture_output=True, text=True, check=True
    ).stdout


def test_the_first_run_prints_settings_and_listens_on_loopback_only(server):
    for client in ("OpenCode", "Claude Code", "Any MCP client", "Dashboard"):
        assert f"\n{client}: " in server.output
    assert healthy(server)
    listening = {
        tuple(each.laddr)
        for process in family(server)
        for each in process.net_connections("tcp")
        if each.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", server.port)}
    assert server.children()["Postgres"].uids().real != 0


def test_a_second_start_on_the_same_folder_is_explained(server):
    line = one_line(server.run("up", "--port", str(free_port()), check=False))
    assert f"already running on {server.data} (process {server.process.pid})" in line


def test_a_busy_port_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        assert f"Port {port} is in use" in one_line(
            Server(tmp_path).run("up", "--port", port, check=False)
        )


def test_an_unreachable_database_is_explained(tmp_path):
    server = Server(
        tmp_path,
        AWARENESS_DATABASE_URL=f"postgres://app@127.0.0.1:{free_port()}/app",
        AWARENESS_REDIS_URL=f"redis://127.0.0.1:{free_port()}",
    )
    assert "Cannot reach Postgres" in one_line(server.run("up", "--port", "0", check=False))


@pytest.mark.slow
def test_every_child_is_restarted_and_ctrl_c_stops_them_all(tmp_path):
    token = "a-token-for-the-metrics"
    with migrated(
        Server(tmp_path, AWARENESS_WEB_PROCESSES=2, AWARENESS_METRICS_TOKEN=token)
    ) as server:
        account = server.first_account()
        account.record("written before the crashes")
        for name, victim in server.children().items():
            victim.kill()
            eventually(lambda name=name, old=victim: server.children().get(name, old) != old)
            eventually(lambda: healthy(server))
        assert server.output.count("restarting it") == len(server.children()) == 6
        eventually(lambda: all(healthy(server) for _ in range(10)))
        account.record("written after the crashes")
        # The processes share a port, so each reports for all, the dead ones included.
        metrics = httpx.get(
            f"{server.url}/metrics", headers={"Authorization": f"Bearer {token}"}, trust_env=False
        )
        assert 'route="/api/v1/mcp/events",status="200"} 2.0' in metrics.text

        # With the supervisor held still, Postgres stays down.
        supervisor, path = psutil.Process(server.process.pid), f"/memories/{account.memory_id}"
        supervisor.suspend()
        try:
            server.children()["Postgres"].kill()
            refused = eventually(lambda: (reply := account.http.get(path)).is_error and reply)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        finally:
            supervisor.resume()
        eventually(lambda: all(account.http.get(path).is_success for _ in range(20)))
        account.wait_for_vectors()
        assert len(account.recall("written crashes")) == 2
        processes = family(server)
        assert server.stop() == 0
    assert [process for process in processes if is_alive(process)] == []


@pytest.mark.slow
@pytest.mark.parametrize("children_hang", [False, True])
def test_the_next_start_recovers_from_kill_9_with_no_network(tmp_path, children_hang):
    with migrated(Server(tmp_path), durable=True) as server:
        account = server.first_account()
        account.record("saved means saved")
        orphans = family(server)
        if children_hang:
            server.children()["Postgres"].suspend()
        server.process.send_signal(signal.SIGKILL)
        server.process.wait()

        with socket.create_server(("127.0.0.1", 0)) as proxy:
            address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
            server.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), address)
            server.start()
            assert account.recall("saved")[0]["content"] == "saved means saved"
            proxy.setblocking(False)
            with pytest.raises(BlockingIOError):
                proxy.accept()
        assert [process for process in orphans if is_alive(process)] == []
        assert "aw_" not in server.output


@pytest.mark.slow
def test_with_no_model_it_runs_on_keywords_and_catches_up(tmp_path, services):
    note, question = PARAPHRASE
    folder = tmp_path / "model"
    with migrated(Server(tmp_path, AWARENESS_EMBEDDING_MODEL=folder)) as server:
        assert "keywords only" in server.output
        account = server.first_account()
        account.record(note)
        assert (len(account.recall("brakes")), account.recall(question)) == (1, [])
        assert account.index() == {"passages": 1, "pending": 1}

        folder.mkdir()
        for name, source in zip(
            ("tokenizer.json", "model.onnx"), locate(download=False), strict=True
        ):
            (folder / name).symlink_to(source)
        account.wait_for_vectors()
        assert eventually(lambda: account.recall(question))[0]["content"] == note


@pytest.mark.slow
def test_with_external_services_nothing_embedded_starts(tmp_path, services):
    with psycopg.connect(settings.DATA.database_url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE external")
    with Server(
        tmp_path,
        AWARENESS_DATABASE_URL=settings.DATA.database_url.removesuffix("postgres") + "external",
        AWARENESS_REDIS_URL=f"{settings.DATA.redis_url}?db=3",
    ) as server:
        assert set(server.children()) == {"Web server 1", "Worker", "Beat"}
        assert not (server.data / "postgres").exists()
        account = server.first_account()
        account.record("kept outside")
        account.wait_for_vectors()


@pytest.mark.slow
def test_manage_py_works_beside_the_server_and_without_it(server, tmp_path):
    count = "from awareness.accounts.models import User; print(User.objects.count())"
    assert int(manage(server, "shell", "-v0", "-c", count)) >= 1
    alone = Server(tmp_path)
    assert "Applying memories.0001" in manage(alone, "migrate")
    assert manage(alone, "dbshell", "--", "-Atc", "SELECT count(*) FROM accounts_user") == "0\n"
    assert not (alone.data / "postgres" / "postmaster.pid").exists()
