"""What a fixture's memories hold. All of it is made up, and model-written."""

from datetime import UTC, datetime, timedelta
from itertools import product

from tests.support.notes import PARAPHRASE, PROJECT_NOTES
from tests.support.server import Account, eventually

DELETED = {"content": "This note was deleted.", "external_id": "deleted-note"}
PREFERENCE = "Keep answers short, with no closing summary."
KEPT_DAYS = 36500

_DEEDS = ["Repainted", "Inspected", "Replaced", "Photographed", "Insured", "Measured", "Sold"]
_THINGS = ["crane", "fuel pump", "pontoon", "slipway", "flagpole", "ice machine", "lifeboat"]
_PLACES = [
    "Oslo",
    "Lisbon",
    "Sydney",
    "Cape Town",
    "Halifax",
    "Osaka",
    "Valparaíso",
    "Malta",
    "Goa",
]
CHORES = [
    f"{deed} the {thing} in {place}, under ticket T{n}."
    for n, (deed, thing, place) in enumerate(product(_DEEDS, _THINGS, _PLACES), 1000)
]
# A backup compresses a vector's copies to almost nothing, if they lie side by side.
_COPIES = 20
_EVENTS_PER_REQUEST = 5000
# The first fills a block of posting lists, and the second opens the next.
_ROUNDS = (CHORES[:420], CHORES[420:])
_LONG = " ".join(f"Mooring {n} was checked and found sound." for n in range(90))
_ODD = [
    {"content": f"{_LONG} The last one hid a conger eel. {_LONG}", "title": "Survey of moorings"},
    {"content": "Die Datenbankverbindung bricht nachts ab.", "user_id": "user-1"},
    {"content": "数据库连接在夜间中断。", "user_id": "user-2", "external_id": "shared-id"},
    {"content": "A tab\t, a back\\slash, 'quotes' and an anchor ⚓.\n\\.\nThe end."},
    {"content": "Fixed parseTideTable in src/tides/parse_table.py.", "tags": ["Tides", "bug"]},
    {"content": "The buoy was moved.", "timestamp": "2024-02-29T12:00:00Z", "metadata": {"n": [1]}},
]
UNEMBEDDED = "The lighthouse keeper adopted a kitten."

SEARCHES = {
    "small": [
        {"query": "how are prices stored?"},
        {"query": "what breaks the payment webhook?"},
        {"query": "which time zone do bookings use?", "scope": "insights"},
        {"query": "availability/search.py", "fusion": "keyword"},
        {"query": PARAPHRASE[1], "fusion": "vector"},
        {"query": "charged twice", "session_id": "double-charge"},
    ],
    "large": [
        {"query": "conger eel"},
        {"query": "Datenbankverbindung"},
        {"query": "数据库", "user_id": "user-2"},
        {"query": "parse tide table", "tags": ["Tides"]},
        {"query": "what happened to the buoy?", "until": "2024-03-01"},
        {"query": "how big is the connection pool?"},
        {"query": "who insured the lifeboat in Osaka?"},
        {"query": "crane in Malta, repainted", "session_id": "crew-3"},
        {"query": "when does the on-call rota change?", "fusion": "rrf"},
        {"query": "pictures get scaled down", "fusion": "vector"},
        {"query": "pictures get scaled down", "fusion": "vector", "exact": True},
        {"query": "a new pet cat", "fusion": "vector"},
    ],
    "neighbour": [{"query": "conger eel"}, {"query": "when do we deploy?"}],
}


def settle(account):
    path = f"/memories/{account.memory_id}"
    eventually(lambda: account.call("GET", path)["index_settled"], 600)


def record_all(account, events, **fields):
    body = {"memory_id": account.memory_id, "events": events, **fields}
    return account.call("POST", "/mcp/events", body)


def fill_small(server, key):
    """The demo, and a row of each kind that it lacks."""
    account = Account(server.url, key, server.run("demo").stdout.split("/")[-1].strip())
    memory = f"/memories/{account.memory_id}"
    account.call("DELETE", f"{memory}/content/{account.record(**DELETED)['id']}")
    (skill,) = account.call("GET", f"{memory}/skills")["skills"]
    account.call("POST", f"{memory}/skills/{skill['id']}/use", {"outcome": "success"})
    revised = {"name": skill["name"], "methods": ["Take a backup first", "Then migrate"]}
    account.record("We now back up first.", session_id="revision", insights={"skills": [revised]})
    soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
    account.call("POST", f"{memory}/schedules", {"name": "once", "title": "Audit", "run_at": soon})
    eventually(lambda: account.call("GET", f"{memory}/schedules/once/runs")["runs"])
    return account


def fill_large(account):
    """Enough for posting lists and an HNSW index."""
    record_all(account, [{"content": note} for note in PROJECT_NOTES] + _ODD)
    doomed = account.record("A walrus came, and was struck from the record.")["id"]
    for chores in _ROUNDS:
        copies = product(chores, range(_COPIES))
        events = [{"content": text, "session_id": f"crew-{n}"} for text, n in copies]
        for start in range(0, len(events), _EVENTS_PER_REQUEST):
            record_all(account, events[start : start + _EVENTS_PER_REQUEST])
        settle(account)
    account.call("DELETE", f"/memories/{account.memory_id}/content/{doomed}")
    # Repeats that were kept on purpose, and too few to be packed.
    for _ in range(2):
        account.record("The tide turned.", skip_duplicates=False)
    turns = [{"content": text, "actor": "user"} for text in ("yes", "Shall I go on?", "yes")]
    record_all(account, turns, session_id="agreeing")
    _add_names_that_recur(account)


def fill_neighbour(account):
    """Another workspace's, with the same names and keys."""
    account.record("Our conger eel lives in a tank.", external_id="shared-id")
    _add_names_that_recur(account)


def begin_a_long_deletion(account):
    """Too long for a request, so that the worker is left to finish it."""
    record_all(account, [{"content": f"Barnacle {n}."} for n in range(600)], session_id="hull")
    account.call("POST", f"/memories/{account.memory_id}/content/delete", {"session_id": "hull"})
    return account.memory_id


def _add_names_that_recur(account):
    insights = {
        "knowledge_cards": [{"title": "When we deploy", "summary": "At dawn.", "key": "deploys"}],
        "skills": [{"name": "Launch a boat", "methods": ["Check the tide", "Lower it"]}],
        "relations": [{"source": "bookings", "predicate": "stores in", "target": "Postgres"}],
        "action_items": [{"title": "Count the fenders"}],
    }
    account.record("We planned the season.", session_id="planning", insights=insights)
