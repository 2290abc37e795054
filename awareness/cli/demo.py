"""`awareness demo`: a sample project, written through the API as agents would write it."""

import hashlib
import random
import re
import time
import tomllib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any
from uuid import uuid4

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
        _write_chores(squad, sample["chores"])
        _write_knowledge(squad["lead"], sample)
        _live_through_the_month(squad["lead"], sample)
        _find_a_citation_stale(squad["lead"], sample["stale"])
        _work_on_tasks(squad, sample["tasks"])
        for n, agent in enumerate(squad.values()):
            for question in sample["questions"][n:]:
                agent.call("POST", f"{agent.memory_path}/retrieve", {"query": question})
    finally:
        for key in keys:
            server.call("DELETE", f"/api/v1/apikeys/{key['id']}")
    say(f"Filled the memory {memory['name']!r}. Delete it under its settings when you are done.")
    say("Its workers are made up too, so the board shows them as alive for half a minute only.")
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


def _write_chores(squad: Squad, chores: list[str]) -> None:
    chance = random.Random(1)
    for role, agent in squad.items():
        events = [
            {"content": chance.choice(chores), "timestamp": _ago(day, chance.randrange(400))}
            for day in range(1, DAYS)
            if chance.random() < (0.3 if role == "lead" else 0.75 - day / 70)
        ]
        agent.call("POST", "/api/v1/mcp/events", {"events": events, "agent_role": role})


def _live_through_the_month(lead: Connection, sample: dict[str, Any]) -> None:
    """In order, so that each conversation is told only what was known by then."""
    for day in reversed(range(DAYS)):
        for session in (each for each in sample["sessions"] if each["days"] == day):
            _converse(lead, session)
        cards = [
            {**card, "effective_at": _ago(day), "citations": [*map(_cited, card.get("cites", []))]}
            for card in sample["cards"]
            if card["days"] == day
        ]
        if cards:
            insights = {"knowledge_cards": cards, "agent_role": "lead"}
            lead.call("POST", f"{lead.memory_path}/insights/submit", insights)


def _converse(lead: Connection, session: dict[str, Any]) -> None:
    """As a host's hooks would: ask what to tell the model, and capture the turns."""
    _wait_for_vectors(lead)
    days, told = session["days"], None
    place = {"session_id": session["id"], "branch": session["branch"], "source": session["host"]}
    turns = [
        {**place, "content": text, "actor": ("user", "assistant")[n % 2], "captured": True}
        | {"external_id": f"{session['id']}:{n}", "timestamp": _ago(days, 30 - 3 * n)}
        for n, text in enumerate(session["turns"])
    ]
    turns[-1]["files"] = session["files"]
    start = {"opening": "start", "token_budget": 400, "as_of": _ago(days, 31)}
    for moment in [start, *({"prompt": x["content"], "as_of": x["timestamp"]} for x in turns[::2])]:
        asked = {**moment, "session_id": session["id"], "host": session["host"], "told": told}
        told = lead.call("POST", f"{lead.memory_path}/inject", asked)["told"]
    lead.call("POST", f"{lead.memory_path}/import", {"type": "turn", "records": turns})
    commit = {"content": session["commit"], "files": session["files"], "timestamp": _ago(days, 5)}
    commit |= {"commit": _hash(session["id"]), "external_id": f"git:{session['id']}"}
    lead.call("POST", f"{lead.memory_path}/import", {"type": "commit", "records": [commit]})


def _wait_for_vectors(lead: Connection) -> None:
    """Briefly, since the demo also works with keywords alone."""
    for _ in range(15):
        if not lead.call("GET", lead.memory_path)["index"]["pending"]:
            return
        time.sleep(0.2)


def _find_a_citation_stale(lead: Connection, place: str) -> None:
    cited, path = _cited(place), f"{lead.memory_path}/citations"
    findings = [
        {
            "card_id": card["id"],
            "fingerprint": cited["fingerprint"],
            "found": {**cited, "state": "changed", "fingerprint": _hash("changed")},
        }
        for card in lead.call("GET", path)["cards"]
        if cited in card["citations"]
    ]
    lead.call("POST", path, {"findings": findings})


def _cited(place: str) -> dict[str, Any]:
    path, first, last = re.split("[:-]", place)
    return {"path": path, "from": int(first), "to": int(last), "fingerprint": _hash(place)}


def _write_knowledge(lead: Connection, sample: dict[str, Any]) -> None:
    ends = ("source", "predicate", "target")
    relations = [dict(zip(ends, each, strict=True)) for each in sample["relations"]]
    insights = {"skills": sample["skills"], "relations": relations, "agent_role": "lead"}
    lead.call("POST", f"{lead.memory_path}/insights/submit", insights)
    for path, text in sample["pages"].items():
        lead.call("PUT", f"{lead.memory_path}/pages/{path}", {"content": text})
    for entry in sample["journal"]:
        lead.call("POST", f"{lead.memory_path}/journal", {**entry, "agent_role": "lead"})
    # Paused, or a worker would be set to work on a project that is made up.
    lead.call("POST", f"{lead.memory_path}/schedules", {"routine": "morning-prep", "paused": True})


def _work_on_tasks(squad: Squad, tasks: list[dict[str, Any]]) -> None:
    lead = squad["lead"]
    posted = lead.call("POST", lead.tasks_path, {"tasks": tasks, "agent_role": "lead"})
    for role in ROLES[1:]:
        worker = {"roles": [role], "agent": "claude-code", "machine": "build-1", "merges": True}
        squad[role].call("PUT", f"{lead.memory_path}/workers/{uuid4()}", worker)
    for task, created in zip(tasks, posted["action_items"], strict=True):
        path, token = f"{lead.tasks_path}/{created['id']}", None
        for role, status, *said in task.get("moves", []):
            move = {"status": status, "agent_role": role, "claim_token": token, **dict(*said)}
            if token and "run" in task:
                commit = _hash(task["title"])
                move["run"] = {"agent": "claude-code", "machine": "build-1", "log_offset": 0}
                move["run"] |= {"commit": commit, "commits": [commit], **task["run"]}
            token = squad[role].call("PATCH", path, move).get("claim_token")
        for text in task.get("comments", []):
            lead.call("POST", f"{path}/comments", {"text": text, "agent_role": "lead"})


def _hash(words: str) -> str:
    return hashlib.sha256(words.encode()).hexdigest()[:40]


def _ago(days: int, minutes: int = 0) -> str:
    return (datetime.now(UTC) - timedelta(days=days, minutes=minutes)).isoformat()
