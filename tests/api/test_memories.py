from awareness.core import limits

MEMORIES = "/api/v1/memories"


def test_a_memory_is_made_changed_and_listed(agent):
    made = agent.ok("POST", MEMORIES, {"name": "Shop", "description": "x", "owner_id": ""})
    changed = agent.ok("PATCH", f"{MEMORIES}/{made['id']}", {"description": "", "config": {"a": 1}})
    assert (changed["name"], changed["description"], changed["config"]) == ("Shop", "", {"a": 1})
    assert [memory["name"] for memory in agent.ok("GET", MEMORIES)] == ["Shop", "Default"]
    assert [memory["name"] for memory in agent.ok("GET", f"{MEMORIES}?skip=1")] == ["Default"]


def test_an_external_id_names_one_memory_in_a_workspace(agent, outsider):
    wanted = {"name": "Shop", "external_id": "x"}
    ids = [each.ok("POST", MEMORIES, wanted)["id"] for each in (agent, agent, outsider)]
    assert ids[0] == ids[1] != ids[2]


def test_with_several_memories_a_write_must_name_one(agent):
    agent.new_memory()
    response = agent.send("POST", "/api/v1/mcp/events", {"content": "x"})
    assert (response.status_code, response.json()["detail"][:10]) == (400, "memory_id:")
    agent.narrowed(default_memory_id=agent.memory_id).ok(
        "POST", "/api/v1/mcp/events", {"content": "x"}
    )
    assert agent.contents() == ["x"]


def test_the_wizards_plan_can_be_posted_unchanged(agent):
    messages = [{"role": "user", "content": "Notes for the billing service."}]
    plan = agent.ok("POST", "/api/v1/wizard/memory_designer", {"messages": messages})["plan"]
    assert agent.ok("POST", MEMORIES, plan["create_payload"])["name"] == plan["name"]
    assert plan["name"] == "Notes for the billing service"


def test_the_timeline_pages_newest_first_with_a_true_total(agent):
    agent.record_all(f"note {n}" for n in range(5))
    page = agent.ok("GET", "timeline?limit=2&offset=1&include_summaries=true")
    assert ([event["content"] for event in page["events"]], page["total"]) == (
        ["note 3", "note 2"],
        5,
    )


def test_a_page_of_huge_events_is_bounded(agent):
    for letter in "abcdefghijkl":
        agent.record(letter * limits.CONTENT_BYTES)
    page = agent.ok("GET", "content")
    assert [event.get("truncated", False) for event in page] == [False] * 10 + [True] * 2
