"""Memories with one of everything in them, and the ids that reach it."""

import uuid

from awareness.accounts.members import find_invitation, invite
from memories.models import Event, Relation, Review
from tests.support.api import (
    CARDS,
    Agent,
    embed_everything,
)
from tests.support.isolation_cases import (
    CITED,
    SHARED_TEXT,
)
from tests.support.oauth import App
from tests.support.uploads import begin_an_upload


def cite(agent, mark, **own):
    agent.record(f"Edited by {mark}", files=[CITED["path"]], **own)
    return agent.card(f"Cited by {mark}", category="decision", citations=[CITED], **own)["id"]


def revise(agent, card_id):
    """Returns the id of its first version, which is then no longer its only one."""
    agent.ok("PATCH", f"{CARDS}/{card_id}", {"tags": ["revised"]})
    return agent.ok("GET", f"{CARDS}/{card_id}/history")["versions"][-1]["id"]


def connect_an_app(agent):
    """An app is never given a personal memory."""
    if agent.memory_id == "personal":
        return ""
    return str(App().connect(agent).grant.id)


def furnish(agent, mark):
    """Give the agent's memory the shared text, and return the ids that reach it."""
    event = agent.record(SHARED_TEXT, session_id="same", metadata={"mark": mark})["id"]
    agent.record(f"{SHARED_TEXT} {mark}", session_id=mark)
    stored = agent.submit(
        knowledge_cards=[f"{mark}: the {SHARED_TEXT} takes {days} days" for days in (2, 3)],
        skills=[{"name": SHARED_TEXT, "summary": mark}],
        relations=[{"source": SHARED_TEXT, "target": mark}],
        **{name: [f"{SHARED_TEXT} {mark}"] for name in ("risks", "flags", "action_items")},
        user_id=mark,
    )
    if agent.memory_id != "personal":
        agent.ok("PATCH", "", {"config": {"agent_profiles": [{"key": "lead", "identity": mark}]}})
    agent.ok("PUT", "pages/people/same", {"content": mark})
    agent.record(mark, topic="same")
    reviewed, worker = agent.post_task(f"Reviewed {mark}", review=True), str(uuid.uuid4())
    token = agent.claim(reviewed, "worker")
    agent.move(reviewed, "done", claim_token=token, run={"log": mark, "answer": mark})
    agent.on_board("POST", f"/{reviewed}/comments", {"text": mark})
    agent.ok("PUT", f"workers/{worker}", {"roles": [mark]})
    embed_everything()
    home = {"memory": Event.across_tenants.get(id=event).memory_id}
    return {
        **({} if agent.memory_id == "personal" else add_a_webhook(agent, mark)),
        "cited_id": cite(agent, mark),
        "card_id": stored["card_ids"][0],
        "newer_id": stored["card_ids"][1],
        "skill_id": stored["skill_ids"][0],
        "task_id": stored["task_ids"][0],
        "other_task_id": agent.post_task(f"Another {mark}"),
        "reviewed_task_id": reviewed,
        "failed_task_id": agent.post_task(f"Failed {mark}", status="failed"),
        "claim_token": token,
        "worker_id": worker,
        "review_id": agent.ok("GET", "insights/reviews")["reviews"][0]["id"],
        "entity_id": agent.ok("GET", "graph/entities")["entities"][0]["id"],
        "relation_id": str(Relation.across_tenants.get(target__name=mark, **home).id),
        "version_id": revise(agent, stored["card_ids"][0]),
        "invitation_id": str(find_invitation(invite(agent.caller, "member").rpartition("/")[2]).id),
        "document_id": f"awdoc_{Event.across_tenants.get(id=event).thread_id}",
        "schedule_id": agent.ok("POST", "schedules", {"title": mark, "cron": "@daily"})["id"],
        "upload_id": begin_an_upload(agent, mark),
        "job_id": event,
        "workspace_id": str(agent.caller.workspace_id),
        "member_id": str(agent.caller.member_id),
        "memory_id": agent.memory_id,
        "event_id": event,
        "key_id": agent.key_id,
        "grant_id": connect_an_app(agent),
    }


def add_a_webhook(agent, mark):
    """No worker runs here, and one that did would refuse the address."""
    webhook = agent.ok("POST", "webhooks", {"url": f"http://127.0.0.1:9/{mark}"})["id"]
    return {
        "webhook_id": webhook,
        "delivery_id": agent.ok("POST", f"webhooks/{webhook}/test")["id"],
    }


def furnish_a_personal_memory(owner):
    """A colleague's key without personal access, and the ids in their personal memory."""
    member = owner.colleague("admin")
    own = Agent(member.caller, "personal", personal=True)
    ids = furnish(own, "theirsecret") | {"memory_id": own.ok("GET", "")["id"]}
    own.card(f"theirsecret {SHARED_TEXT}", category="preference")
    assert "theirsecret" in str(member.narrowed(personal=True).recall(SHARED_TEXT))
    shared = ("workspace_id", "member_id", "key_id", "grant_id", "invitation_id")
    return member, {name: value for name, value in ids.items() if name not in shared}


def furnish_a_user(agent, user):
    """Under the same names as everyone else: the session, the key, the page and the skill."""
    own = {"user_id": user, "session_id": "same"}
    event = agent.record(f"{SHARED_TEXT} {user}", actor="user", external_id="same", **own)["id"]
    agent.record(user, topic="same", **own)
    agent.record(user, event_type="context_checkpoint", **own)
    agent.card(user, key="today", **own)
    agent.card(f"Never skip the {SHARED_TEXT}, {user}", category="pitfall", pinned=True, **own)
    agent.ok("PUT", "pages/people/same", {"content": user, **own})
    stored = agent.submit(
        knowledge_cards=[f"{user}: the {SHARED_TEXT} takes {days} days" for days in (4, 5)],
        skills=[{"name": SHARED_TEXT, "summary": user}],
        **{name: [f"{SHARED_TEXT} {user}"] for name in ("risks", "flags")},
        **own,
    )
    embed_everything()
    cards = stored["card_ids"]
    return {
        **dict.fromkeys(["event_id", "job_id"], event),
        "card_id": cards[0],
        "version_id": revise(agent, cards[0]),
        "newer_id": cards[1],
        "cited_id": cite(agent, user, **own),
        "skill_id": stored["skill_ids"][0],
        "review_id": str(Review.across_tenants.get(card=cards[0], other=cards[1]).id),
        "document_id": f"awdoc_{Event.across_tenants.get(id=event).thread_id}",
    }


def furnish_an_application():
    """A key that is bound to Alice, her ids, and those of Bob's rows and of nobody's."""
    app = Agent.in_new_workspace("app@example.com")
    rest = furnish(app, "theirsecret")
    bob = furnish_a_user(app, "theirsecret-bob")
    lone = app.record("theirsecret", actor="user")["id"]
    nobody = {
        **dict.fromkeys(["event_id", "job_id"], lone),
        "card_id": app.card(f"theirsecret: the {SHARED_TEXT} takes 6 days", pinned=True)["id"],
        "newer_id": app.card(f"theirsecret {SHARED_TEXT}", category="decision", key="today")["id"],
        "skill_id": app.ok("POST", "skills", {"name": SHARED_TEXT, "summary": "theirsecret"})["id"],
        "document_id": f"awdoc_{Event.across_tenants.get(id=lone).thread_id}",
    }
    app.submit(relations=[{"source": SHARED_TEXT, "target": "alice", "predicate": "theirsecret"}])
    # The session's document is Alice's too, as far as she has spoken in it.
    del bob["document_id"]
    alice = app.narrowed(only_user_id="alice")
    alice.token = lambda: app.narrowed(
        access="token", only_memory_id=app.memory_id, only_user_id="alice"
    )
    return alice, rest | furnish_a_user(alice, "alice"), [bob, nobody]
