import pytest

from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES

GENERATED = "web/gen/tokens.ts is overwritten by codegen, so hand edits vanish."
QUOKKA = "Quokka Gate rejects names over 12 letters."


def relate(agent, source, *targets):
    agent.submit(relations=[{"source": source, "predicate": "calls", "target": x} for x in targets])


def found_without_links(agent, query):
    return {
        hit["content"]
        for fusion in ("keyword", "vector")
        for hit in agent.recall(query, fusion=fusion)
    }


@pytest.fixture
def stocked(agent):
    agent.record_all(PROJECT_NOTES + BILLING_NOTES)
    return agent


def test_a_shared_path_finds_a_card_that_words_and_meaning_do_not(stocked):
    query = "why is the checkout button purple?"
    stocked.record("The checkout button turned purple after a change in /repo/web/gen/tokens.ts.")
    stocked.card(GENERATED, user_id="u")
    embed_everything()
    assert GENERATED not in found_without_links(stocked, query)
    direct, linked = stocked.recall(query)[:2]
    assert (linked["content"], linked["via"]) == (GENERATED, "gen/tokens.ts")
    assert 0.5 <= linked["score"] < direct["score"]
    assert GENERATED not in stocked.recalled(query, scope="timeline")


def test_a_relation_finds_a_card_that_words_and_meaning_do_not(stocked):
    note, query = QUOKKA, "what could break onboarding?"
    stocked.card(note)
    embed_everything()
    assert note not in stocked.recalled(query)
    relate(stocked, "Onboarding", "Quokka Gate")
    assert note not in found_without_links(stocked, query)
    (hit,) = [hit for hit in stocked.recall(query) if hit["content"] == note]
    assert hit["via"] == "Onboarding calls Quokka Gate"


@pytest.mark.parametrize("asked", [{"user_id": "bob"}, {"metadata_filter": {"user_id": ["bob"]}}])
def test_a_recall_for_one_user_follows_no_relation_of_another(stocked, asked):
    def ways():
        hits = stocked.recall("what could break onboarding?", **asked)
        return [hit["via"] for hit in hits if "via" in hit]

    relation = {"source": "Onboarding", "predicate": "calls", "target": "Quokka Gate"}
    stocked.card(QUOKKA, user_id="bob")
    stocked.submit(entities=[{"name": "Onboarding"}], user_id="bob")
    stocked.submit(relations=[relation], user_id="ann")
    embed_everything()
    assert ways() == []
    stocked.submit(relations=[relation], user_id="bob")
    assert ways() == ["Onboarding calls Quokka Gate"]


def test_a_name_that_many_cards_share_links_nothing(agent):
    agent.record("The purple button is in gen/tokens.ts.")
    agent.submit(knowledge_cards=[f"Line {n} of gen/tokens.ts" for n in range(6)])
    assert [hit for hit in agent.recall("purple button") if "via" in hit] == []


def told(agent, prompt):
    embed_everything()
    return agent.ok("POST", "inject", {"session_id": "now", "prompt": prompt})["text"]


def test_an_agent_is_told_a_card_that_a_path_or_a_named_relation_leads_to(stocked):
    stocked.record("The checkout button turned purple after a change in /repo/web/gen/tokens.ts.")
    stocked.card(GENERATED)
    stocked.card(QUOKKA)
    relate(stocked, "Onboarding", "Quokka Gate")
    assert GENERATED in told(stocked, "why is the checkout button purple?")
    assert QUOKKA in told(stocked, "what could break onboarding?")


def test_an_entity_that_only_a_hit_mentions_links_too_weakly_to_be_told(stocked):
    prompt = "can we ship the release on a Friday?"
    stocked.card(rule := "Never ship a release on a Friday, when onboarding peaks.")
    stocked.card(QUOKKA)
    relate(stocked, "Onboarding", "Quokka Gate")
    text = told(stocked, prompt)
    assert (rule in text, QUOKKA in text) == (True, False)
    assert QUOKKA in stocked.recalled(prompt)


@pytest.mark.parametrize(
    "card", [QUOKKA, "The auditors visit in March, and want payroll, stock and onboarding."]
)
def test_an_entity_that_is_related_to_many_links_too_weakly_to_be_told(stocked, card):
    prompt = "make the onboarding headline bigger"
    stocked.card(card)
    relate(stocked, "Onboarding", "Quokka Gate", "Mailer", "Ledger", "Directory")
    assert card not in told(stocked, prompt)
    assert card in stocked.recalled(prompt)


def test_a_card_that_search_found_keeps_its_evidence_when_a_link_raises_it(stocked):
    stocked.card(card := "A button in the footer comes from gen/tokens.ts, like all styles.")
    stocked.record("The checkout button turned purple after a change in /repo/web/gen/tokens.ts.")
    embed_everything()
    hits = stocked.recall("why is the checkout button purple?", explain=True)
    hit = next(each for each in hits if each["content"] == card)
    assert hit["via"] == "gen/tokens.ts"
    assert hit["explain"]["coverage"] > 0


def test_neighbours(agent):
    chain = [{"source": a, "predicate": "calls", "target": b} for a, b in ("AB", "BC", "DC", "DA")]
    agent.submit(relations=chain, entities=[{"name": "c", "entity_type": "service"}])
    card = agent.card("B retries twice.")
    assert [
        each["name"] for each in agent.ok("GET", "graph/entities?entity_type=service")["entities"]
    ] == ["c"]
    (b,) = agent.ok("GET", "graph/entities?search=b")["entities"]
    near, far = (
        agent.ok("GET", f"graph/entities/{b['id']}/neighbors?max_hops={n}") for n in (1, 4)
    )
    assert [(each["name"], each["hops"]) for each in far["neighbors"]] == [
        ("A", 1),
        ("c", 1),
        ("D", 2),
    ]
    assert (len(near["relations"]), len(far["relations"])) == (2, 4)
    assert [each["id"] for each in near["cards"]] == [card["id"]]
    agent.tool("awareness_forget", ids=[b["id"]])
    assert len(agent.ok("GET", "graph/entities/A/neighbors?max_hops=4")["relations"]) == 2


def test_an_entity_can_be_named_by_a_path(agent):
    agent.submit(entities=["src/app.py"])
    assert agent.ok("GET", "graph/entities/src/app.py/neighbors")["entity"]["name"] == "src/app.py"
    assert agent.send("GET", "graph/entities/%00/neighbors").status_code == 404
