"""Random moves by three agents, against a model of the rules that knows nothing of the code."""

from collections import Counter
from dataclasses import dataclass, field

from django.db import transaction
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run

from tests.support.api import run_out_lease

# The first two share a key.
ROLES = ["a", "b", "c"]
some_task = st.integers(0, 3)
some_role = st.sampled_from(ROLES)


@dataclass
class Model:
    id: str
    priority: int
    status: str = "open"
    needs: set = field(default_factory=set)
    holder: str = ""
    # Set while there is a lease.
    token: str = ""
    lapses: int = 0
    verifier: str = ""
    # The roles whose lease on it has run out.
    stalled: set = field(default_factory=set)

    def become(self, status, role=""):
        if status != self.status:
            if self.status in ("done", "failed") or status == "open":
                self.verifier = ""
            if self.status in ("done", "failed", "blocked"):
                self.lapses = 0
            if self.status == "open":
                self.holder = role
        if status == "open":
            self.holder = ""
        if status != "doing":
            self.token = ""
        if self.verifier == self.holder:
            self.verifier = ""
        self.status = status


class Board(RuleBasedStateMachine):
    def __init__(self, lead, seen):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.lead, self.seen = lead, seen
        self.clients = dict(zip(ROLES, [lead, lead, lead.narrowed()], strict=True))
        self.tasks, self.stale = [], {}

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def blockers(self, task):
        return {each.id for each in self.tasks if each.id in task.needs and each.status != "done"}

    def reaches(self, start, goal):
        following = [each for each in self.tasks if each.id in start.needs]
        return start is goal or any(self.reaches(each, goal) for each in following)

    def take(self, task, role, reply):
        task.become("claimed", role)
        task.token = self.stale[role, task.id] = reply["claim_token"]

    @initialize(priorities=st.lists(st.integers(0, 2), min_size=4, max_size=4))
    def post(self, priorities):
        for n, priority in enumerate(priorities):
            level = ["high", "medium", "low"][priority]
            self.tasks.append(Model(self.lead.post_task(f"Task {n}", priority=level), priority))
        # From the first step on, there is something to lose.
        self.depend(1, {2})
        self.claim(0, "a")

    @rule(role=some_role)
    def claim_next(self, role):
        ready = [each for each in self.tasks if each.status == "open" and not self.blockers(each)]
        reply = self.clients[role].claim_next(role)
        assert reply["claimed"] == bool(ready)
        if ready:
            task = min(ready, key=lambda each: each.priority)
            assert reply["task"]["id"] == task.id
            self.take(task, role, reply)

    @rule(n=some_task, role=some_role)
    def claim(self, n, role):
        task = self.tasks[n]
        reply = self.clients[role].move(task.id, "claimed", agent_role=role)
        assert reply["claimed"] == (task.status == "open" and not self.blockers(task))
        self.seen[reply.get("reason")] += 1
        if reply["claimed"]:
            self.take(task, role, reply)

    @rule(
        n=some_task,
        role=some_role,
        status=st.sampled_from(["open", "doing", "done", "failed", "blocked"]),
        expected=st.sampled_from(["", "", "", "claimed", "doing"]),
        with_token=st.booleans(),
    )
    def move(self, n, role, status, expected, with_token):
        task = self.tasks[n]
        token = self.stale.get((role, task.id), "") if with_token else ""
        if token and not task.token and status == task.status:
            # It may be a retry, which has a test of its own.
            return
        starts = status == "doing" and task.status != "doing"
        under_lease = task.status == "doing" and task.token
        finishes = status == "done" and task.status != "done" and not under_lease
        ended = task.status in ("done", "failed", "blocked") and task.lapses and task.holder
        guarded = task.token or (ended and role in task.stalled)
        loses = (
            expected not in ("", task.status)
            or token not in ("", task.token)
            or bool(guarded and role != task.holder and status != "open")
            or bool((starts or finishes) and self.blockers(task))
        )
        fields = {"agent_role": role, "expect_status": expected, "claim_token": token}
        reply = self.clients[role].move(task.id, status, **fields)
        assert reply["status"] == ("conflict" if loses else status)
        if loses:
            self.seen[reply["reason"]] += 1
        else:
            task.become(status, role)

    @precondition(lambda self: self.stale)
    @rule(data=st.data(), status=st.sampled_from(["open", "doing", "done"]))
    def come_back_with_a_token(self, data, status):
        role, task_id = data.draw(st.sampled_from([*self.stale]))
        self.move([each.id for each in self.tasks].index(task_id), role, status, "", True)

    @rule()
    def an_hour_passes(self):
        for task in self.tasks:
            if task.token:
                run_out_lease(task.id)
                task.lapses += 1
                task.status = "blocked" if task.lapses == 3 else "open"
                task.stalled.add(task.holder)
                task.holder = task.token = task.verifier = ""
                self.seen["lapse"] += 1

    @rule(n=some_task, role=some_role)
    def attest(self, n, role):
        task = self.tasks[n]
        reply = self.clients[role].move(task.id, verified_by=role)
        own = role == task.holder and not task.verifier
        assert (reply["status"] == "conflict") == own
        self.seen[reply.get("reason")] += 1
        task.verifier = task.verifier or ("" if own else role)

    @rule()
    def holders_attest_their_own_work(self):
        for n, task in enumerate(self.tasks):
            if task.holder:
                self.attest(n, task.holder)

    @rule(n=some_task, others=st.sets(some_task, max_size=2))
    def depend(self, n, others):
        task, needed = self.tasks[n], [self.tasks[each] for each in others]
        body = {"depends_on": [each.id for each in needed]}
        status = self.lead.send("PATCH", f"insights/action-items/{task.id}", body).status_code
        assert status == (409 if any(self.reaches(each, task) for each in needed) else 200)
        if status == 200:
            task.needs = set(body["depends_on"])

    @invariant()
    def the_board_agrees(self):
        board = self.lead.board()
        shown = {each["id"]: each for each in board["action_items"]}
        assert +Counter(board["totals"]) == Counter(each.status for each in self.tasks)
        for task in self.tasks:
            real = shown[task.id]
            assert (real["status"], real.get("holder_role", "")) == (task.status, task.holder)
            assert ("lease_expires_at" in real) == bool(task.token)
            assert set(real.get("blocked_by", [])) == self.blockers(task)
            assert real.get("verified_by", "") == task.verifier


def test_the_board_follows_the_model(agent):
    seen = Counter()
    options = settings(
        max_examples=15,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run(seed(5)(lambda: Board(agent, seen)), settings=options)
    # A run that met none of these would have proved little.
    hard_cases = {"status_changed", "claim_lost", "held_by_another", "dependencies_not_done"}
    assert seen.keys() >= {*hard_cases, "own_work", "lapse"}
