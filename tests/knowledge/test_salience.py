from datetime import timedelta
from pathlib import Path
from random import Random

import pytest
from django.db.models import F
from django.utils import timezone

from awareness.core.logs import JsonFormatter
from memories.knowledge import upkeep
from memories.models import Card, Memory
from tests.support.api import CARDS, embed_everything, whole_database
from tests.support.server import eventually

RULE = "Amounts must always be integer cents, because floats round wrongly in ledger/post.py."


def score_everything():
    embed_everything()
    while upkeep.score_new_cards():
        pass


def tend(days=0):
    upkeep.tend(Memory.across_tenants.get(), timezone.now() + timedelta(days=days))


def explained(agent, card):
    return agent.ok("GET", f"{CARDS}/{card['id']}")


@pytest.mark.slow
def test_a_real_worker_chooses_what_is_worth_keeping(account):
    lines = Path(__file__).with_name("salience_cards.txt").read_text().splitlines()[1:]
    rows = [line.split("|") for line in lines]
    Random(0).shuffle(rows)
    worth = {title for label, _, title, _ in rows if label == "keep"}
    cards = [dict(zip(("category", "title", "summary"), row[1:], strict=True)) for row in rows]
    path = f"/memories/{account.memory_id}"
    ids = account.call("POST", f"{path}/insights/submit", {"knowledge_cards": cards})["card_ids"]
    for each in ids:
        eventually(lambda each=each: account.call("GET", f"{path}/{CARDS}/{each}")["scored_at"])

    chosen = account.call("GET", f"{path}/context?max_cards=20")["knowledge_cards"]
    newest = account.call("GET", f"{path}/{CARDS}?limit=20")["cards"]
    by_salience, by_date = (sum(card["title"] in worth for card in x) for x in (chosen, newest))
    print(f"Worth keeping, of 20: {by_salience} by salience, {by_date} newest first")
    assert (len(ids), len(chosen)) == (100, 20)
    assert by_salience >= 17 > by_date


def test_a_score_is_explained_and_a_near_copy_is_no_news(agent):
    first, copy = agent.card(RULE), agent.card(RULE.replace("wrongly", "badly"), novelty_score=0.5)
    score_everything()
    first, copy = explained(agent, first), explained(agent, copy)
    parts = first["salience_parts"]
    assert parts.keys() == {"novelty", "specificity", "durability", "use", "age", "dispute"}
    assert "always" in parts["durability"]["reason"]
    assert first["id"] in copy["salience_parts"]["novelty"]["reason"]
    assert (parts["novelty"]["value"], copy["salience"] < first["salience"]) == (1, True)


def test_age_lowers_a_score_and_use_raises_it(agent):
    card = agent.card(RULE, effective_at=(timezone.now() - timedelta(days=200)).isoformat())
    score_everything()
    aged = explained(agent, card)
    assert 0.5 < aged["salience_parts"]["age"]["value"] < 0.8
    agent.recall("integer cents")
    agent.recall("floats in the ledger")
    tend()
    used = explained(agent, card)
    assert (used["salience"] > aged["salience"], Card.across_tenants.get().use_count) == (True, 1)


def test_upkeep_removes_the_expired_and_the_long_dropped(agent):
    agent.card("zebra", expires_at=(timezone.now() + timedelta(days=1)).isoformat())
    agent.card("giraffe", novelty_score=0)
    left = []
    for days in (0, 29, 31):
        tend(days)
        left.append([word for word in ("zebra", "giraffe") if word in whole_database()])
    assert left == [["zebra", "giraffe"], ["giraffe"], []]


def test_upkeep_runs_once_a_night_and_catches_up(agent, monkeypatch):
    tended = []
    monkeypatch.setattr(upkeep, "tend", lambda memory, now: tended.append(str(memory.id)))
    upkeep.tend_where_due()
    assert tended == []
    Memory.across_tenants.update(tended_at=F("tended_at") - timedelta(days=5))
    upkeep.tend_where_due()
    upkeep.tend_where_due()
    assert tended == [agent.memory_id]


def test_a_failed_upkeep_logs_no_stored_text(agent, monkeypatch, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    agent.card("zebra")
    monkeypatch.setattr(upkeep, "tend", lambda memory, now: int(agent.cards()[0]))
    Memory.across_tenants.update(tended_at=F("tended_at") - timedelta(days=5))
    upkeep.tend_where_due()
    assert agent.memory_id in caplog.text and "ValueError" in caplog.text
    assert "zebra" not in caplog.text


def test_the_review_list_can_be_worked_through(agent):
    long_ago = (timezone.now() - timedelta(days=400)).isoformat()
    agent.card("Looked at the logs today.", effective_at=long_ago)
    agent.card("Pinned and old.", effective_at=long_ago, pinned=True)
    pairs = [f"The API listens on port {port}." for port in (80, 81)]
    pairs += ["Backups run nightly to S3.", "Backups are run every night to S3."]
    agent.submit(knowledge_cards=pairs)
    score_everything()
    tend()
    reviews = agent.tool("awareness_lookup", type="reviews")["reviews"]
    assert [each["reason"] for each in reviews] == ["contradiction", "duplicate", "stale"]
    assert [card["summary"] for card in reviews[0]["cards"]] == pairs[:2]

    agent.ok("POST", f"insights/reviews/{reviews[0]['id']}/dismiss")
    agent.ok("DELETE", f"{CARDS}/{reviews[1]['cards'][1]['id']}")
    agent.tool("awareness_card", action="dismiss", id=reviews[2]["id"])
    Card.across_tenants.update(scored_at=None)
    score_everything()
    tend()
    assert agent.ok("GET", "insights/reviews")["reviews"] == []
    assert "disputed_by" not in str(agent.recall("API port"))
