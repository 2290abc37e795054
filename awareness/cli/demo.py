"""`awareness demo`: a sample project, written through the API as agents would write it."""

import random
import tomllib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any

from awareness.cli.output import say
from awareness.client.connections import Connection, Refused, current_connection, local_server
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

ROLES = ("lead", "worker-1", "worker-2", "worker-3")
DAYS = 28

Squad = dict[str, Connection]


def fill_demo() -> None:
    sample = tomllib.loads(files("awareness.cli").joinpath("demo.toml").read_text("utf-8"))
    server, memory = _new_memory({name: sample[name] for name in ("name", "description")})
    keys = [
        server.call("POST", "/api/v1/apikeys", {"name": role, "memory_id": memory["id"]})
        for role in ROLES
    ]
    squad = {x["name"]: replace(server, api_key=x["api_key"], memory_id=memory["id"]) for x in keys}
    try:
        _write_history(squad, sample)
        _write_knowledge(squad["lead"], sample)
        _work_on_tasks(squad, sample["tasks"])
        for n, agent in enumerate(squad.values()):
            for question in sample["questions"][n:]:
                agent.call("POST", f"{agent.memory_path}/retrieve", {"query": question})
    finally:
        for key in keys:
            server.call("DELETE", f"/api/v1/apikeys/{key['id']}")
    say(f"Filled the memory {memory['name']!r}. Delete it under its settings when you are done.")
    say(f"{server.origin}/memories/{memory['id']}")


def _new_memory(fields: dict[str, str]) -> tuple[Connection, dict[str, Any]]:
    named = current_connection()
    # A project's own key cannot make a memory, but this machine's server has left one that can.
    for server in filter(None, [named, local_server(DataFolder.from_environment(), named.origin)]):
        try:
            return server, server.call("POST", "/api/v1/memories", fields)
        except Refused as refusal:
            if refusal.status != 403:
                raise
    raise CommandError("The demo needs a key for the whole workspace, in AWARENESS_API_KEY.")


def _write_history(squad: Squad, sample: dict[str, Any]) -> None:
    chance = random.Random(1)
    for role, agent in squad.items():
        events = [
            {
                "content": chance.choice(sample["chores"]),
                "timestamp": _ago(day, chance.randrange(400)),
            }
            for day in range(DAYS)
            if chance.random() < (0.3 if role == "lead" else 0.75 - day / 70)
        ]
        events += [
            {
                "content": text,
                "actor": ("user", "assistant")[n % 2],
                "session_id": session["id"],
                "timestamp": _ago(session["days"], 30 - 3 * n),
            }
            for session in (sample["sessions"] if role == "lead" else [])
            for n, text in enumerate(session["turns"])
        ]
        agent.call("POST", "/api/v1/mcp/events", {"events": events, "agent_role": role})


def _write_knowledge(lead: Connection, sample: dict[str, Any]) -> None:
    ends = ("source", "predicate", "target")
    insights = {
        "knowledge_cards": [
            {**card, "effective_at": _ago(card["days"])} for card in sample["cards"]
        ],
        "skills": sample["skills"],
        "relations": [dict(zip(ends, each, strict=True)) for each in sample["relations"]],
    }
    lead.call("POST", f"{lead.memory_path}/insights/submit", {**insights, "agent_role": "lead"})
    for path, text in sample["pages"].items():
        lead.call("PUT", f"{lead.memory_path}/pages/{path}", {"content": text})
    for entry in sample["journal"]:
        lead.call("POST", f"{lead.memory_path}/journal", {**entry, "agent_role": "lead"})
    # Paused, or a worker would be set to work on a project that is made up.
    lead.call("POST", f"{lead.memory_path}/schedules", {"routine": "morning-prep", "paused": True})


def _work_on_tasks(squad: Squad, tasks: list[dict[str, Any]]) -> None:
    lead = squad["lead"]
    posted = lead.call("POST", lead.tasks_path, {"tasks": tasks, "agent_role": "lead"})
    for task, created in zip(tasks, posted["action_items"], strict=True):
        for role, status, *said in task.get("moves", []):
            # Started without a claim, since leases would use up a small plan's held tasks.
            move = {"status": status, "agent_role": role, **dict(*said)}
            squad[role].call("PATCH", f"{lead.tasks_path}/{created['id']}", move)


def _ago(days: int, minutes: int = 0) -> str:
    return (datetime.now(UTC) - timedelta(days=days, minutes=minutes)).isoformat()
