from uuid import uuid4

from tests.support.api import migrate, whole_database


def test_tasks_from_before_the_log_open_whole(agent):
    source = agent.record("It was finished in this conversation.")["id"]
    tasks = migrate(("squads", "0001_initial")).get_model("squads", "Task").across_tenants
    home = {"workspace_id": agent.caller.workspace_id, "memory_id": agent.memory_id}
    done = tasks.create(**home, title="Done", status="done", result="zebra", result_event_id=source)
    tasks.create(**home, title="Held", status="claimed", holder_role="w", key_id=uuid4())
    tasks.create(**home, title="Open", priority=1)
    migrate()

    board = agent.board()
    assert [(x["title"], x["status"], x["agent_role"]) for x in board["action_items"]] == [
        *(("Open", "open", ""), ("Held", "claimed", "w"), ("Done", "done", ""))
    ]
    assert (board["total"], agent.task(done.id)["result"]) == (3, "zebra")
    assert agent.claim_next()["task"]["title"] == "Open"
    agent.ok("DELETE", f"content/{source}")
    assert "zebra" not in whole_database()
