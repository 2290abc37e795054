from awareness.cli import demo
from awareness.client.connections import Connection
from awareness.workflows.usage import meters
from tests.support.api import send


def test_the_demo_leaves_a_small_plan_room_for_real_workers(agent, monkeypatch):
    def call(server, method, path, body=None):
        reply = send(method, path, body, Authorization=f"Bearer {server.api_key}")
        assert reply.status_code in (200, 201), reply.text
        assert "current_status" not in reply.json(), "A move was lost."
        return reply.json()

    monkeypatch.setattr(Connection, "call", call)
    monkeypatch.setattr(demo, "current_connection", lambda: Connection("", agent.key))
    demo.fill_demo()
    assert {x.name: x.used for x in meters(agent.caller.workspace_id)}["held_tasks"] == 1
