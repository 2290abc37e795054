"""One version of a card, one entity or one relation can be deleted, and is then gone."""

import pytest

from tests.support.api import CARDS, whole_database
from tests.support.histories import export, import_into


def edit(agent, card, summary, **fields):
    agent.ok("PATCH", f"{CARDS}/{card}", {"summary": summary, **fields})


def history(agent, card):
    return [each["summary"] for each in agent.ok("GET", f"{CARDS}/{card}/history")["versions"]]


def remove(agent, card, version):
    return agent.send("DELETE", f"{CARDS}/{card}/history/{version}")


def forget_session(agent, session):
    agent.ok("POST", "content/delete", {"session_id": session})


def test_an_earlier_version_goes_with_every_copy_and_the_rest_read_as_before(agent):
    first = "Use the vault. Its code is zebra."
    card = agent.card(first, session_id="a")["id"]
    agent.card(first, session_id="b")
    edit(agent, card, f"{first} Rotate it.", session_id="c")
    edit(agent, card, "Use the vault. Rotate it.")
    archive = export(agent)
    assert [remove(agent, card, number).status_code for number in (1, 2, 2)] == [200, 200, 404]
    import_into(agent, archive)
    assert history(agent, card) == agent.cards() == ["Use the vault. Rotate it."]
    assert "zebra" not in whole_database()


def test_without_its_current_version_a_card_says_what_it_said_before(agent):
    card = agent.card("Deploy on Monday.", pinned=True)["id"]
    edit(agent, card, "Deploy on zebra day.", session_id="a")
    current = agent.ok("GET", f"{CARDS}/{card}/history")["versions"][0]["id"]
    assert remove(agent, card, current).json() == {"id": current, "deleted": True}
    assert agent.recalled("deploy") == agent.cards("pinned=true") == ["Deploy on Monday."]
    assert "zebra" not in whole_database()
    assert agent.send("PATCH", f"{CARDS}/{card}", {"title": "x", "version": 2}).status_code == 409
    assert remove(agent, card, 1).status_code == 409
    forget_session(agent, "a")
    assert history(agent, card) == ["Deploy on Monday."]


@pytest.mark.parametrize("moved", [False, True])
def test_what_an_edit_carried_forward_still_goes_with_its_source(agent, outsider, moved):
    card = agent.card("Sam likes tea. Sam is 40.", session_id="a")["id"]
    edit(agent, card, "Sam likes tea. Sam uses Helix.", session_id="b")
    remove(agent, card, 1)
    if moved:
        import_into(outsider, export(agent))
    holder = outsider if moved else agent
    forget_session(holder, "a")
    assert holder.cards() == ["Sam uses Helix."]


def test_its_event_stays_outdated_and_cannot_send_it_again(agent, outsider):
    said = {"knowledge_cards": [{"summary": "The limit is 100.", "key": "limit"}]}
    sent = {"insights": said, "external_id": "turn"}
    event = agent.record("We set the limit.", **sent)["id"]
    card = agent.card("The limit is 600.", key="limit")["id"]
    remove(agent, card, 1)
    agent.record("We set the limit.", **sent)
    assert history(agent, card) == ["The limit is 600."]
    assert agent.ok("GET", f"content/{event}")["outdated_by"] == card
    import_into(outsider, export(agent))
    assert outsider.ok("GET", "content")[0]["outdated_by"]


def test_a_second_import_does_not_bring_a_version_back(agent):
    note = {"external_id": "note", "key": "limit", "summary": "The limit is 100."}
    agent.ok("POST", "import", {"type": "card", "records": [note]})
    card = agent.card("The limit is 600.", key="limit")["id"]
    remove(agent, card, 1)
    agent.ok("POST", "import", {"type": "card", "records": [note]})
    assert history(agent, card) == ["The limit is 600."]


def test_a_relation_and_an_entity_are_deleted_and_no_import_brings_them_back(agent):
    ends = [("shop", "src/zebra.py"), ("shop", "ledger"), ("src/zebra.py", "ledger")]
    agent.submit(relations=[{"source": x, "predicate": "calls", "target": y} for x, y in ends])
    archive = export(agent)

    def relations():
        return agent.ok("GET", "graph/entities/shop/neighbors?max_hops=2")["relations"]

    (wrong,) = (x["id"] for x in relations() if (x["source"], x["target"]) == ends[1])
    assert agent.token().send("DELETE", f"graph/relations/{wrong}").status_code in (401, 403)
    agent.ok("DELETE", f"graph/relations/{wrong}")
    assert [(x["source"], x["target"]) for x in relations()] == [ends[0], ends[2]]
    agent.ok("DELETE", "graph/entities/src/zebra.py")
    import_into(agent, archive)
    assert relations() == []
    assert [x["name"] for x in agent.ok("GET", "graph/entities")["entities"]] == ["ledger", "shop"]
    assert "zebra" not in whole_database()
    assert agent.send("DELETE", f"graph/relations/{wrong}").status_code == 404
