"""The order in which a web process lets tenants' requests in."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from awareness.core.errors import TimedOut, Unavailable
from awareness.serving import admission, bodies, tenants


class Crowd:
    """Requests that stay inside the gate until they are told to leave."""

    def __init__(self, threads):
        self.gate, self.inside, self.requests = admission.Gate(threads), [], []

    async def arrive(self, *names):
        self.requests += [asyncio.create_task(self._request(name)) for name in names]
        return await self._settled()

    async def leave(self, name):
        next(leave for each, leave in self.inside if each == name).set()
        return await self._settled()

    async def _request(self, name):
        async with self.gate.turn(name):
            self.gate.notice(name)
            self.inside.append(entry := (name, asyncio.Event()))
            await entry[1].wait()
            self.inside.remove(entry)

    async def _settled(self):
        for _ in range(10):
            await asyncio.sleep(0)
        return "".join(name for name, _ in self.inside)


def played(scene, threads=4):
    """On a thread of its own, since Playwright may have a loop running on this one."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, scene(Crowd(threads))).result(timeout=60)


@pytest.fixture(autouse=True)
def nothing_grows_old(monkeypatch):
    monkeypatch.setattr(admission, "FRESH_SECONDS", 600)


def test_a_tenant_alone_has_all_threads_but_one_and_gives_way_to_a_newcomer():
    async def scene(crowd):
        assert await crowd.arrive(*"a" * 9) == "aaa"
        assert await crowd.arrive("b") == "aaab"
        assert [await crowd.leave("a") for _ in range(3)] == ["aab", "ab", "b"]
        assert await crowd.leave("b") == "a"
        # Its backlog is short by now.
        assert [await crowd.leave("a") for _ in range(2)] == ["a", "aa"]

    played(scene)


def test_a_busy_tenant_takes_turns_with_those_who_come_after_it():
    async def scene(crowd):
        assert await crowd.arrive(*"abaaacd") == "ab"
        assert [await crowd.leave(name) for name in "abc"] == ["ba", "ac", "ad"]

    played(scene, threads=2)


def test_a_flood_gives_way_but_is_not_starved(monkeypatch):
    async def scene(crowd):
        assert await crowd.arrive(*"baaaaaa") == "ba"
        assert await crowd.leave("a") == "b"
        crowd.gate._tenants["a"].turn -= admission.FRESH_SECONDS
        assert sorted(await crowd.arrive("c")) == [*"abc"]

    played(scene)


def test_a_slow_request_does_not_hold_up_its_tenant_but_takes_half_at_most(monkeypatch):
    monkeypatch.setattr(admission, "FRESH_SECONDS", 0.01)

    async def scene(crowd):
        await crowd.arrive(*"baaaaaa")
        while await crowd.arrive() != "baaaa":
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        assert await crowd.arrive() == "baaaa"

    played(scene, threads=8)


def test_one_that_waits_too_long_or_is_cancelled_leaves_no_trace(monkeypatch):
    async def scene(crowd):
        await crowd.arrive(*"abc")
        crowd.requests[2].cancel()
        monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", 0)
        await crowd.arrive("d")
        with pytest.raises(Unavailable, match="waiting"):
            await crowd.requests[3]
        assert await crowd.leave("a") == "b"
        assert await crowd.arrive("e") == "be"

    played(scene, threads=2)


def test_a_workspace_is_one_tenant_under_any_of_its_credentials(monkeypatch):
    monkeypatch.setattr(tenants, "REMEMBERED", 3)
    workspace = uuid4()
    credentials = [
        tenants.fingerprint("/mcp", {b"authorization": b"Bearer aw_1"}),
        tenants.fingerprint("/k/awt_1/localhost/mcp", {}),
        tenants.fingerprint("/keys", {b"cookie": b"other=1; awareness_session=2"}),
    ]
    for credential in (*credentials, tenants.fingerprint("/keys", {})):
        assert tenants.guess(credential) == credential
        tenants.learn(credential, workspace)
    assert [*map(tenants.guess, [*credentials, b""])] == [workspace] * 3 + [b""]
    tenants.learn(b"one more", workspace)
    assert tenants.guess(credentials[0]) == credentials[0]

    monkeypatch.setattr(tenants, "MISS_SECONDS", 600)
    for number in range(tenants.MISSES):
        tenants.learn(b"made up %d" % number, None)
    assert [*map(tenants.guess, credentials[:2])] == [b"", workspace]


def test_two_tenants_with_slow_requests_leave_a_thread_for_a_third(monkeypatch):
    monkeypatch.setattr(admission, "FRESH_SECONDS", 0)

    async def scene(crowd):
        assert await crowd.arrive(*"abababab") == "aba"
        assert await crowd.arrive("c") == "abac"

    played(scene)


def test_a_body_that_stalls_or_finds_no_room_is_refused(monkeypatch):
    monkeypatch.setattr(bodies, "READ_SECONDS", 0.01)
    monkeypatch.setattr(bodies, "ALL_BODIES_BYTES", 3 * bodies.IN_MEMORY_BYTES)

    async def large():
        return {"type": "http.request", "body": b"xx" * bodies.IN_MEMORY_BYTES}

    async def scene(_):
        with pytest.raises(TimedOut):
            async with bodies.received(asyncio.Event().wait, 1):
                pass
        for _ in range(2):
            async with bodies.received(large, 0):
                with pytest.raises(Unavailable):
                    async with bodies.received(large, 0):
                        pass

    played(scene)
