"""One worker of the squad benchmark. It is a process, so that it can be killed at any moment."""

import os
import random
import time

from tests.benchmarks.client import Client

LEASE_SECONDS = 10
WORK_SECONDS = 0.05


def work(url, key, memory_id, role, log_path):
    """Appends to the log what it was told: each claim with its time, and each finish."""
    client, tasks = Client(url, key), f"/api/v1/memories/{memory_id}/insights/action-items"
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    wanted = {"agent_role": role, "lease_seconds": LEASE_SECONDS}
    while True:
        start = time.perf_counter()
        claim = client.send("POST", f"{tasks}/claim", wanted)
        milliseconds = 1000 * (time.perf_counter() - start)
        if not claim["claimed"]:
            # Time spent waiting for a task is not the server's.
            claim = client.send("POST", f"{tasks}/claim", {**wanted, "wait_seconds": 30})
            milliseconds = float("nan")
        if task := claim["task"]:
            os.write(log, f"claimed {task['id']} {task['claims']} {milliseconds}\n".encode())
            time.sleep(random.uniform(0, 2 * WORK_SECONDS))
            result = {"claim_token": claim["claim_token"], "result": f"Done by {role}."}
            reply = client.send("PATCH", f"{tasks}/{task['id']}", {"status": "done", **result})
            os.write(log, f"{reply['status']} {task['id']} {task['claims']} nan\n".encode())
