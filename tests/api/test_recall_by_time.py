"""A query that names a time gets that time's items first, and the reply says what it read."""

import pytest

from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES

NOW = "2026-07-26T12:00:00Z"
DIARY = {
    "2026-01-10": "Fixed a crash in the uploader when a file was empty.",
    "2026-03-08": "Swapped the kitchen tap.",
    "2026-04-02": "Yesterday we did a lot, and what we did was good.",
    "2026-05-20": "We fixed the crash, the worst crash, in the exporter.",
    "2026-06-30": "The settings page no longer has its crash on startup.",
    "2026-07-25": "Renamed the staging cluster.",
}


@pytest.fixture(params=["with vectors", "without"])
def diary(agent, request):
    agent.record_all(PROJECT_NOTES, timestamp="2025-06-01")
    agent.record_all({"content": text, "timestamp": f"{day}T10:00"} for day, text in DIARY.items())
    if request.param == "with vectors":
        embed_everything()
    return agent


def ask(agent, query, **fields):
    return agent.ok("POST", "retrieve", {"query": query, "as_of": NOW, **fields})


def test_that_times_item_comes_first_and_scores_well(diary):
    for query, day in [
        ("what did we do yesterday?", "2026-07-25"),
        ("2026-07-25", "2026-07-25"),
        ("on March 8", "2026-03-08"),
        ("what happened between March 1 and March 20?", "2026-03-08"),
        ("what did we do recently?", "2026-07-25"),
        ("which crash did we fix in January?", "2026-01-10"),
        ("what is the latest crash?", "2026-06-30"),
    ]:
        first = ask(diary, query)["results"][0]
        assert (first["content"], first["score"] >= 0.5) == (DIARY[day], True), query


def test_a_busy_day_fills_the_reply_and_its_best_match_leads(agent):
    agent.record_all(BILLING_NOTES, timestamp="2020-01-01")
    day = ["Reviewed the refund handler.", *(f"Watered plant {n}." for n in range(76))]
    agent.record_all(
        {"content": x, "timestamp": f"2026-07-25T01:00:{n % 60:02}"} for n, x in enumerate(day)
    )
    embed_everything()
    assert {hit["created_at"][:10] for hit in ask(agent, "yesterday")["results"]} == {"2026-07-25"}
    assert ask(agent, "the refund handler yesterday")["results"][0]["content"] == day[0]


@pytest.mark.parametrize(
    ("zone", "named"),
    [
        ({"as_of": "2026-09-15T18:30:00-07:00"}, "UTC-07:00"),
        ({"as_of": "2026-09-16T01:30Z", "timezone": "america/los_angeles"}, "America/Los_Angeles"),
    ],
)
def test_it_is_read_in_the_callers_zone(agent, zone, named):
    agent.record("Late on the 14th.", timestamp="2026-09-14T23:00:00-07:00")
    agent.record("Early on the 15th.", timestamp="2026-09-15T00:10:00-07:00")
    reply = ask(agent, "what did we do yesterday?", **zone)
    assert [hit["content"] for hit in reply["results"] if hit["score"] > 0.5] == [
        "Late on the 14th."
    ]
    assert reply["notice"] == f"Read “yesterday” as 2026-09-14 ({named})."
    assert reply["time"] == {
        "phrase": "yesterday",
        "since": "2026-09-14T00:00:00-07:00",
        "until": "2026-09-15T00:00:00-07:00",
    }


def test_a_hook_is_told_of_its_users_yesterday(agent):
    agent.record("Late on the 14th.", timestamp="2026-09-14T23:00:00-07:00")
    agent.record("Early on the 15th.", timestamp="2026-09-15T09:10:00-07:00")
    body = {"session_id": "s", "prompt": "What did we do yesterday?"}
    told = agent.ok("POST", "inject", {**body, "as_of": "2026-09-15T18:30:00-0700"})["text"]
    assert ("14th" in told, "15th" in told) == (True, False)


def test_a_small_budget_goes_to_the_hit_and_not_to_the_remarks(diary):
    assert len(ask(diary, "staging cluster yesterday", token_budget=130)["results"]) == 1


def test_an_unknown_zone_is_refused(agent):
    response = agent.send("POST", "retrieve", {"query": "today", "timezone": "Mars/Olympus"})
    assert (response.status_code, b"timezone: unknown" in response.content) == (400, True)


def test_an_empty_time_is_said_to_be_empty(diary):
    assert "No hit is from that time" in ask(diary, "what crash did we fix last week?")["notice"]


@pytest.mark.parametrize(
    ("chosen", "said"),
    [
        ({"since": "2026-03-08", "until": "2026-03-08"}, "since is not before until"),
        ({"since": "2026-03-09", "until": "2026-03-01"}, "since is not before until"),
        ({"scope": "conversation"}, "“conversation” is unknown"),
        ({"metadata_filter": {"aw_content_scope": ["notes"]}}, "“notes” is unknown"),
    ],
)
@pytest.mark.parametrize("query", ["kitchen tap", ""])
def test_a_filter_that_can_match_nothing_gets_a_notice(agent, chosen, said, query):
    agent.record("Swapped the kitchen tap.", timestamp="2026-03-08T10:00")
    reply = ask(agent, query, **chosen)
    assert (reply["results"], said in reply["notice"]) == ([], True)


def test_a_tag_is_found_in_any_case_and_deleted_only_in_its_own(agent):
    agent.record("The manual is in the wiki.", tags=["Docs", "Größe", 'A "b", c'])
    for chosen in ({"tags": ["docs", "GRÖßE", 'a "B", c']}, {"metadata_filter": {"tags": "DOCS"}}):
        assert len(agent.recall("manual", **chosen)) == 1
        assert agent.ok("POST", "content/delete", chosen)["deleted"] == 0
    assert len(agent.contents("tags=docs")) == 1
    assert agent.ok("POST", "content/delete", {"tags": ["Docs"]})["deleted"] == 1
