"""A fact is a request to a memory, and a part of the reply that no later version may lose."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/facts.json"))
# For tests that need some backup.
FIXTURE = FOLDER / "0.1.0" / "backup.zip"


def facts_of(release):
    return json.loads((release / "facts.json").read_text())


def ask(account, fact):
    method, path = fact["request"].split()
    return account.call(method, f"/memories/{account.memory_id}/{path}")


def lost(account, facts):
    return [fact["request"] for fact in facts if not holds(ask(account, fact), fact["reply"])]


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
