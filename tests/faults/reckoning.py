"""After the faults: compare what the agents were told with what the service holds."""

from collections import Counter

from tests.benchmarks.audit import audit, whole_log
from tests.faults.workload import SESSION
from tests.support.server import eventually

_WAITING = "SELECT count(*) FROM memories_vector WHERE model = ''"
_METERED = """
SELECT sum(writes), sum(recalls), sum(growth) FROM billing_usage WHERE memory_id = %(memory)s
"""
_STORED = """
SELECT count(*) + (SELECT count(*) FROM squads_task WHERE memory_id = %(memory)s), sum(size)
FROM memories_event WHERE memory_id = %(memory)s
"""
# What quotas read must agree with what the usage page reads.
_TOTALS_THAT_DIFFER = """
SELECT workspace_id, sum(writes), sum(recalls), sum(growth) FROM billing_usage WHERE share = 0
GROUP BY 1 EXCEPT
SELECT workspace_id, sum(writes), sum(recalls), sum(growth) FROM billing_monthtotal GROUP BY 1
"""


def reckon(cluster, tenants):
    """Returns what was done, and what went wrong."""
    done, wrong = Counter(), Counter()
    with cluster.database() as database:
        _wait_for_every_vector(database)
        for tenant in tenants:
            wrong.update(_writes(tenant) | _board(tenant, done) | _usage(tenant, database))
            done["Writes acknowledged"] += len(tenant.acknowledged)
            done["Recalls answered"] += len(tenant.recalls)
            done["Claims"] += len(tenant.claims)
        wrong["Usage wrong"] += len(database.execute(_TOTALS_THAT_DIFFER).fetchall())
    return dict(done), dict(wrong)


def _wait_for_every_vector(database):
    """Requests go first, so a long run leaves a backlog. It must keep shrinking."""

    def backlog():
        return database.execute(_WAITING).fetchone()[0]

    while before := backlog():
        # A passage that a killed worker had taken up waits for its turn to come round again.
        eventually(lambda before=before: backlog() < before, 180)


def _writes(tenant):
    account, stored = tenant.account, []
    path = f"{tenant.home}/content?session_id={SESSION}&limit=500"
    while page := account.call("GET", f"{path}&offset={len(stored)}"):
        stored += [event["content"] for event in page]
    assert set(stored) <= tenant.sent
    return {
        "Writes lost": len(tenant.acknowledged - set(stored)),
        "Writes doubled": len(stored) - len(set(stored)),
    }


def _board(tenant, done):
    log = whole_log(tenant.account)
    created = {entry["task_id"] for entry in log if entry["action"] == "created"}
    faults = audit(log, dict.fromkeys(created, ()))
    done["Leases lapsed"] += sum(entry["action"] == "lapsed" for entry in log)
    logged = {(entry["action"], entry["task_id"], entry.get("claim")) for entry in log}
    told = [("claimed", *each) for each in tenant.claims]
    told += [("finished", *each) for each in tenant.finishes]
    finished = [task for task, _ in tenant.finishes]
    told_twice = len(told) - len(set(told)) + len(finished) - len(set(finished))
    return {
        "Tasks held twice": faults["Held twice"] + told_twice,
        "Moves lost": faults["Gaps"] + len(set(told) - logged) + len(tenant.posted - created),
    }


def _usage(tenant, database):
    memory = {"memory": tenant.account.memory_id}
    writes, recalls, growth = database.execute(_METERED, memory).fetchone()
    # A recall may have been counted just before its reply was lost.
    recalls_fit = 0 <= recalls - len(tenant.recalls) <= len(tenant.unanswered_recalls)
    exact = (writes, growth) == database.execute(_STORED, memory).fetchone()
    return {"Usage wrong": int(not (recalls_fit and exact))}
