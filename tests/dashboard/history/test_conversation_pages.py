"""Conversations, with what the model was told."""

import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F

from memories.events import exchanges
from memories.models import Injection
from tests.support.api import CARDS, whole_database
from tests.support.history_pages import (
    CENTS,
    DECIMALS,
    OWN_CARDS,
    QUESTION,
    chat,
    exchanges_in,
    get,
    post,
    words,
)
from tests.support.statements import statements


def test_the_list_is_newest_first_and_pages_on(agent):
    assert "No conversations yet" in get(agent, "conversations")
    for n in range(21):
        agent.record(f"Older {n}", session_id=f"old{n}", timestamp=f"2026-01-{n + 1:02}T10:00Z")
    talk = chat(agent, "a/b?c", host="claude-code")
    talk.exchange("Mend <b>it</b>", "Done.", files=["src/a b.py"], branch="fix/vat")
    page = get(agent, "conversations")
    assert re.match(
        r".*Conversations Mend <b>it</b> Claude Code Branch fix/vat 2 turns .* src/a b.py Older 20",
        words(page),
    )
    assert ("?id=a%2Fb%3Fc" in page, "?path=src/a%20b.py" in page) == (True, True)
    assert ("Older 1 " in words(page), "offset=20" in page) == (False, True)
    assert re.findall(r"Older \d+", get(agent, "conversations?offset=20")) == ["Older 1", "Older 0"]


def test_each_prompt_has_what_it_was_told_and_nothing_differs_from_no_record(agent, card):
    agent.card("Deploys wait.", pinned=True)
    talk = chat(agent)
    talk.ask(opening="start", token_budget=250)
    talk.told = {}
    talk.exchange("continue", "One.")
    talk.prompt(QUESTION)
    agent.card("Never round twice.", category="pitfall", files=["money.py"])
    talk.ask(files=["money.py"])
    talk.ask(files=["nothing.py"])
    talk.say("assistant", "In cents.")
    talk.say("user", "continue")
    page = get(agent, "session?id=s")
    before = words(page.partition('<div class="exchange">')[0])
    assert re.search(r"kept for 30 days.* Told at the start .* Pinned Deploys wait", before)
    first, second, third = exchanges_in(page)
    assert "Told nothing for this prompt." in first
    assert re.search(rf"Matched the prompt · score [01]\.\d\d {CENTS}", second)
    assert re.search("Told on opening a file .* Never round twice", second)
    assert second.count("opening a file") == 1
    assert "No record of what was told for this prompt." in third


@pytest.mark.parametrize(
    "prompt",
    [
        pytest.param(f"{QUESTION} password=hunter2hunter2 <private>x</private>", id="redacted"),
        pytest.param(f"{QUESTION} {'and so on ' * 900}", id="long"),
    ],
)
def test_a_prompt_finds_its_record_by_its_words_whatever_the_clocks_say(agent, prompt):
    talk = chat(agent)
    talk.ask(prompt=prompt[:3000] + " " + prompt[3000:][-3000:])
    talk.at -= timedelta(days=1)
    talk.say("user", prompt)
    (only,) = exchanges_in(page := get(agent, "session?id=s"))
    assert ("Told nothing" in only, "not stored here" in page) == (True, False)


def test_a_record_whose_prompt_is_not_stored_stands_apart(agent):
    talk = chat(agent)
    talk.say("user", "Hello.")
    talk.ask(prompt="/review")
    assert re.search("No record of what .* not stored here", words(get(agent, "session?id=s")))


def test_the_same_words_on_two_pages_each_keep_their_own_record(agent):
    talk = chat(agent)
    talk.ask(opening="start")
    talk.say("assistant", "Hello.")
    for n in range(27):
        talk.prompt("continue") if n % 2 == 0 else talk.say("user", "continue")
        talk.say("assistant", f"Answer {n}.")
    pages = [get(agent, f"session?id=s&offset={n}") for n in (0, 50)]
    recorded = ["Told no" in x for page in pages for x in exchanges_in(page) if "User" in x]
    assert recorded == [n % 2 == 0 for n in range(27)]
    assert [page.count("at the start") for page in pages] == [1, 0]
    assert sum(len(re.findall("Told no[a-z ]+ for this prompt", x)) for x in pages) == 14


def test_a_page_says_so_if_it_cannot_hold_every_record(agent, monkeypatch):
    monkeypatch.setattr(exchanges, "MOST_RECORDS", 1)
    talk = chat(agent)
    talk.prompt("yes"), talk.prompt("no")
    page = get(agent, "session?id=s")
    assert ("too much for this page" in page, "No record of" in page) == (True, False)


def test_a_record_that_is_too_old_is_not_shown_even_before_it_is_purged(agent, card, settings):
    settings.INJECTION_DAYS = 7
    chat(agent).prompt(QUESTION)
    Injection.across_tenants.update(created_at=F("created_at") - timedelta(days=8))
    page = words(get(agent, "session?id=s"))
    assert ("There is no record" in page, "for 7 days" in page, CENTS in page) == (
        True,
        True,
        False,
    )


def test_an_item_says_what_has_become_of_it(agent, card):
    chat(agent).prompt(QUESTION)

    def shown():
        return exchanges_in(get(agent, "session?id=s"))[0]

    agent.ok("PATCH", f"{CARDS}/{card}", {"tags": ["money"], "pinned": True})
    assert "since" not in shown()
    agent.ok("PATCH", f"{CARDS}/{card}", {"summary": DECIMALS})
    assert f"Changed since {DECIMALS} It then said: {CENTS}" in shown()
    agent.card("Totals are floats.", supersedes=card)
    assert re.search("Outdated since .* What holds now: Totals are floats. Delete", shown())
    agent.ok("POST", "content/delete", {"ids": [card]})
    assert ("Deleted since" in shown(), "Postgres" in shown()) == (True, False)


def test_a_personal_preference_is_shown_and_put_right_by_its_owner_alone(agent):
    member = agent.colleague("member").narrowed(personal=True)
    own = member.ok("POST", OWN_CARDS, {"summary": "I like tabs."})["id"]
    talk = chat(member)
    talk.ask(opening="start")
    talk.say("user", "Hello.")
    theirs = get(agent, "session?id=s")
    assert ("only its owner sees" in theirs, "tabs" in theirs, own in theirs) == (
        True,
        False,
        False,
    )
    for route in ("correct", "outdate", "forget"):
        assert post(agent, route, id=own, summary="Spaces.").status_code == 404

    assert "I like tabs." in get(member, "session?id=s")
    post(member, "correct", id=own, summary="I like spaces.")
    assert member.ok("GET", f"{OWN_CARDS}/{own}")["summary"] == "I like spaces."
    assert "I like spaces." in get(member, f"forget?id={own}")
    post(member, "forget", id=own)
    assert "I like" not in whole_database()


def test_a_viewer_is_offered_nothing(agent, card, event):
    chat(agent).prompt(QUESTION)
    viewer = agent.colleague("viewer")
    for path in ("session?id=s", f"events/{event}", f"forget?id={card}"):
        assert not re.search("<form|/forget|Correct", get(viewer, path)), path


@pytest.mark.parametrize("path", ["conversations", "session?id=s"])
def test_a_page_takes_no_more_statements_for_more_rows(agent, card, path):
    agent.stay_signed_in()

    def cost(sessions):
        for session in sessions:
            chat(agent, session).exchange(QUESTION, f"Answer {uuid4()}")
        get(agent, path)
        return len(statements(lambda: get(agent, path)))

    assert cost("s") == cost("sstuv")


@pytest.mark.parametrize(
    "path", ["conversations?", "session?id=s&", "forget?session=s&", "preview?"]
)
def test_odd_parameters_never_break_a_page(agent, path):
    agent.stay_signed_in()
    chat(agent).exchange("Hello.", "Hi.")
    for name in ("offset", "id", "going", "next", "query", "user_id"):
        for value in ("%00", "-1", "9" * 300):
            address = f"/memories/{agent.memory_id}/{path}{name}={value}"
            assert agent.browser().get(address).status_code in (200, 400, 404)
