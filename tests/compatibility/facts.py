"""A fact is a request to a memory, and a part of the reply that no later version may lose."""

import json
from hashlib import sha256
from itertools import count
from pathlib import Path

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/facts.json"))
# For tests that need some backup.
FIXTURE = FOLDER / "0.1.0" / "backup.zip"
EVERY_TABLE = FOLDER / "0.1.0-every-table"
# Those with rows in every table, which are all but the first.
FULL_RELEASES = [each for each in RELEASES if each != FIXTURE.parent]


def facts_of(release):
    return json.loads((release / "facts.json").read_text())


def ask(account, fact):
    method, path = fact["request"].split()
    return account.call(method, f"/memories/{account.memory_id}/{path}")


def lost(account, facts):
    return [fact["request"] for fact in facts if not holds(ask(account, fact), fact["reply"])]


def events_digest(account):
    """Stands for every event of a memory, with all that was sent with it."""
    fields = ["id", "content", "created_at", "session_id", "user_id", "external_id", "title"]
    fields += ["tags", "metadata", "actor", "agent_role", "event_type", "source", "scope"]
    events = []
    for offset in count(0, 500):
        if not (page := ask(account, {"request": f"GET content?limit=500&offset={offset}"})):
            break
        events += [json.dumps([each.get(x) for x in fields], sort_keys=True) for each in page]
    return {"events": len(events), "sha256": sha256("".join(sorted(events)).encode()).hexdigest()}


def found_by(account, search, least_score=0):
    """The opening of the best hit, and of each other that scores well enough."""
    hits = account.recall(**search)
    return [x["content"][:80] for x in hits if x is hits[0] or x["score"] >= least_score]


def holds(found, expected):
    """A reply may gain fields, and change the order of a list, but not its length."""
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            name in found and holds(found[name], value) for name, value in expected.items()
        )
    if not isinstance(expected, list):
        return found == expected
    if not isinstance(found, list):
        return False
    left = list(found)
    for wanted in expected:
        if not (matches := [each for each in left if holds(each, wanted)]):
            return False
        left.remove(matches[0])
    return not left
