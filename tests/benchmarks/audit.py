"""Replay a board's event log, and count what must never happen."""

from collections import Counter
from itertools import islice

from tests.support.board import following


def whole_log(memory):
    count = memory.board("limit=1")["last_event_id"]
    with following(memory, after=0) as events:
        return [data for _, _, data in islice(events, count)]


def audit(entries, needs):
    """`needs` maps each task that was posted to those that it depends on."""
    faults = Counter(dict.fromkeys(["Gaps", "Held twice", "Started early", "Lost"], 0))
    held, done = {}, set()
    for expected, entry in enumerate(entries, 1):
        task, action = entry["task_id"], entry["action"]
        faults["Gaps"] += entry["number"] != expected
        if action == "claimed":
            faults["Held twice"] += task in held or task in done
            faults["Started early"] += not done.issuperset(needs[task])
            held[task] = entry["claim"], entry["agent_role"]
        elif action == "handed_off":
            # The server gives back a claim whose worker hung up, and then no role is named.
            claim, _ = held.pop(task, (None, None))
            faults["Held twice"] += claim != entry["claim"]
        elif action in ("finished", "lapsed"):
            faults["Held twice"] += held.pop(task, None) != (entry["claim"], entry["agent_role"])
            if entry["status"] == "done":
                done.add(task)
    faults["Lost"] = len(needs.keys() - done)
    return dict(faults)
