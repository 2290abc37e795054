"""Agents of many tenants that write, recall and work, and note down all that they are told."""

import itertools
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.notes import PROJECT_NOTES

LEASE_SECONDS = 4
SESSION = "workload"


class Tenant:
    def __init__(self, account):
        self.account, self.home = account, f"/memories/{account.memory_id}"
        self.tasks = f"{self.home}/insights/action-items"
        self.sent, self.acknowledged, self.posted = set(), set(), set()
        self.recalls, self.unanswered_recalls = [], []
        # A task's id and the number of a claim on it, for each time that an agent was told so.
        self.claims, self.finishes = [], []


class Workload:
    def __init__(self, accounts, agents, seed, pause):
        self.tenants = [Tenant(each) for each in accounts]
        self.seed, self.agents, self.pause = seed, agents, pause
        self.answers, self.refusal_seconds, self.phase = Counter(), defaultdict(list), ""
        self._counting, self._over = threading.Lock(), threading.Event()
        self._numbers = itertools.count()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.agents)
        self._runs = [self._pool.submit(self._agent, n) for n in range(self.agents)]
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._pool.shutdown()
        self.raise_what_failed()

    def raise_what_failed(self):
        for run in self._runs:
            if run.done():
                run.result()

    def _agent(self, number):
        chance = random.Random(f"{self.seed} {number}")
        steps = [self._record, self._record, self._recall, self._post, self._work, self._work]
        while not self._over.wait(chance.uniform(0, 2 * self.pause)):
            chance.choice(steps)(chance.choice(self.tenants), chance, f"agent-{number}")

    def _send(self, what, tenant, method, path, body, **options):
        """Returns the reply, or nothing for a 503. Any other failure fails the run."""
        phase, began = self.phase, time.monotonic()
        try:
            response = tenant.account.http.request(method, path, json=body, **options)
        except (httpx.RemoteProtocolError, httpx.ReadError):
            # A process died between its reply's head and its body, and the proxy can only hang up.
            return None
        if response.status_code == 503:
            assert int(response.headers["Retry-After"]) > 0
            assert response.json()["error"]["code"] == "UNAVAILABLE"
            self.refusal_seconds[phase].append(time.monotonic() - began)
        else:
            assert response.status_code < 300, (what, response.status_code, response.text)
        with self._counting:
            self.answers[phase, what if response.is_success else "refused"] += 1
        return response.json() if response.is_success else None

    def _record(self, tenant, chance, role):
        """Some writers retry under an Idempotency-Key. Automatic capture sends once."""
        number = next(self._numbers)
        texts = [
            f"{chance.choice(PROJECT_NOTES)} {number}.{n}" for n in range(chance.randint(1, 3))
        ]
        tenant.sent.update(texts)
        events = [{"content": text, "session_id": SESSION} for text in texts]
        # With repeats kept, a write that was made twice would show.
        body = {"memory_id": tenant.account.memory_id, "events": events, "skip_duplicates": False}
        headers = {"Idempotency-Key": str(number)} if chance.random() < 0.5 else {}
        while not self._send("record", tenant, "POST", "/mcp/events", body, headers=headers):
            if not headers or self._over.wait(0.2):
                return
        tenant.acknowledged.update(texts)

    def _recall(self, tenant, chance, role):
        body = {"query": chance.choice(PROJECT_NOTES)}
        answered = self._send("recall", tenant, "POST", f"{tenant.home}/retrieve", body)
        (tenant.recalls if answered else tenant.unanswered_recalls).append(role)

    def _post(self, tenant, chance, role):
        body = {"title": f"Task {next(self._numbers)}"}
        if task := self._send("post", tenant, "POST", tenant.tasks, body):
            tenant.posted.add(task["id"])

    def _work(self, tenant, chance, role):
        wanted = {"agent_role": role, "lease_seconds": LEASE_SECONDS}
        claim = self._send("claim", tenant, "POST", f"{tenant.tasks}/claim", wanted)
        if not (task := claim and claim["task"]):
            return
        tenant.claims.append((task["id"], task["claims"]))
        # Now and then an agent stalls past its lease, and comes back to finish all the same.
        if chance.random() < 0.03:
            self._over.wait(LEASE_SECONDS + 1)
        finish = {"status": "done", "claim_token": claim["claim_token"], "result": f"By {role}."}
        reply = self._send("finish", tenant, "PATCH", f"{tenant.tasks}/{task['id']}", finish)
        if reply and reply["status"] == "done":
            tenant.finishes.append((task["id"], task["claims"]))
