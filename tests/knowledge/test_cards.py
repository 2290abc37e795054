from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from memories.models import Card, Event
from tests.support.api import CARDS, embed_everything, whole_database


def history(agent, card):
    return [x["summary"] for x in agent.ok("GET", f"{CARDS}/{card['id']}/history")["versions"]]


def in_context(agent):
    context = agent.context()
    return [card["summary"] for card in context["user_preferences"] + context["knowledge_cards"]]


def test_a_key_replaces_and_history_keeps_all(agent):
    days = [f"Deploy on {day}" for day in ("Monday", "Wednesday", "Thursday")]
    cards = [agent.card(day, key="deploy-day") for day in days]
    assert [(card["id"], card["version"]) for card in cards] == [
        (cards[0]["id"], n) for n in (1, 2, 3)
    ]
    assert agent.recalled("deploy monday") == in_context(agent) == ["Deploy on Thursday"]
    assert history(agent, cards[0]) == days[::-1]
    assert agent.contents() == [], "A card is no event."


def test_an_older_import_keeps_its_date_and_replaces_nothing(agent):
    card = agent.card("Node is 22", key="node", effective_at="2025-06-01")
    old = {
        "knowledge_cards": [{"summary": "Node is 18", "key": "node"}],
        "source_date": "2025-01-10",
    }
    assert [agent.submit(**old)["cards_updated"] for _ in range(2)] == [1, 0]
    assert agent.recalled("node") == agent.cards() == ["Node is 22"]
    versions = agent.ok("GET", f"{CARDS}/{card['id']}/history")["versions"]
    assert [(x["summary"], x["effective_at"][:10]) for x in versions] == [
        ("Node is 22", "2025-06-01"),
        ("Node is 18", "2025-01-10"),
    ]


def test_todays_bare_date_does_not_count_as_old(agent):
    agent.card("Focus on imports", key="today")
    card = {"summary": "Focus on exports", "key": "today"}
    agent.submit(knowledge_cards=[card], source_date=timezone.now().date().isoformat())
    assert agent.cards() == ["Focus on exports"]


@pytest.mark.parametrize("embedded", [False, True])
def test_a_contradiction_is_reported_and_the_newer_ranks_first(agent, embedded):
    old = agent.card("use npm", category="personal_preference")
    if embedded:
        embed_everything()
    new = agent.card("use pnpm, not npm", category="personal_preference")
    (similar,) = new["similar_cards"]
    assert (similar["similar_id"], similar["relation"]) == (old["id"], "contradiction")
    assert "supersede" in similar["message"]
    assert [signal["type"] for signal in new["perception"]] == ["contradiction"]
    hits = agent.recall("npm")
    assert [(x["id"], x.get("disputed_by")) for x in hits] == [
        (new["id"], None),
        (old["id"], new["id"]),
    ]
    assert hits[0]["score"] >= hits[1]["score"]
    assert in_context(agent) == [
        "use pnpm, not npm",
        "use npm [disputed: a newer card seems to say otherwise]",
    ]

    retired = agent.tool(
        "awareness_card", action="supersede", id=old["id"], superseded_by=new["id"]
    )
    assert (retired["status"], retired["superseded_by"]) == ("superseded", new["id"])
    assert agent.recalled("npm") == in_context(agent) == ["use pnpm, not npm"]
    assert agent.cards("status=superseded") == ["use npm"]
    assert agent.ok("GET", "insights/reviews")["total"] == 0


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        ("The API listens on port 8080.", "The API listens on port 9090.", "contradiction"),
        (
            "Sessions are stored in Redis.",
            "Sessions are in Postgres, no longer in Redis.",
            "contradiction",
        ),
        ("Backups run nightly to S3.", "Backups are run every night to S3.", "duplicate"),
        ("The API listens on port 8080.", "The database has 4 replicas.", None),
        ("Fixed a leak in the parser.", "Fixed a leak in the thumbnail worker.", None),
        ("Do not mock the database in tests.", "Tests never mock the clock.", None),
    ],
)
def test_likeness_only_suggests(agent, first, second, relation):
    agent.card(first)
    embed_everything()
    reported = agent.card(second).get("similar_cards", [])
    assert [each["relation"] for each in reported] == ([relation] if relation else [])
    assert agent.cards() == [second, first]


def test_one_title_with_two_bodies_is_two_cards_and_an_exact_repeat_is_one(agent):
    bodies = ["Worked on imports.", "Reviewed the parser.", "Worked on imports."]
    saved = [agent.card(body, title="Daily log") for body in bodies]
    assert [card["outcome"] for card in saved] == ["created", "created", "duplicate"]
    assert (saved[2]["id"], len(agent.cards())) == (saved[0]["id"], 2)


def test_an_edit_checks_its_version_and_cannot_change_owner_or_author(agent, outsider):
    card = agent.card("Port is 80", title="Port", agent_role="lead", user_id="u")
    path = f"{CARDS}/{card['id']}"
    owner = ("workspace_id", "memory_id", "key_id", "agent_role", "user_id")
    before = Card.across_tenants.values(*owner).get()
    theirs = dict.fromkeys(owner, outsider.memory_id)
    change = {"summary": "Port is 443", "version": 1, "metadata": theirs, **theirs}
    edited = agent.narrowed().ok("PATCH", path, change)
    assert (edited["title"], edited["version"]) == ("Port", 2)
    assert Card.across_tenants.values(*owner).get() == before

    for stale in (agent.send("PATCH", path, change), agent.send("PATCH", path, {}, If_Match="1")):
        assert (stale.status_code, "version 2" in stale.json()["detail"]) == (409, True)
    assert (agent.recalled("port"), outsider.recalled("port")) == (["Port is 443"], [])


def test_racing_edits_and_keys_have_one_winner(account):
    path = f"/memories/{account.memory_id}/{CARDS}"
    card = account.call("POST", path, {"summary": "first"})

    def race(n):
        account.call("POST", path, {"summary": f"note {n}", "key": "k"})
        return account.http.patch(f"{path}/{card['id']}", json={"summary": f"{n}", "version": 1})

    with ThreadPoolExecutor(8) as pool:
        assert sorted(x.status_code for x in pool.map(race, range(8))) == [200] + [409] * 7
    assert [each["version"] for each in account.call("GET", f"{path}?key=k")["cards"]] == [8]


def test_a_pin_keeps_the_vector(agent):
    card = agent.card("Otters sleep holding hands.")
    embed_everything()
    assert agent.tool("awareness_card", action="pin", id=card["id"])["pinned"]
    assert agent.ok("GET", "")["index"]["pending"] == 0


def test_an_expired_card_is_gone_at_once(agent):
    soon = timezone.now() + timedelta(hours=1)
    card = agent.card("The freeze is on.", expires_at=soon.isoformat(), pinned=True)
    assert agent.recalled("freeze") == in_context(agent) == ["The freeze is on."]
    for model in (Card, Event):
        model.across_tenants.update(expires_at=timezone.now())
    assert (
        agent.recalled("freeze") == in_context(agent) == agent.cards() == agent.recalled("") == []
    )
    agent.ok("PATCH", f"{CARDS}/{card['id']}", {"expires_at": None})
    assert agent.recalled("freeze") == ["The freeze is on."]


@pytest.mark.parametrize("expiry", [None, "2100-01-01"])
def test_a_caller_who_cannot_delete_cannot_make_a_card_expire(agent, expiry):
    card = agent.card("Keep me.", expires_at=expiry)
    refused = agent.token().send("PATCH", f"{CARDS}/{card['id']}", {"expires_at": "2020-01-01"})
    assert (refused.status_code, agent.cards()) == (403, ["Keep me."])


def test_a_low_self_score_drops_a_card_which_can_be_restored(agent):
    agent.card("Deploy on Monday", key="deploy")
    low = [
        {"summary": "Ran the linter", "novelty_score": 0.39},
        {"summary": "Deploy on Friday", "key": "deploy", "durability_score": 0.1},
        {"summary": "Kept", "novelty_score": 0.4, "specificity_score": 0},
    ]
    reply = agent.submit(knowledge_cards=low)
    assert (reply["cards_created"], agent.cards()) == (1, ["Kept", "Deploy on Monday"])
    assert agent.recalled("linter") == []
    for skipped in reply["cards_skipped"]:
        assert "30 days" in skipped["reasons"][0]
        agent.ok("POST", f"{CARDS}/{skipped['id']}/restore")
    assert agent.cards() == ["Deploy on Friday", "Ran the linter", "Kept"]
    assert agent.recalled("linter") == ["Ran the linter"]


def test_a_retired_card_cannot_take_its_key_back_by_stealth(agent):
    old = agent.card("one", key="k")
    agent.ok("PATCH", f"{CARDS}/{old['id']}/supersede", {})
    new = agent.card("two", key="k")
    refused = agent.send("POST", f"{CARDS}/{old['id']}/restore")
    assert (refused.status_code, new["id"] in refused.json()["detail"]) == (409, True)


def test_each_user_has_keys_of_their_own(agent):
    for user in "ab":
        agent.card(f"{user} likes tea", key="drink", user_id=user)
    assert (len(agent.cards()), agent.cards("user_id=a")) == (2, ["a likes tea"])


def test_secrets_are_redacted_in_all_knowledge(agent):
    said = "run with PGPASSWORD=made-up-4711x"
    card = {"title": said, "summary": said, "tags": [said], "evidence": [{"snippet": said}]}
    reply = agent.submit(
        knowledge_cards=[card | {"metadata": {"m": said}}],
        risks=[{"title": "r", "mitigation": said}],
        action_items=[{"title": said, "detail": said}],
        skills=[{"name": said, "methods": [said], "pitfalls": "<private>\n4711x\n</private>"}],
        relations=[{"source": said, "predicate": said, "target": "t"}],
        turn_brief=said,
        agent_role=said,
    )
    agent.ok(
        "PATCH", f"insights/action-items/{reply['task_ids'][0]}", {"status": "done", "result": said}
    )
    assert reply["redactions"]["credential"] > 5
    assert "4711x" not in whole_database()


def test_lists_filter_and_search(agent):
    agent.card("Our automobile needs new brakes.", category="Plan Intention")
    agent.card("Chose SQLite.", category="decision", status="noted")
    embed_everything()
    assert agent.cards("category=plan_intention") == agent.cards("query=car repair")
    assert agent.cards("status=noted") == agent.cards("limit=1") == ["Chose SQLite."]
    assert agent.tool("awareness_lookup", type="knowledge", query="sqlite")["total"] == 1
    agent.record("SQLite is small.")
    for scope, kinds in (("insights", ["card"]), ("timeline", ["event"]), ("knowledge", ["card"])):
        assert [hit["type"] for hit in agent.recall("sqlite", scope=scope)] == kinds


def test_a_change_of_tags_does_not_make_a_disputed_card_the_newer(agent):
    old, new = agent.card("use npm"), agent.card("use pnpm, not npm")
    agent.ok("PATCH", f"{CARDS}/{old['id']}", {"tags": ["js"], "title": "use npm"})
    assert [hit["id"] for hit in agent.recall("npm")] == [new["id"], old["id"]]
    assert agent.ok("GET", "insights/reviews")["total"] == 1


def test_new_words_outdate_an_expiry_and_a_rule(agent):
    agent.card("Freeze", key="deploy", expires_at="2100-01-01")
    card = agent.card("Deploy on Monday", key="deploy", actionable_rule="Monday")
    assert "expires_at" not in card
    agent.ok(
        "PATCH", f"{CARDS}/{card['id']}", card | {"summary": "Thursday", "actionable_rule": None}
    )
    assert [rule["rule"] for rule in agent.ok("GET", "rules")["rules"]] == ["Thursday"]


def test_a_retried_event_does_not_bring_an_old_value_back(agent):
    for day in ("Monday", "Thursday", "Monday"):
        agent.record(day, insights={"knowledge_cards": [{"summary": day, "key": "k"}]})
    assert agent.cards() == ["Thursday"]


def test_a_risk_that_is_sent_again_takes_its_new_level(agent):
    (risk,) = agent.submit(risks=["Disk may fill"])["risk_ids"]
    agent.submit(risks=[{"summary": "Disk may fill", "level": "high"}])
    agent.submit(risks=[{"action": f"update:{risk}", "mitigation": "Alert"}])
    (stored,) = agent.ok("GET", "insights/risks")["risks"]
    assert (stored["level"], stored["mitigation"]) == ("high", "Alert")


def test_a_key_can_be_given_later_but_not_taken(agent):
    first, second = (f"{CARDS}/{agent.card(text)['id']}" for text in ("otter", "walrus"))
    assert agent.ok("PATCH", first, {"key": "identity"})["key"] == "identity"
    assert agent.send("PATCH", second, {"key": "identity"}).status_code == 409
    flag = {"summary": "x", "key": "identity", "category": "flag"}
    assert agent.send("POST", CARDS, flag).status_code == 409


def test_a_repeated_cards_secret_is_counted_once(agent):
    replies = [agent.card("Sign in with PASSWORD=hunter2") for _ in range(2)]
    assert [(x["outcome"], x["redactions"]) for x in replies] == [
        ("created", {"credential": 1}),
        ("duplicate", {"credential": 1}),
    ]
