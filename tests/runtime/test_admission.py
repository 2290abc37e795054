"""The order in which a web process lets tenants' requests in."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from uuid import uuid4

import pytest

from awareness.core.errors import TimedOut, Unavailable
from awareness.serving import admission, bodies, tenants


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


class Crowd:
    """Requests that stay inside the gate until they are told to leave. "?" is a stranger."""

    def __init__(self, threads):
        self.gate, self.inside, self.requests = admission.Gate(threads), [], []

    async def arrive(self, *names):
        self.requests += [asyncio.create_task(self._request(name)) for name in names]
        return await self._settled()

    async def leave(self, name):
        return await self._tell(name, "leave")

    async def give_way(self, name):
        return await self._tell(name, "give way")

    async def wait(self, seconds):
        admission.time.now += seconds
        self.gate._admit()
        return await self._settled()

    async def use_much(self, name):
        for _ in range(3):
            await self.arrive(name)
            await self.wait(admission.TURN_SECONDS)
            await self.leave(name)

    async def _tell(self, name, what):
        next(told for each, told in self.inside if each == name).set_result(what)
        return await self._settled()

    async def _request(self, name):
        async with self.gate.place(admission.STRANGERS if name == "?" else name) as place:
            while await self._told(name) == "give way":
                await self.gate.next_turn(place)

    async def _told(self, name):
        self.inside.append(entry := (name, asyncio.Future()))
        try:
            return await entry[1]
        finally:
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
def time_stands_still(monkeypatch):
    monkeypatch.setattr(admission, "time", Clock())


def test_a_workspace_alone_has_all_threads_but_one_however_much_it_uses():
    async def scene(crowd):
        await crowd.use_much("a")
        assert await crowd.arrive("?", *"a" * 9) == "?aaaaaa"
        await crowd.leave("?")
        assert await crowd.arrive("b") == "aaaaaaab"

    played(scene, threads=8)


def test_workspaces_that_use_little_take_turns():
    async def scene(crowd):
        assert await crowd.arrive(*"abaaacd") == "ab"
        assert [await crowd.leave(name) for name in "abc"] == ["ba", "ac", "ad"]

    played(scene, threads=2)


@pytest.mark.parametrize("flood", "a?")
def test_a_busy_one_runs_one_at_a_time_and_after_those_that_have_used_less(flood):
    async def scene(crowd):
        await crowd.use_much(flood)
        assert await crowd.arrive("b", *flood * 6, "c") == "bc"
        assert [await crowd.leave(name) for name in "bc"] == ["c", flood]
        assert await crowd.leave(flood) == flood
        assert await crowd.arrive("b") == f"{flood}b"
        assert await crowd.leave(flood) == "b"

    played(scene)


def test_a_busy_workspace_is_not_starved_by_others_that_never_pause():
    async def scene(crowd):
        await crowd.use_much("a")
        assert await crowd.arrive(*"ba") == "b"
        for last, newcomer in pairwise("bcdefghijk"):
            await crowd.wait(0.1)
            await crowd.arrive(newcomer)
            inside = await crowd.leave(last)
        assert "a" in inside

    played(scene)


def test_a_workspace_is_alone_again_once_its_neighbour_has_been_away():
    async def scene(crowd):
        await crowd.arrive("b")
        await crowd.leave("b")
        await crowd.wait(admission.NEIGHBOUR_SECONDS)
        await crowd.use_much("a")
        assert await crowd.arrive(*"aaaa") == "aaa"

    played(scene)


def test_slow_requests_do_not_hold_up_their_workspace_but_take_half_of_the_threads_at_most():
    async def scene(crowd):
        await crowd.use_much("a")
        assert await crowd.arrive(*"baaaaaa") == "b"
        assert await crowd.wait(admission.TURN_SECONDS) == "ba"
        assert await crowd.wait(admission.TURN_SECONDS) == "baa"
        assert await crowd.wait(5) == "baaaa"

    played(scene, threads=8)


def test_a_long_request_gives_way_between_its_turns_and_keeps_its_thread():
    async def scene(crowd):
        await crowd.use_much("a")
        assert await crowd.arrive(*"aba") == "ab"
        assert await crowd.give_way("a") == "b"
        # The one before it in the queue has no thread to run on.
        assert await crowd.leave("b") == "a"
        await crowd.leave("a")
        assert [each.done() for each in crowd.requests[-3:]] == [True, True, False]

    played(scene, threads=2)


def test_two_workspaces_with_slow_requests_leave_a_thread_for_a_third():
    async def scene(crowd):
        assert await crowd.arrive(*"abababab") == "aba"
        assert await crowd.arrive("c") == "abac"

    played(scene)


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
        assert tenants.workspace_of(credential) is admission.STRANGERS
        tenants.learn(credential, workspace)
    assert [*map(tenants.workspace_of, [*credentials, b""])] == [workspace] * 3 + [None]
    tenants.learn(b"one more", workspace)
    assert tenants.workspace_of(credentials[0]) is admission.STRANGERS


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
