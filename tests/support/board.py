"""The board's calls, for a client in the test's process and for one on a real socket."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


class BoardCalls:
    def post_task(self, title, **fields):
        return self.on_board("POST", "", {"title": title, **fields})["id"]

    def post_tasks(self, tasks):
        return [each["id"] for each in self.on_board("POST", "", {"tasks": tasks})["action_items"]]

    def task(self, task_id):
        return self.on_board("GET", f"/{task_id}")

    def board(self, parameters=""):
        return self.on_board("GET", f"?{parameters}")

    def move(self, task_id, status="", **fields):
        return self.on_board("PATCH", f"/{task_id}", {"status": status, **fields})

    def claim(self, task_id, role="", **fields):
        """Returns the token."""
        return self.move(task_id, "claimed", agent_role=role, **fields)["claim_token"]

    def claim_next(self, role="", **fields):
        return self.on_board("POST", "/claim", {"agent_role": role, **fields})

    def lead(self, task_id, action, **fields):
        """Approve, reject, cancel, retry or comments."""
        return self.on_board("POST", f"/{task_id}/{action}", fields)

    def report(self, task_id, token, **fields):
        return self.on_board("POST", f"/{task_id}/runs", {"claim_token": token, **fields})

    def runs(self, task_id):
        return self.on_board("GET", f"/{task_id}/runs")["runs"]

    def logs(self, task_id, parameters=""):
        return self.on_board("GET", f"/{task_id}/logs?{parameters}")

    def history(self, task_id):
        return self.on_board("GET", f"/{task_id}/history?limit=500")["history"]

    def actions(self, task_id):
        return [entry["action"] for entry in self.history(task_id)]


def at_once(calls):
    """Each on a thread of its own, all let go together."""
    gate = threading.Barrier(len(calls))

    def run(call):
        gate.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def server_sent_events(lines):
    """Each event as its id, its name and its data."""
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "data" in fields:
            yield int(fields["id"]), fields["event"], json.loads(fields["data"])
        fields = {}


@contextmanager
def following(account, after=None):
    headers = {} if after is None else {"Last-Event-ID": str(after)}
    path = f"/memories/{account.memory_id}/events/stream"
    with account.http.stream("GET", path, headers=headers) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        assert response.headers["X-Accel-Buffering"] == "no"
        yield server_sent_events(response.iter_lines())
