"""A score can be cut at, and a few hits cover several conversations."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memories.models import Card, Event
from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES

GERMAN = [
    "Wie man die Datenbank sichert, steht im Handbuch.",
    "Die Datenbankverbindung wird nach zehn Minuten geschlossen.",
    "Man sollte den Index nicht am Tag neu aufbauen.",
]


def test_no_two_scores_are_equal(agent):
    agent.record_all(BILLING_NOTES, session_id="s")
    agent.card("Refund tests never call the bank.", tags=["billing"])
    embed_everything()
    scores = [hit["score"] for hit in agent.recall("refund tests", limit=100, token_budget=10**6)]
    assert len(scores) > 20
    assert scores == sorted(set(scores), reverse=True)


def test_an_unrelated_question_in_another_language_scores_low(agent):
    agent.record_all([*PROJECT_NOTES, *GERMAN])
    embed_everything()
    assert all(hit["score"] < 0.5 for hit in agent.recall("Wie pflanzt man Tomaten?"))
    right = agent.recall("Wann wird die Datenbankverbindung geschlossen?")[0]
    assert (right["content"], right["score"] >= 0.6) == (GERMAN[1], True)


def test_a_note_does_not_score_well_for_sharing_a_session_with_the_answer(agent):
    agent.record_all(PROJECT_NOTES, session_id="s")
    embed_everything()
    first, *others = agent.recall("When does the on-call rota change?")
    assert (first["score"] >= 0.8, [x for x in others if x["score"] >= 0.6]) == (True, [])


@pytest.mark.parametrize("embedded", [False, True])
def test_a_fresh_note_passes_a_plugins_threshold_beside_a_question_about_it(agent, embedded):
    note = "The billing service stores invoices in PostgreSQL"
    question = "Which database holds the invoices of the billing service?"
    agent.record(note), agent.record(question, actor="user", session_id="s")
    if embedded:
        embed_everything()
    assert note in [hit["content"] for hit in agent.recall(question) if hit["score"] >= 0.6]


def test_a_name_that_many_notes_have_scores_well_in_each(agent):
    agent.record_all(f"Entry {n} of the log." for n in range(1500))
    agent.record_all(f"Call {n} went through zq_frobnicate." for n in range(30))
    hits = agent.recall("zq_frobnicate", limit=30)
    assert (len(hits), hits[-1]["score"] >= 0.6) == (30, True)


def test_long_answers_give_way_to_another_conversation(agent):
    steps = " ".join(f"Step{n} comes before part{n}." for n in range(30))
    turns = [f"How to tune the guitar, way {n}. Tune the guitar slowly. {steps}" for n in range(12)]
    agent.record_all(turns, session_id="lesson")
    agent.record("My old guitar would not stay in tune on the boat trip.", session_id="trip")
    agent.record_all(BILLING_NOTES)
    embed_everything()
    assert "trip" in [hit["session_id"] for hit in agent.recall("how to tune the guitar", limit=5)]


def test_an_expired_card_leaves_its_place_to_the_next_hit(agent):
    agent.record("The walrus left a note about the tide.")
    for number in range(12):
        agent.card(f"The walrus is a walrus, said walrus {number}.")
    for model in (Card, Event):
        cards = model.across_tenants.filter(kind="card")
        cards.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert agent.recalled("walrus", limit=1) == ["The walrus left a note about the tide."]


@pytest.mark.parametrize("title", [None, "Rate limit"])
def test_an_event_and_its_card_in_the_same_words_take_one_place(agent, title):
    said = "The limit is 100 a minute."
    agent.record(said, insights={"knowledge_cards": [{"summary": said, "title": title}]})
    agent.record("The limit on uploads is 25 MB.")
    hits = agent.recall("limit a minute", limit=2)
    assert [(x["type"], said in x["content"]) for x in hits] == [("card", True), ("event", False)]
