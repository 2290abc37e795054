"""Correcting an item, and marking it as outdated."""

import pytest

from memories.models import Card
from tests.support.api import whole_database
from tests.support.history_pages import (
    CENTS,
    DECIMALS,
    QUESTION,
    chat,
    exchanges_in,
    get,
    post,
    told_now,
    words,
)


@pytest.mark.parametrize("wrong", ["card", "event"])
def test_what_is_corrected_is_told_in_its_new_words(agent, wrong, request):
    wrong = request.getfixturevalue(wrong)
    chat(agent).prompt(QUESTION)
    for text, advice in ((" ", "Say what is true"), (CENTS, "Change the text first")):
        assert advice in post(agent, "correct", id=wrong, summary=text).text
    assert post(agent, "correct", id=wrong, summary=DECIMALS).status_code == 200
    assert (DECIMALS in (told := told_now(agent)), "cents" in told) == (True, False)
    assert DECIMALS in exchanges_in(get(agent, "session?id=s"))[0]


@pytest.mark.parametrize("wrong", ["card", "event"])
def test_what_is_marked_outdated_is_kept_and_no_longer_told(agent, wrong, request):
    wrong = request.getfixturevalue(wrong)
    chat(agent).prompt(QUESTION)
    assert "Marked as outdated" in post(agent, "outdate", id=wrong).text
    assert told_now(agent) == ""
    assert f"Outdated since {CENTS}" in exchanges_in(get(agent, "session?id=s"))[0]
    for route in ("outdate", "correct"):
        late = post(agent, route, id=wrong, summary=DECIMALS)
        assert (late.status_code, "example.com outdated this" in words(late.text)) == (409, True)


def test_a_correction_says_what_was_redacted_and_what_agents_will_not_get(agent):
    card = agent.card("Deploys wait.", title="Deploys", pinned=True)["id"]
    said = post(agent, "correct", id=card, summary="Use ghp_" + "q7zr2mxv9kpl" * 3).text
    assert ("was redacted" in said, "q7zr2mxv9kpl" in whole_database()) == (True, False)
    assert "does not fit" in post(agent, "correct", id=card, summary="Wait. " * 3000).text


def test_an_outdated_event_can_be_brought_back_outdated_again_and_deleted(agent, event):
    post(agent, "outdate", id=event)
    post(agent, "forget", id=Card.across_tenants.get().id)
    assert CENTS in told_now(agent)
    post(agent, "outdate", id=event)
    assert told_now(agent) == ""
    post(agent, "forget", session="earlier")
    assert "integer cents" not in whole_database()


def test_a_skill_that_is_outdated_is_archived(agent):
    agent.submit(skills=[{"name": "Deploy", "methods": ["Run the playbook"]}])
    (skill,) = chat(agent).ask(opening="start")["ids"]
    post(agent, "outdate", id=skill)
    assert agent.ok("GET", f"skills/{skill}")["status"] == "archived"


@pytest.mark.parametrize("route", ["outdate", "correct"])
def test_putting_an_event_right_names_the_card_that_still_tells_it(agent, event, route):
    assert "still told" not in post(agent, route, id=event, summary=DECIMALS).text
    drawn = {"knowledge_cards": [{"title": "Deploy day", "summary": "Deploys are on Fridays."}]}
    source = agent.record("We deploy on Fridays.", insights=drawn)["id"]
    said = post(agent, route, id=source, summary="We deploy on Mondays.").text
    assert "still told a card drawn from it: “Deploy day”." in said


def test_an_event_that_was_marked_outdated_is_shown_so_and_has_no_successor(agent):
    turn = {"session_id": "s", "actor": "assistant", "source": "codex", "files": ["money.py"]}
    event = agent.record(CENTS, **turn)["id"]
    assert "Outdated" not in get(agent, "files?path=money.py")
    post(agent, "outdate", id=event)
    assert "Conversation Codex Outdated" in words(get(agent, "files?path=money.py"))
    hits = get(agent, "search?q=invoice")
    assert ("nothing has replaced it" in hits, "See what replaced it" in hits) == (True, False)
    assert "To undo that, open its card" in words(get(agent, f"events/{event}"))
