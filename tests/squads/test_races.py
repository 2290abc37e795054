"""Real connections, to two web processes, all at once."""

from collections import Counter
from functools import partial

import httpx
import pytest

from squads.board import moves
from tests.support.api import on_own_connection, tool_call, tool_result
from tests.support.board import at_once

WORKERS = 32


@pytest.fixture
def both(account, second_web):
    return [account, account.via(second_web)]


def race_for(task, clients):
    """The statuses that the workers get. Some of them share a role."""
    claims = [
        partial(clients[n % len(clients)].move, task, "claimed", agent_role=f"worker-{n % 8}")
        for n in range(WORKERS)
    ]
    return Counter(reply["status"] for reply in at_once(claims))


def test_one_of_many_wins_a_claim(both):
    task = both[0].post_task("Contested")
    assert race_for(task, both) == {"claimed": 1, "conflict": WORKERS - 1}
    assert both[0].actions(task) == ["created", "claimed"]


@pytest.mark.parametrize(("guarded", "winners"), [(True, 1), (False, WORKERS)])
@pytest.mark.django_db(transaction=True)
def test_the_control_without_its_guard_the_race_has_many_winners(
    agent, monkeypatch, guarded, winners
):
    class OnOwnConnection:
        def move(self, *arguments, **fields):
            return on_own_connection(partial(agent.move, *arguments, **fields))()

    if not guarded:
        monkeypatch.setattr(moves, "obstacle_to", lambda *_: None)
    assert race_for(agent.post_task("Contested"), [OnOwnConnection()])["claimed"] == winners


def test_one_of_many_wins_on_the_keyless_route(account, second_web):
    task, token = account.post_task("Contested"), account.token()

    def claim(http, n):
        url = f"{(account.url, second_web)[n % 2]}/k/{token}/localhost/mcp"
        wanted = {"task_id": task, "status": "claimed", "agent_role": f"worker-{n}"}
        return tool_result(http.post(url, json=tool_call("awareness_record", **wanted)).json())

    with httpx.Client(trust_env=False, timeout=120) as http:
        replies = at_once([partial(claim, http, n) for n in range(WORKERS)])
    (winner,) = [each for each in replies if each["claimed"]]
    assert {each.get("current_agent_role") for each in replies} == {None, winner["agent_role"]}


def test_many_workers_share_out_few_tasks(both):
    tasks = both[0].post_tasks([f"Task {n}" for n in range(10)])
    replies = at_once([partial(both[n % 2].claim_next, f"w{n}") for n in range(WORKERS)])
    assert sorted(each["task"]["id"] for each in replies if each["claimed"]) == tasks


def test_a_stalled_worker_loses_to_the_next_holder_by_the_real_clock(both):
    first, second = both
    task = first.post_task("Slow")
    stale = first.claim(task, "a", lease_seconds=1)
    fresh = second.claim_next("a", wait_seconds=60)["claim_token"]
    late = [partial(first.move, task, status, claim_token=stale) for status in ("done", "doing")]
    replies = at_once([*late, partial(second.move, task, "doing", claim_token=fresh)])
    assert [each["status"] for each in replies] == ["conflict", "conflict", "doing"]
    assert first.actions(task) == ["created", "claimed", "lapsed", "claimed", "started"]


def patch(client, task, **body):
    path = f"/memories/{client.memory_id}/insights/action-items/{task}"
    return client.http.patch(path, json=body).status_code


def test_a_ring_of_dependencies_added_at_once_is_never_closed(both):
    ring = both[0].post_tasks([f"Task {n}" for n in range(8)])
    links = [partial(patch, both[n % 2], ring[n], depends_on=[ring[n - 1]]) for n in range(8)]
    assert Counter(at_once(links)) == {200: 7, 409: 1}


def test_a_dependency_added_while_it_finishes_blocks_nothing(both):
    for n in range(10):
        first, second = both[0].post_tasks([f"First {n}", f"Second {n}"])
        finish, link = (
            partial(both[0].move, first, "done"),
            partial(both[1].move, second, depends_on=[first]),
        )
        at_once([finish, link])
        assert "blocked_by" not in both[0].task(second)


def test_edits_of_different_fields_both_land_and_of_one_field_clash(both):
    task = both[0].post_task("Old")
    edits = [{"priority": "high"}, {"detail": "New"}]
    assert at_once([partial(patch, x, task, **y) for x, y in zip(both, edits, strict=True)]) == [
        200,
        200,
    ]
    now = both[0].task(task)
    assert (now["priority"], now["detail"]) == ("high", "New")
    titles = [partial(patch, both[n], task, title=f"T{n}", version=now["version"]) for n in (0, 1)]
    statuses = at_once(titles)
    assert sorted(statuses) == [200, 409]
    assert both[0].task(task)["title"] == f"T{statuses.index(200)}"


def test_finishing_posting_and_deleting_at_once_never_deadlock(both):
    tasks = both[0].post_tasks([f"Task {n}" for n in range(24)])
    calls = [partial(both[n % 2].move, task, "done") for n, task in enumerate(tasks[:16])]
    calls += [partial(both[n % 2].on_board, "DELETE", f"/{x}") for n, x in enumerate(tasks[16:])]
    calls += [partial(both[n % 2].post_task, f"New {n}", depends_on=tasks[:16]) for n in range(8)]
    at_once(calls)
    board = both[0].board()
    assert (board["totals"]["done"], board["totals"]["open"], board["total"]) == (16, 8, 24)
    assert not any("blocked_by" in task for task in board["action_items"])


def test_tasks_that_share_a_path_are_never_under_way_at_once(both):
    globs = ["{}/**", "./{}", "{}/a*", "{}/**/*.py"]
    new = [{"title": f"{x} {y}", "touches": [y.format(x)]} for x in "abc" for y in globs]
    tasks = both[0].post_tasks([*new, "Touches nothing"])
    claims = [partial(both[n % 2].move, x, "claimed") for n, x in enumerate(tasks)]
    at_once([*claims, *(partial(both[n % 2].claim_next) for n in range(WORKERS // 2))])
    held = both[0].board("status=claimed")["action_items"]
    assert sorted(each["title"][0] for each in held) == ["T", "a", "b", "c"]


def test_a_cancel_and_a_landing_never_both_win(both):
    for n in range(10):
        token = both[0].claim(task := both[0].post_task(f"Task {n}"))
        path = f"/memories/{both[1].memory_id}/insights/action-items/{task}/cancel"
        land = partial(both[0].move, task, "doing", stage="landing", claim_token=token)
        landed, cancelled = at_once([land, partial(both[1].http.post, path)])
        assert (landed["status"], cancelled.status_code) in [("doing", 409), ("conflict", 200)]
