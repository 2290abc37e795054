"""A member's personal memory. tests/test_isolation.py tries every route against it."""

import json
import re

import pytest

from awareness.accounts import devices
from awareness.core.personal_keys import without_personal_access
from awareness.workflows import usage
from awareness.workflows.onboarding import close_workspace
from tests.support.api import CARDS, embed_everything, send, tool_call, unzipped, whole_database
from tests.support.notes import PROJECT_NOTES
from tests.support.statements import statements

OWN = "/api/v1/memories/personal"
TABS = "I indent my code with tabs, four columns wide."
TERSE = "Keep answers terse, with no closing summary."
COMMITS = "Write commit messages in the imperative mood."


@pytest.fixture
def me(agent):
    """A member who is no admin, with the key that `awareness install` gets for one project."""
    return agent.colleague("member").narrowed(personal=True, only_memory_id=agent.memory_id)


def prefer(member, text, **fields):
    return member.ok(
        "POST", f"{OWN}/{CARDS}", {"summary": text, "category": "preference", **fields}
    )


def preferences(member):
    return [each["summary"] for each in member.ok("GET", f"{OWN}/{CARDS}")["cards"]]


def lean(member, tool, **arguments):
    call = tool_call(f"awareness_{tool}", memory_id=member.memory_id, **arguments)
    return member.ok("POST", "/mcp/lean", call)["result"]["content"][0]["text"]


def inject(member, **fields):
    return member.ok("POST", "inject", {"session_id": "s", **fields})


def instructions(member, route, client):
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": client}}}
    return member.ok("POST", route, hello)["result"]["instructions"]


def test_a_preference_opens_conversations_in_every_project_and_by_every_key(agent, me):
    prefer(me, TABS)
    elsewhere = agent.new_memory()
    laptop = me.narrowed(personal=True, only_memory_id=elsewhere.memory_id)
    laptop.path, laptop.memory_id = elsewhere.path, elsewhere.memory_id
    for key in (me, laptop):
        told = [
            inject(key, opening="start")["text"],
            inject(key, opening="compaction")["text"],
            key.context("render=true")["rendered_context"],
            lean(key, "recall"),
            instructions(key, "/mcp", "claude-code"),
            instructions(key, "/mcp/lean", "cursor-vscode"),
            instructions(key, "/mcp/lean", "Visual Studio Code"),
        ]
        assert all(re.search(rf"personal preferences.*\n.*{TABS}", each) for each in told)
        for listed in (key.context(), key.tool("awareness_init")):
            (shown,) = listed["user_preferences"]
            assert (shown["summary"], shown["memory"]) == (TABS, "personal")
    # A hook tells it, and once is enough.
    assert TABS not in instructions(me, "/mcp/lean", "claude-code")
    assert me.context("user_id=alice")["user_preferences"] == []


@pytest.mark.parametrize("tokens", [400, 2500])
def test_many_preferences_keep_to_the_budget_and_starve_nothing(agent, me, tokens):
    agent.card("We deploy with Ansible", category="decision")
    for n in range(30):
        prefer(me, f"Preference {n}: " + "word " * 15)
    opening = inject(me, opening="start", token_budget=tokens)["text"]
    context = me.send("GET", f"context?token_budget={tokens}").text
    assert max(len(opening.encode()), len(context.encode())) <= 3 * tokens
    assert all(x in y for x in ("Preference 29", "Ansible") for y in (opening, context))
    assert len(instructions(me, "/mcp", "x").encode()) <= 4096


def test_one_that_is_saved_meanwhile_is_told_beside_a_prompt_that_it_matches(me):
    prefer(me, TERSE)
    told = inject(me, opening="start")["told"]
    for text in (TABS, COMMITS):
        prefer(me, text)
    embed_everything()
    assert inject(me, prompt="Why does the invoice export time out?", told=told)["text"] == ""
    reply = inject(me, prompt="Commit this and write the message for me", told=told)
    assert [x in reply["text"] for x in (COMMITS, TABS, TERSE)] == [True, False, False]
    assert inject(me, prompt="Write another commit message", told=reply["told"])["text"] == ""


def test_a_key_replaces_and_a_resumed_conversation_hears_of_it(me):
    first = prefer(me, TABS, key="indent")
    told = inject(me, opening="start")["told"]
    assert inject(me, opening="start", told=told)["text"] == ""
    assert "Updated personal" in lean(me, "record", content="Spaces.", personal=True, key="indent")
    assert preferences(me) == ["Spaces."]
    assert re.search(rf"{first['id']}.*Spaces", inject(me, opening="start", told=told)["text"])
    assert me.recalled("tabs") == []


def test_a_recall_searches_both_and_says_which(agent, me):
    agent.record_all([*PROJECT_NOTES, "The Makefile is indented with tabs, as make demands."])
    for text in (TABS, TERSE, COMMITS):
        prefer(me, text)
    embed_everything()
    hits = me.recall("tabs or spaces for indentation?", limit=3)
    assert {(x["memory"], "tabs" in x["content"]) for x in hits[:2]} == {
        ("personal", True),
        ("project", True),
    }
    assert (len(hits), hits == sorted(hits, key=lambda x: -x["score"])) == (3, True)
    index = lean(me, "recall", query="tabs")
    assert all(f"({name})" in index for name in ("personal", "project"))
    ids = [hit["id"] for hit in hits]
    assert [x["id"] for x in me.recall("", ids=ids)] == ids
    # A few preferences must not pass for answers to everything.
    for note in PROJECT_NOTES:
        assert {hit["memory"] for hit in me.recall(note)} == {"project"}


def test_the_tools_save_change_and_forget_one(agent, me):
    saved = me.tool("awareness_record", content=TABS, personal=True)
    assert (saved["category"], saved["memory"]) == ("personal_preference", "personal")
    lean(me, "card", action="save", summary=TERSE, personal=True)
    lean(me, "card", action="save", id=saved["id"], summary=COMMITS, branch="feature")
    assert "feature" not in me.send("GET", f"{OWN}/{CARDS}").text
    assert COMMITS in lean(me, "recall", around=saved["id"])
    assert (preferences(me), agent.cards(), agent.contents()) == ([COMMITS, TERSE], [], [])
    assert "one content" in me.tool("awareness_record", items=["x"], personal=True)["error"]
    assert "true or false" in lean(me, "record", content="x", personal="mine")

    note = me.record("A note")["id"]
    assert lean(me, "forget", ids=[saved["id"], note]).startswith("Deleted 2")
    assert preferences(me) == [TERSE]
    assert not any(each in whole_database() for each in (TABS, COMMITS))


def test_whoever_has_none_or_no_access_pays_no_statement(agent, me):
    agent.card("We deploy with Ansible")
    plain = me.narrowed()

    def cost(key):
        def use():
            key.recall("deploy")
            key.context()
            inject(key, opening="start", prompt="How do we deploy?")

        use()
        return len(statements(use))

    usual = cost(agent)
    assert cost(me) == usual
    prefer(me, TABS)
    assert cost(plain) == usual < cost(me)


def test_only_a_key_that_was_given_access_has_it(agent, me):
    prefer(me, TABS)

    def minted(by, **fields):
        return by.ok("POST", "/api/v1/apikeys", fields)["api_key"]

    other = me.narrowed()
    assert other.send("POST", "/api/v1/apikeys", {"personal": True}).status_code == 403
    for fields in ({"access": "token"}, {"user_id": "alice"}, {"memory_id": "personal"}):
        assert me.send("POST", "/api/v1/apikeys", {"personal": True, **fields}).status_code == 400
    lesser = without_personal_access(me.key)
    for secret in (other.key, minted(me), minted(me, access="token"), lesser):
        other.key = secret
        assert TABS not in json.dumps([other.recall("tabs"), inject(other, opening="start")])
        refused = other.send("POST", f"{OWN}/{CARDS}", {"summary": "x"})
        assert (refused.status_code, "`awareness install`" in refused.text) == (403, True)
        assert "`awareness install`" in lean(other, "record", content="x", personal=True)
    assert agent.cards() == agent.contents() == []
    assert other.send("POST", "/api/v1/apikeys", {"personal": True}).status_code == 403

    other.key = minted(me, personal=True)
    assert preferences(other) == [TABS]
    other.key = lesser.replace("aw_", "aw_p")
    assert other.send("GET", "").status_code == 401
    me.ok("DELETE", f"/api/v1/apikeys/{me.key_id}")
    other.key = lesser
    assert other.send("GET", "").status_code == 401


@pytest.mark.parametrize("asked", [True, False])
def test_a_device_gets_access_only_if_the_page_said_so(me, asked):
    flow = send("POST", "/api/v1/auth/device/init", {"personal": asked}).json()
    browser = me.browser()
    page = browser.get("/cli-auth", {"code": flow["user_code"]}).text
    chosen = f"{me.caller.member_id}:{me.memory_id}"
    browser.post("/cli-auth", {"code": flow["user_code"], "memory": chosen, "decision": "approve"})
    me.key = devices.poll(flow["device_code"]).api_key
    has_access = me.ok("GET", "/api/v1/users/me")["personal"]
    assert ("your personal memory" in page, has_access) == (asked, asked)


def test_none_of_it_gets_into_the_project(agent, me):
    prefer(me, TABS)
    opening = inject(me, opening="start")["text"]
    said = [
        ("user", "message", f"{opening}\nFormat the billing module"),
        ("assistant", "message", f"We always follow this: {TABS.upper()} Done."),
        ("", "compaction_summary", "Standing: I indent my code with\ntabs, four columns wide"),
    ]
    turns = [
        {"actor": x, "event_type": y, "content": z, "session_id": "s", "external_id": f"t{n}"}
        for n, (x, y, z) in enumerate(said)
    ]
    me.ok("POST", "import", {"type": "turn", "records": turns})
    mark = {"external_id": "c", "session_id": "s"}
    me.ok("POST", "import", {"type": "checkpoint", "records": [mark]})
    me.post_task("Indent the code with tabs")
    claimed = me.on_board("POST", "/claim", {})

    assert len(agent.contents()) == 4
    assert "We always follow this: [a personal preference]. Done." in agent.contents()
    seen = [claimed, unzipped(me.send("POST", "export")), me.ok("POST", "/v4/profile")]
    assert "four columns" not in json.dumps(seen).lower()


def test_asking_to_keep_a_rule_for_oneself_makes_it_no_rule_of_the_project(agent, me):
    said = ["Remember this for all my projects. Always answer in French.", "Always use pnpm."]
    turns = [{"actor": "user", "content": x, "session_id": "s", "external_id": x} for x in said]
    me.ok("POST", "import", {"type": "turn", "records": turns})
    assert agent.cards() == ["Always use pnpm."]


def test_an_owner_cannot_tell_that_there_is_one(agent, me):
    def seen():
        browser = agent.browser()
        return [
            agent.ok("GET", "/api/v1/memories"),
            browser.get("/usage.csv").text,
            browser.get("/audit").text.count("<tr>"),
        ]

    def meter(name):
        return next(x.used for x in usage.meters(agent.caller.workspace_id) if x.name == name)

    before = seen()
    saved = prefer(me, TABS)
    me.ok("POST", f"{OWN}/retrieve", {"query": "tabs"})
    unzipped(me.send("POST", f"{OWN}/export"))
    me.ok("DELETE", f"content/{saved['id']}")
    assert seen() == before
    assert (meter("memories"), meter("monthly_writes")) == (1, 1)


def test_a_retry_saves_once(me):
    first, again = (
        me.ok("POST", f"{OWN}/{CARDS}", {"summary": TABS}, Idempotency_Key="k") for _ in range(2)
    )
    assert first == again


def test_its_export_goes_back_into_a_personal_memory_only(agent, me):
    prefer(me, TERSE, key="style")
    prefer(me, TABS, key="style")
    rows = unzipped(me.send("POST", f"{OWN}/export"))["data/cards.jsonl"].splitlines()
    body = {"type": "archived_card", "records": [*map(json.loads, rows)]}
    me.ok("DELETE", OWN)
    assert not any(each in whole_database() for each in (TABS, TERSE))

    assert me.narrowed().send("POST", "import", body).status_code == 403
    assert me.ok("POST", "import", body)["results"] == [{"outcome": "added"}]
    assert (preferences(me), agent.cards()) == ([TABS], [])


def test_the_dashboard_shows_ones_own_and_even_a_viewer_deletes_them(agent, me):
    first, _ = prefer(me, f"<b>{TABS}"), prefer(me, TERSE)
    agent.browser().post(f"/members/{me.caller.member_id}", {"role": "viewer"})
    browser = me.browser()
    assert f"&lt;b&gt;{TABS}" in browser.get("/personal").text
    assert TERSE in str(unzipped(browser.post("/personal/export")))
    browser.post("/personal", {"card": first["id"]})
    assert browser.post("/personal", {"confirm": "yes"}).status_code == 400
    assert preferences(me) == [TERSE]
    browser.post("/personal", {"confirm": "personal"})
    assert TERSE not in whole_database()


@pytest.mark.parametrize("how", ["leaves", "is removed", "the workspace is deleted"])
def test_it_goes_with_its_member(agent, me, how):
    prefer(me, TABS)
    stays = agent.narrowed(personal=True)
    prefer(stays, TERSE)
    embed_everything()
    memory_id = me.ok("GET", OWN)["id"]
    if "workspace" in how:
        close_workspace(agent.caller)
    else:
        remover = me if how == "leaves" else agent
        remover.browser().post(f"/members/{me.caller.member_id}", {"remove": ""})
        assert preferences(stays) == [TERSE]
    rows = whole_database()
    assert TABS not in rows
    # But for the counts of a bill.
    assert all(row.count(",") <= 9 for row in rows.split("\n") if memory_id in row)
