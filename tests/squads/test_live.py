"""Streams and long polls, on a running server."""

import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import httpx
import pytest

from tests.support.api import tool_call, tool_result
from tests.support.board import at_once, following
from tests.support.server import Account, Server, eventually
from tests.support.template import migrated


def test_a_change_in_one_process_reaches_a_stream_in_another(account, second_web):
    account.post_task("Before the stream began")
    title = "Line\nbreaks\u2028and\r\n\nevent: forged"
    with following(account.via(second_web)) as events:
        task = account.post_task(title)
        number, name, data = next(events)
        assert (number, name, data["task"]["title"]) == (2, "task_created", title)
        account.claim(task, "worker-1", lease_seconds=1)
        changes = [(name, data["action"], data["status"]) for _, name, data in islice(events, 2)]
        assert changes == [
            ("task_updated", "claimed", "claimed"),
            ("task_updated", "lapsed", "open"),
        ]
        account.on_board("DELETE", f"/{task}")
        assert next(events)[1] == "task_deleted"


def test_a_reader_that_keeps_reconnecting_misses_nothing(account, second_web):
    both = [account, account.via(second_web)]

    def write(n):
        for step in range(5):
            both[n % 2].move(both[step % 2].post_task(f"Task {n}.{step}"), "done")

    def read():
        seen = [0]
        while seen[-1] < 80:
            with following(both[len(seen) % 2], seen[-1]) as events:
                seen += [number for number, _, _ in islice(events, min(7, 80 - seen[-1]))]
        return seen

    assert at_once([read, *(partial(write, n) for n in range(8))])[0] == [*range(81)]


def test_a_long_log_is_replayed_and_a_cursor_from_the_future_resyncs(account):
    account.post_tasks([f"Task {n}" for n in range(450)])
    with following(account, 0) as events:
        assert [number for number, _, _ in islice(events, 450)] == [*range(1, 451)]
    with following(account, 999) as events:
        assert next(events)[:2] == (450, "resync")
    path = f"/memories/{account.memory_id}/events/stream?last_event_id=-1"
    assert account.http.get(path).status_code == 400


def test_a_revoked_key_hears_no_more(account):
    key = account.call("POST", "/apikeys", {"access": "read"})
    with following(Account(account.url, key["api_key"], account.memory_id)) as events:
        account.call("DELETE", f"/apikeys/{key['id']}")
        account.post_task("Secret")
        assert list(events) == []


def test_waiting_workers_hold_no_thread_and_each_gets_one_task(account, second_web):
    # Five times as many as the process has threads and connections.
    with ThreadPoolExecutor(40) as pool:
        waits = [pool.submit(account.claim_next, f"w{n}", wait_seconds=100) for n in range(40)]
        gate = account.via(second_web).post_task("Gate", status="blocked")
        tasks = account.post_tasks([{"title": f"T{n}", "after": [gate]} for n in range(40)])
        assert account.recall("anything") == []
        assert not any(wait.done() for wait in waits)
        account.via(second_web).move(gate, "done")
        assert sorted(wait.result()["task"]["id"] for wait in waits) == tasks


def test_a_wait_ends_empty_and_works_over_mcp_too(account):
    assert account.claim_next(wait_seconds=1)["claimed"] is False
    account.claim(account.post_task("Soon free"), lease_seconds=1)
    call = tool_call("awareness_task", action="next", wait_seconds=60, memory_id=account.memory_id)
    assert tool_result(account.call("POST", f"{account.url}/mcp", call))["claimed"]


def test_nothing_is_claimed_for_a_worker_that_has_left(account):
    path = f"/memories/{account.memory_id}/insights/action-items/claim"
    with pytest.raises(httpx.ReadTimeout):
        account.http.post(path, json={"agent_role": "gone", "wait_seconds": 100}, timeout=1)
    with following(account) as events:
        task = account.post_task("Late")
        # Waiters wake together, so the one that left has had its chance.
        next(events)
    assert account.claim_next("here")["task"]["id"] == task


def test_a_waiting_worker_wakes_when_paths_are_freed(account):
    ways = [
        lambda task: account.move(task, "done"),
        lambda task: account.move(task, touches=[]),
        lambda task: account.on_board("DELETE", f"/{task}"),
    ]
    for n, free in enumerate(ways):
        holder, waiting = account.post_tasks(
            [{"title": f"{x} {n}", "touches": str(n)} for x in "ab"]
        )
        account.claim(holder)
        with ThreadPoolExecutor() as pool:
            wait = pool.submit(account.claim_next, wait_seconds=100)
            assert not account.claim_next(wait_seconds=1)["claimed"] and not wait.done()
            free(holder)
            assert wait.result()["task"]["id"] == waiting


@pytest.mark.parametrize("route", ["mcp", "mcp/lean"])
def test_nothing_is_claimed_for_a_call_that_its_host_has_cancelled(account, second_web, route):
    call = tool_call("awareness_task", action="next", wait_seconds=100, memory_id=account.memory_id)
    notice = {"method": "notifications/cancelled", "params": {"requestId": call["id"]}}
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(account.call, "POST", f"{account.url}/{route}", call)
        account.claim_next(wait_seconds=1)
        assert account.http.post(f"{second_web}/{route}", json=notice).status_code == 202
        task = account.post_task("Late")
        assert "Cancelled" in wait.result()["error"]["message"]
    assert account.actions(task) == ["created"]
    # The same id may be used again.
    assert "claim_token" in str(account.call("POST", f"{account.url}/{route}", call))


@pytest.mark.slow
def test_all_of_it_works_with_no_redis_or_celery_and_ends_at_shutdown(tmp_path):
    with migrated(Server(tmp_path, AWARENESS_REDIS_URL=f"unix://{tmp_path}/none")) as server:
        account = server.first_account()
        with following(account) as events, ThreadPoolExecutor() as pool:
            account.claim(account.post_task("Orphaned"), lease_seconds=1)
            assert account.claim_next(wait_seconds=60)["claimed"]
            actions = [data["action"] for _, _, data in islice(events, 4)]
            assert actions == ["created", "claimed", "lapsed", "claimed"]
            waiting = pool.submit(account.claim_next, wait_seconds=100)
            eventually(lambda: waiting.running() and account.claim_next(wait_seconds=1))
            server.process.send_signal(signal.SIGINT)
            # Cut off, either would raise.
            assert (list(events), waiting.result()["claimed"]) == ([], False)
