"""What the full tools give by default must reach the model whole, in every host."""

import json
import re
from functools import partial

import pytest

from tests.support.api import tool_call

# By User-Agent, the most that the host shows. Gemini CLI, at 40,000, is the tightest of the rest.
HOSTS = {"node": 40_000, "codex-mcp-client/0.177.3": 10_000}
SECTIONS = ("identity", "human", "today", "workspace")
LONG = "退款 " * 6000


def shown_to(host, agent, name, /, **arguments):
    body = tool_call(f"awareness_{name}", **arguments)
    result = agent.ok("POST", "/mcp", body, User_Agent=host)["result"]
    text = result["content"][0]["text"]
    assert not result["isError"], text
    assert len(text.encode()) <= HOSTS[host]
    return json.loads(text)


@pytest.fixture(params=HOSTS)
def shown(request, agent):
    return partial(shown_to, request.param, agent)


@pytest.fixture
def each_host(agent):
    """For tests that only read what takes long to write."""
    return [partial(shown_to, host, agent) for host in HOSTS]


def fill_working_set(agent, filler="word "):
    for key in SECTIONS:
        agent.card(f"About {key}. {filler * 4000}"[:3900] + f" End of {key}.", key=key)
    notes = [
        {"title": f"Rule {n}", "summary": (filler * 600)[:580] + f" End of {n}.", "pinned": True}
        for n in range(20)
    ]
    return agent.submit(knowledge_cards=notes)["card_ids"]


def accounted_for(text, ids):
    counted = re.search(r"(\d+) more pinned notes", text)
    return sum(each in text for each in ids) + (int(counted[1]) if counted else 0)


@pytest.mark.parametrize("query", ["", "refund policy"])
def test_a_full_working_set_arrives_whole_and_once(agent, query):
    fill_working_set(agent)
    agent.record("The refund policy is 30 days.")
    started = agent.tool("awareness_init", query=query)
    text = json.dumps(started)
    assert [text.count(f"End of {each}.") for each in (*SECTIONS, *range(20))] == [1] * 24
    assert len(text) <= 40_000
    # Where the plugins' hooks look for it.
    assert "End of 19." in str(started["rendered_context" if query else "user_preferences"])


@pytest.mark.parametrize("filler", ["word ", "退款", "a\n"])
def test_the_start_of_a_session_leaves_no_note_unmentioned(agent, each_host, filler):
    ids = fill_working_set(agent, filler)
    ids += agent.submit(flags=[f"{n} {filler * 500}" for n in range(25)])["flag_ids"]
    agent.record_all([f"refund {n} {filler * 900}" for n in range(10)])
    offer = agent.ok("POST", "/mcp", {"id": 1, "method": "initialize"})["result"]["instructions"]
    assert len(offer.encode("utf-16-le")) // 2 <= 4096
    for shown in each_host:
        replies = [shown("init"), shown("init", query="refund"), shown("lookup", type="context")]
        for text in (offer, *map(json.dumps, replies)):
            assert accounted_for(text, ids) == 45


def test_the_instructions_name_each_of_twenty_pinned_notes(agent):
    fill_working_set(agent)
    offer = agent.ok("POST", "/mcp", {"id": 1, "method": "initialize"})["result"]["instructions"]
    assert len(offer) <= 4096
    assert re.findall(r"Rule (\d+)", offer) == [*map(str, range(20))]


def test_a_pinned_note_that_gave_way_to_its_title_is_still_found_by_the_query(agent):
    fill_working_set(agent)
    agent.card("Refunds take 30 days. " * 15, title="Money", pinned=True)
    started = agent.tool("awareness_init", query="refunds take 30 days", token_budget=1500)
    assert "Refunds take 30 days." in started["rendered_context"]


def test_lists_fit(agent, each_host):
    agent.record_all([f"refund {n} {LONG}" for n in range(10)], topic="refunds", session_id="s")
    agent.submit(
        knowledge_cards=[f"{n} {LONG[:2500]}" for n in range(10)],
        action_items=[{"title": f"{n} {LONG[:400]}", "detail": LONG[:2000]} for n in range(200)],
        skills=[{"name": "Refund", "methods": [LONG[:2000]] * 50}],
    )
    for n in range(5):
        agent.ok("POST", "schedules", {"title": str(n), "detail": LONG, "cron": "@daily"})
    for shown in each_host:
        assert shown("recall", query="refund")["results"]
        for kind, key in [
            *(("timeline", "events"), ("journal", "events"), ("knowledge", "knowledge_cards")),
            *(("tasks", "tasks"), ("skills", "skills")),
        ]:
            assert shown("lookup", type=kind)[key]
        board = shown("task_board")
        assert board["next_offset"] == len(board["action_items"]) > 0
        assert len(shown("schedule", action="list")["schedules"]) == 5


def test_one_long_thing_is_shortened_and_says_how_to_get_it_whole(agent, shown):
    card = agent.card(LONG)
    skill = agent.submit(skills=[{"name": "Refund", "methods": [LONG[:2000]] * 50}])["skill_ids"][0]
    agent.ok("PATCH", "", {"config": {"agent_profiles": [{"key": "a", "identity": LONG[:4000]}]}})
    assert shown("get_agent_prompt", role="a")["prompt"]
    assert len(shown("apply_skill", skill_id=skill)["methods"]) == 50
    short = shown("card", action="get", id=card["id"])
    assert (short["truncated"], "token_budget" in short["notice"]) == (True, True)
    whole = agent.tool("awareness_card", action="get", id=card["id"], token_budget=100_000)
    assert (whole["summary"], "notice" in whole) == (LONG.strip(), False)


def test_the_claim_of_a_long_task_keeps_its_token(agent, shown):
    task = shown("task", action="create", title="Long", detail=LONG, context=LONG)["id"]
    token = shown("task", action="next")["claim_token"]
    done = shown("record", task_id=task, status="done", claim_token=token, result=LONG)
    assert done["new_status"] == "done"
    assert shown("task", action="get", task_id=task)["truncated"]


def test_a_large_limit_gives_a_page_that_fits_and_leads_on(agent, each_host):
    agent.submit(action_items=[f"{n} {LONG[:100]}" for n in range(260)])
    for shown in each_host:
        for page, key in [
            (shown("task_board", limit=500), "action_items"),
            (shown("lookup", type="tasks", limit=500), "tasks"),
        ]:
            assert page["next_offset"] == len(page[key]) > 0


def test_a_reply_of_many_short_parts_has_its_lists_cut(agent):
    shown = partial(shown_to, "codex-mcp-client/0.177.3", agent)
    tags, metadata = [f"{n}{LONG[:100]}" for n in range(50)], {f"k{n}": n for n in range(1200)}
    card = agent.card("Refunds take 30 days.", tags=tags, metadata=metadata)
    short = shown("card", action="get", id=card["id"])
    assert (short["summary"], "lists were cut" in short["notice"]) == (card["summary"], True)
    for n in range(40):
        agent.ok("POST", "schedules", {"title": str(n), "detail": LONG[:100], "cron": "@daily"})
    listed = shown("schedule", action="list")
    assert 0 < len(listed["schedules"]) < listed["total"] == 40


def test_a_reply_that_must_be_longer_has_a_first_line_that_the_host_shows(agent):
    def lines_of(name, **arguments):
        reply = agent.ok("POST", "/mcp", tool_call(f"awareness_{name}", **arguments))
        first, _ = (text := reply["result"]["content"][0]["text"]).split("\n")
        assert 30_000 < len(first.encode()) <= HOSTS["node"] < len(text.encode())
        return text

    agent.record_all([f"refund {n} {LONG[:1500]}" for n in range(30)])
    recalled = lines_of("recall", query="refund", limit=30, token_budget=20_000)
    assert (len(recalled.encode()) <= 60_000, len(json.loads(recalled)["results"])) == (True, 30)
    assert len(json.loads(lines_of("record", items=[*map(str, range(1100))]))["ids"]) == 1100
