"""What a deletion shows beforehand."""

import re

import pytest

from tests.support.api import CARDS, whole_database
from tests.support.history_pages import chat, get, post, words


def test_a_deletion_is_shown_beforehand_in_words_and_changes_nothing(agent):
    chat(agent).exchange("Count the zebras.", "Twelve.")
    agent.record("Hi.", session_id="s", insights=["Zebras are striped.", "Lions roar."])
    agent.record("Ho.", session_id="other", insights=["Lions roar."])
    checkpoint = {"external_id": "c", "session_id": "s"}
    agent.ok("POST", "import", {"type": "checkpoint", "records": [checkpoint]})
    agent.stay_signed_in()
    get(agent, "conversations")
    before = whole_database()
    going, staying = words(get(agent, "forget?session=s")).split("What will stay")
    assert whole_database() == before
    assert ("its 4 events" in going, "Card Zebras are striped." in going) == (True, True)
    assert "Card Lions roar. Another source said the same." in staying
    assert not re.search("[0-9a-f]{8}", going + staying)

    answer = agent.ok("GET", "content?actor=assistant&session_id=s")
    answer = next(each["id"] for each in answer if each["content"] == "Twelve.")
    assert "Checkpoint Objective: Count" in words(get(agent, f"forget?id={answer}"))


def test_what_may_have_come_from_a_conversation_is_listed_apart_and_pages_on(agent):
    agent.record("Hi.", session_id="s")
    agent.record_all(f"Note {n}." for n in range(60))
    page = get(agent, "forget?session=s")
    assert (words(page).count("does not say where it came from"), "doubts=0" in page) == (5, True)
    every = get(agent, "forget?session=s&doubts=0") + get(agent, "forget?session=s&doubts=50")
    assert len({*re.findall(r"Note \d+", every)}) == 60
    agent.record("Saved meanwhile, and no reason to refuse.")
    shown = re.search(r'name="foreseen" value="(\w+)"', page)[1]
    assert "is deleted" in post(agent, "forget", session="s", foreseen=shown).text


def test_deleting_a_card_says_that_its_source_stays(agent):
    (card,) = agent.record("Zebras, I hear.", insights=["Zebras are striped."])["card_ids"]
    staying = words(get(agent, f"forget?id={card}")).partition("What will stay")[2]
    assert "Event Zebras, I hear. The card was drawn from this" in staying


@pytest.mark.parametrize("meanwhile", ["a turn", "a card", "an edit"])
def test_a_deletion_that_has_changed_since_it_was_shown_is_refused(agent, meanwhile):
    (card,) = agent.record("Hi.", session_id="s", insights=["Zebras are striped."])["card_ids"]
    chosen = {"id": card} if meanwhile == "an edit" else {"session": "s"}

    def shown():
        page = get(agent, "forget?{}={}".format(*next(iter(chosen.items()))))
        return re.search(r'name="foreseen" value="(\w+)"', page)[1]

    first = shown()
    if meanwhile == "a turn":
        agent.record("More.", session_id="s")
    elif meanwhile == "a card":
        agent.card("Lions roar.", session_id="s")
    else:
        agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "Zebras are fast."})
    refused = post(agent, "forget", foreseen=first, **chosen)
    assert (refused.status_code, "has changed since you looked" in refused.text) == (409, True)
    assert agent.cards()
    assert "is deleted" in post(agent, "forget", foreseen=shown(), **chosen).text
    assert agent.cards() == []


@pytest.mark.parametrize(
    "onward", ["//example.com/", "https://example.com/", "javascript:x", "/\\example.com", ""]
)
def test_a_deletion_leads_to_no_other_site(agent, card, onward):
    assert "example.com" not in get(agent, f"forget?id={card}&next={onward}&back={onward}")
    done = post(agent, "forget", id=card, next=onward)
    assert done.redirect_chain == [(f"/memories/{agent.memory_id}/cards", 302)]


def test_a_line_break_in_the_way_on_is_no_reason_to_fail(agent, card):
    assert post(agent, "forget", id=card, next="/a\nb").redirect_chain == [("/a%0Ab", 302)]
