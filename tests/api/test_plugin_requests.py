"""The shapes in which the OpenCode and Claude Code plugins call, with our own contents."""

ROLE = {"agent_role": "builder_agent"}
RANKING = {"use_hybrid_search": True, "reconstruct_chunks": True, "vector_weight": 0.7}


def test_a_claude_code_prompt(agent):
    agent.record("Picked pnpm as the package manager.")
    context = agent.ok("GET", "context?days=7&max_cards=8&max_tasks=8&agent_role=builder_agent")
    # Given a rendered block, this plugin would throw its search results away.
    assert "rendered_context" not in context
    assert all(
        context[name] == [] for name in ("knowledge_cards", "open_tasks", "user_preferences")
    )
    options = {"recall_mode": "hybrid", "include_installed": True, "detail": "summary", **ROLE}
    (hit,) = agent.recall("why pnpm?", custom_kwargs={"limit": 8, **RANKING}, **options)
    assert hit["score"] >= 0.5


def test_an_opencode_turn(agent):
    session = {"session_id": "opencode-1-abc", **ROLE}
    capture = "Request: Switch to pnpm.\nResult: The lock file is converted.\nTurns: 2 messages"
    agent.record(capture, **session, event_type="turn_brief", source="opencode-plugin")
    close = {"steps": [], "close_session": True, "generate_summary": True}
    agent.ok("POST", "/api/v1/mcp/events/batch", {"memory_id": agent.memory_id, **session, **close})

    assert "lock file" in agent.ok("GET", "context?query=pnpm&agent_role=x")["rendered_context"]
    # Its recall tool loses the query.
    lost = {"custom_kwargs": {"limit": 6, "recall_mode": "hybrid", **RANKING}, **ROLE}
    assert [hit["content"] for hit in agent.ok("POST", "retrieve", lost)["results"]] == [capture]
    assert agent.ok("GET", "timeline?include_summaries=true")["total"] == 1
