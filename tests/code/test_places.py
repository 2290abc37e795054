"""Files, commits and branches on events and cards."""

import pytest

from tests.support.api import CARDS

COMMIT = "4f9c2e1" + "0a" * 16 + "b"
PLACE = {"files": ["src/pay/retry.py"], "commit": COMMIT, "branch": "fix/retries"}


def place_of(row):
    return {name: row.get(name) for name in PLACE}


def test_events_and_cards_keep_their_place(agent):
    agent.record("Retries back off", **PLACE)
    card = agent.ok("POST", CARDS, {"summary": "Retries stop after five", **PLACE})

    assert [place_of(hit) for hit in agent.recall("retries")] == [PLACE, PLACE]
    assert place_of(card) == PLACE


def test_a_path_has_one_spelling(agent):
    agent.record("Retries back off", files=["./src//a.py", "src\\a.py", "src/b.py/"])

    assert agent.recall("retries")[0]["files"] == ["src/a.py", "src/b.py"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("files", ["/etc/hosts"]), ("files", ["../x"]), ("commit", True), ("branch", "Main Street")],
)
def test_a_value_that_does_not_fit_stays_metadata_with_a_notice(agent, name, value):
    reply = agent.ok("POST", "content", {"content": "Retries back off", name: value})

    (hit,) = agent.recall("retries")
    assert (name in hit, hit["metadata"][name]) == (False, value)
    assert reply["notice"].startswith(f"{name}: ")


@pytest.mark.parametrize(
    ("file", "expected"),
    [("src/pay", ["a", "b"]), ("./src/pay/a.py", ["a"]), ("src/pay_", []), ("pay", [])],
)
def test_recall_filters_by_a_file_or_a_folder(agent, file, expected):
    agent.record("Retries a", files=["README", "src/pay/a.py"])
    agent.ok("POST", CARDS, {"summary": "Retries b", "files": ["src/pay/deep/b.py"]})
    agent.record("Retries c", files=["src/payroll/c.py"])
    agent.record("Retries d")

    assert sorted(x["content"][-1] for x in agent.recall("retries", file=file)) == expected


def test_a_later_copy_of_a_turn_adds_its_files(agent):
    turn = {"content": "Done", "external_id": "h:1", "session_id": "s", "actor": "assistant"}
    for sent in (turn | {"branch": "one"}, turn | PLACE):
        agent.ok("POST", "import", {"type": "turn", "records": [sent]})

    (hit,) = agent.recall("done")
    assert place_of(hit) == PLACE | {"branch": "one"}
    assert "files" not in hit["metadata"]


def test_what_is_unmerged_ranks_lower_and_changes_nothing(agent):
    agent.record("The job queue uses Postgres.", branch="main", timestamp="2026-01-01")
    agent.record("We moved the job queue from Postgres to Redis.", branch="try-redis")

    def ranked(query="What does the job queue use?", **fields):
        hits = agent.recall(query, **fields)
        return [(x["branch"], "unmerged" in x, "disputed_by" in x) for x in hits]

    assert ranked() == [("try-redis", False, False), ("main", False, True)]
    elsewhere = {"unmerged_branches": ["try-redis"]}
    assert ranked(**elsewhere) == [("main", False, False), ("try-redis", True, False)]
    assert ranked("job queue on try-redis", **elsewhere)[0] == ("try-redis", True, False)
