"""No route or tool reaches past its tenant or its memory. One that has no case here fails."""

import re
import uuid
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import transaction
from django.urls import URLResolver, get_resolver

from awareness.accounts.members import find_invitation, invite
from awareness.accounts.models import ApiKey
from awareness.core.redis import redis_client
from awareness.mcp.tools import TOOLS
from tests.support.api import CARDS, Agent, embed_everything, send, tool_call, whole_database

SHARED_TEXT = "release key rotation"
MEMORY = "api/v1/memories/<memory_id>"
QUERY = {"query": SHARED_TEXT}
CARD = f"{MEMORY}/{CARDS}/<card_id>"
SKILL = f"{MEMORY}/skills/<skill_id>"
TASK = f"{MEMORY}/insights/action-items/<task_id>"
LISTINGS = [
    *(f"insights/{each}" for each in ("action-items", "flags", "reviews", "risks")),
    *(CARDS, "agents", "agents/prompt", "graph/entities", "rules", "skills", "users"),
]
EVERY_ID = {"ids": [f"<{each}_id>" for each in ("event", "card", "skill", "task", "entity")]}

# Each method of each route that knows its caller, with the bodies to try. "<name>" is an id.
API = {
    ("GET", "api/v1/memories"): [None],
    ("POST", "api/v1/memories"): [{"name": "x", "workspace_id": "<workspace_id>"}],
    ("GET", MEMORY): [None],
    ("PATCH", MEMORY): [{"name": "renamed"}],
    ("DELETE", MEMORY): [None],
    ("GET", f"{MEMORY}/content"): [None],
    ("POST", f"{MEMORY}/content"): [{"content": "x"}],
    ("POST", f"{MEMORY}/content/delete"): [EVERY_ID],
    ("GET", f"{MEMORY}/content/<event_id>"): [None],
    ("DELETE", f"{MEMORY}/content/<event_id>"): [None],
    ("GET", f"{MEMORY}/context"): [None],
    ("POST", f"{MEMORY}/insights/submit"): [
        {"knowledge_cards": [{"summary": "x", "action": "update:<card_id>"}]},
        {"knowledge_cards": [{"summary": "x", "supersedes": "<card_id>"}]},
        {"completed_tasks": [{"task_id": "<task_id>"}]},
        {"action_items": [{"title": "x", "depends_on": ["<task_id>"]}]},
        {"skills": [{"name": "x", "summary": "x", "source_card_ids": ["<card_id>"]}]},
    ],
    **{("GET", f"{MEMORY}/{listing}"): [None] for listing in LISTINGS},
    ("POST", f"{MEMORY}/{CARDS}"): [{"summary": SHARED_TEXT, "supersedes": "<card_id>"}],
    ("GET", CARD): [None],
    ("PATCH", CARD): [{"title": "x"}],
    ("DELETE", CARD): [None],
    ("GET", f"{CARD}/history"): [None],
    ("POST", f"{CARD}/restore"): [None],
    ("PATCH", f"{CARD}/supersede"): [{}, {"superseded_by": "<newer_id>"}],
    ("POST", f"{MEMORY}/insights/reviews/<review_id>/dismiss"): [None],
    ("GET", TASK): [None],
    ("PATCH", TASK): [
        {"status": "done"},
        {"status": "claimed"},
        {"status": "doing", "expect_status": "claimed"},
        {"title": "x", "depends_on": ["<other_task_id>"]},
    ],
    ("DELETE", TASK): [None],
    ("GET", f"{TASK}/history"): [None],
    ("POST", f"{MEMORY}/insights/action-items"): [{"title": "x", "depends_on": ["<task_id>"]}],
    ("POST", f"{MEMORY}/insights/action-items/claim"): [{}],
    ("GET", f"{MEMORY}/events/stream"): [None],
    ("POST", f"{MEMORY}/skills"): [{"name": SHARED_TEXT, "summary": "x"}],
    ("GET", SKILL): [None],
    ("PATCH", SKILL): [{"pinned": True}],
    ("DELETE", SKILL): [None],
    ("POST", f"{SKILL}/apply"): [None],
    ("POST", f"{SKILL}/use"): [None],
    ("GET", f"{MEMORY}/graph/entities/<entity_id>/neighbors"): [None],
    ("POST", f"{MEMORY}/chat"): [QUERY],
    ("POST", f"{MEMORY}/detect-role"): [QUERY],
    ("POST", f"{MEMORY}/upload_file"): [None],
    ("GET", f"{MEMORY}/upload_jobs/<job_id>"): [None],
    ("GET", "api/v1/jobs/<job_id>"): [None],
    ("GET", "api/v1/users/me"): [None],
    ("POST", "api/v1/insights/memory"): [{"memory_id": "<memory_id>", **QUERY}],
    ("POST", f"{MEMORY}/retrieve"): [QUERY, {}, {"ids": ["<event_id>", "<card_id>"]}],
    ("GET", f"{MEMORY}/timeline"): [None],
    ("POST", "api/v1/mcp/events"): [{"memory_id": "<memory_id>", "content": "x"}],
    ("POST", "api/v1/mcp/events/batch"): [{"memory_id": "<memory_id>", "steps": ["x"]}],
    ("POST", "api/v1/wizard/memory_designer"): [{}],
    ("GET", "api/v1/apikeys"): [None],
    ("POST", "api/v1/apikeys"): [{"memory_id": "<memory_id>"}],
    ("DELETE", "api/v1/apikeys/<key_id>"): [None],
}
TOOL_ARGUMENTS = {
    "awareness_init": [QUERY],
    "awareness_recall": [QUERY, {}, {"ids": ["<event_id>", "<card_id>"]}],
    "awareness_record": [{"content": "x"}, {"task_id": "<task_id>", "status": "done"}],
    "awareness_card": [
        *({"action": each, "id": "<card_id>"} for each in ("get", "pin", "supersede", "restore")),
        {"id": "<card_id>", "title": "x"},
        {"action": "dismiss", "id": "<review_id>"},
    ],
    "awareness_forget": [{"ids": ["<card_id>"]}],
    "awareness_apply_skill": [{"skill_id": "<skill_id>"}],
    "awareness_mark_skill_used": [{"skill_id": "<skill_id>"}],
    "awareness_get_agent_prompt": [{"role": "lead"}],
    "awareness_task_board": [{}],
    "awareness_task": [
        {"action": "next"},
        {"action": "get", "task_id": "<task_id>"},
        {"action": "create", "tasks": [{"title": "x", "depends_on": ["<task_id>"]}]},
        {"task_id": "<task_id>", "status": "claimed"},
    ],
    "awareness_squad_guide": [{}],
    "__awareness_workflow__": [{}],
    "awareness_lookup": [
        {"type": kind} for kind in TOOLS["awareness_lookup"].arguments().fields["type"].choices
    ],
}
QUERIES = {
    "context": f"?query={SHARED_TEXT}",
    "prompt": "?agent_role=lead",
    "stream": "?last_event_id=0",
    "search": f"?q={SHARED_TEXT}",
    "session": "?id=same",
}
MCP = ["mcp", "k/<token>/localhost/mcp"]
IN_WORKSPACE = {"workspace": "<workspace_id>"}
HOME = "memories/<memory_id>"
READ_ONLY_PAGES = [
    *(
        "",
        "audit",
        "usage",
        "usage.csv",
        HOME,
        f"{HOME}/graph/<entity_id>",
        f"{HOME}/cards/<card_id>",
    ),
    *(f"{HOME}/{each}" for each in ("backlog", "connect/status", "search", "timeline", "preview")),
    *(f"{HOME}/{each}" for each in ("board", "board/columns", "board/stream", "tasks/<task_id>")),
    *(f"{HOME}/{each}" for each in ("cards", "risks", "flags", "skills", "graph")),
]
# Each route's forms. None is a GET.
PAGES = {
    **{route: [None] for route in READ_ONLY_PAGES},
    "memories": [None, {**IN_WORKSPACE, "name": "x"}],
    "workspace": [None, {**IN_WORKSPACE, "name": "x"}],
    "workspace/new": [None, {"name": "x"}],
    "workspace/switch": [IN_WORKSPACE],
    "keys": [None, {**IN_WORKSPACE, "name": "x", "access": "full", "memory_id": "<memory_id>"}],
    "keys/<key_id>/revoke": [IN_WORKSPACE],
    "members": [None],
    "members/invite": [{**IN_WORKSPACE, "role": "admin"}],
    "members/invitations/<invitation_id>": [IN_WORKSPACE],
    "members/<member_id>": [{**IN_WORKSPACE, "role": "viewer"}],
    "cli-auth": [{"code": "<code>", "memory": "<member_id>:<memory_id>", "decision": "show_key"}],
    f"{HOME}/connect": [None, IN_WORKSPACE],
    f"{HOME}/settings": [None, {"name": "x"}, {"confirm": "Default"}],
    f"{HOME}/tasks/new": [None, {"title": "x", "depends_on": "<task_id>"}],
    f"{HOME}/tasks/<task_id>/edit": [None, {"title": "x"}],
    f"{HOME}/tasks/<task_id>/change": [{"status": "done"}, {"attest": ""}, {"delete": ""}],
    f"{HOME}/session": [None, {"id": "same"}],
    f"{HOME}/events/<event_id>": [None, {"delete": ""}],
    f"{HOME}/cards/new": [None, {"summary": "x", "supersedes": "<card_id>"}],
    f"{HOME}/cards/<card_id>/edit": [None, {"summary": "x"}],
    f"{HOME}/cards/<card_id>/change": [
        *({"action": each} for each in ("pin", "restore", "delete")),
        {"action": "supersede", "by": "<newer_id>"},
    ],
    f"{HOME}/reviews": [None, {"review": "<review_id>"}],
    f"{HOME}/skills/<skill_id>": [None, {"pinned": "true"}, {"delete": ""}],
    f"{HOME}/state": [None, {"key": "today", "summary": "x"}],
}
# These take no id: they hold no tenant's data, or a secret in the request is the whole of it.
NO_IDS = {
    "api/openapi.json",
    "api/docs",
    "healthz",
    "health",
    "readyz",
    "k/<token>/localhost/",
    "k/<token>/localhost/healthz",
    "api/v1/auth/device/init",
    "api/v1/auth/device/poll",
    "login/<secret>",
    "invitations/<secret>",
    "billing/stripe",
    # Its one id is a plan's. tests/billing has who may call it.
    "usage/pay",
}


def routes(patterns=None, prefix=""):
    for entry in patterns or get_resolver().url_patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(entry.pattern))
        if not isinstance(entry, URLResolver):
            yield route, entry.callback
        # allauth's pages are about the person, and the console is for staff alone.
        elif route not in ("accounts/", "admin/"):
            yield from routes(entry.url_patterns, route)


def test_every_route_and_tool_has_a_case(world, db):
    found = set()
    for route, view in routes():
        if route.startswith("api/") and route not in NO_IDS:
            found |= {
                (method, route) for method in view.cls().allowed_methods if method != "OPTIONS"
            }
        else:
            found.add(route)
    assert found == {*API, *MCP, *PAGES, *NO_IDS}
    listed = world.owner.ok("POST", "/mcp", {"id": 1, "method": "tools/list"})["result"]["tools"]
    assert {tool["name"] for tool in listed} == TOOL_ARGUMENTS.keys()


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
    agent.ok("PATCH", "", {"config": {"agent_profiles": [{"key": "lead", "identity": mark}]}})
    embed_everything()
    return {
        "card_id": stored["card_ids"][0],
        "newer_id": stored["card_ids"][1],
        "skill_id": stored["skill_ids"][0],
        "task_id": stored["task_ids"][0],
        "other_task_id": agent.post_task(f"Another {mark}"),
        "review_id": agent.ok("GET", "insights/reviews")["reviews"][0]["id"],
        "entity_id": agent.ok("GET", "graph/entities")["entities"][0]["id"],
        "invitation_id": str(find_invitation(invite(agent.caller, "member").rpartition("/")[2]).id),
        "job_id": event,
        "workspace_id": str(agent.caller.workspace_id),
        "member_id": str(agent.caller.member_id),
        "memory_id": agent.memory_id,
        "event_id": event,
        "key_id": agent.key_id,
    }


def fill(template, ids):
    if isinstance(template, dict):
        return {name: fill(value, ids) for name, value in template.items()}
    if isinstance(template, list):
        return [fill(value, ids) for value in template]
    if isinstance(template, str):
        return re.sub(r"<(\w+)>", lambda match: ids[match[1]], template)
    return template


def api_case(method, route, body):
    if route.endswith("upload_file"):
        return lambda agent, ids: agent.upload("a.md", b"x", f"/{fill(route, ids)}")
    query = QUERIES.get(route.rpartition("/")[2], "")
    return lambda agent, ids: agent.send(method, f"/{fill(route, ids)}{query}", fill(body, ids))


def tool_case(route, name, arguments):
    def call(agent, ids):
        body = tool_call(name, memory_id=ids["memory_id"], **fill(arguments, ids))
        if "<token>" in route:
            return send("POST", "/" + fill(route, {"token": agent.token().key}), body)
        return agent.send("POST", f"/{route}", body)

    return call


def page_case(route, form):
    def call(agent, ids):
        ids = {**ids, "code": send("POST", "/api/v1/auth/device/init").json()["user_code"]}
        browser, path = agent.browser(), f"/{fill(route, ids)}"
        query = QUERIES.get(route.rpartition("/")[2], "")
        return browser.post(path, fill(form, ids)) if form else browser.get(path + query)

    return call


def cases():
    for (method, route), bodies in API.items():
        for body in bodies:
            yield f"{method} {route} {body}", api_case(method, route, body)
    for route in MCP:
        for name, variants in TOOL_ARGUMENTS.items():
            for arguments in variants:
                yield f"{route} <memory_id> {name} {arguments}", tool_case(route, name, arguments)
    for route, forms in PAGES.items():
        for form in forms:
            yield f"page /{route} {form}", page_case(route, form)


CASES = dict(cases())
EACH_CASE = pytest.mark.parametrize("name", CASES)


def outcome(response):
    """The reply, less what differs between any two calls."""
    secrets = r"awt?_\w+|ses_\w+|[0-9a-f-]{36}|\w{64}|\w{32}"
    varying = rf"{secrets}|\d{{4}}-\d\d-\d\dT[\d:.]+Z|\d+ min ago|just now"
    return response.status_code, re.sub(varying, "", response.text)


def rows_of(owner_id):
    return sorted(row for row in whole_database().splitlines() if owner_id in row)


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Furnished once. Each test's changes are rolled back."""
    with django_db_blocker.unblock():
        owner, outsider = (
            Agent.in_new_workspace(f"{x}@example.com") for x in ("owner", "outsider")
        )
        made = SimpleNamespace(
            owner=owner,
            own=furnish(owner, "own"),
            sibling=furnish(owner.new_memory(), "siblingsecret"),
            foreign=furnish(outsider, "theirsecret"),
        )
    yield made
    with django_db_blocker.unblock():
        call_command("flush", interactive=False)


def attempt(name, agent, ids, *, unharmed):
    """Run a case from the same start each time. The rows of `unharmed` must not change."""
    with redis_client() as redis:
        redis.flushall()
    with transaction.atomic():
        before = rows_of(unharmed)
        response = CASES[name](agent, ids)
        assert rows_of(unharmed) == before
        transaction.set_rollback(True)
    return response


@EACH_CASE
def test_a_foreign_id_is_answered_like_an_unknown_one(world, db, name):
    theirs = world.foreign
    taken = [each for each in theirs if f"<{each}>" in name]
    # All of the ids foreign, then each one alone among the caller's own.
    for foreign in [taken, *([each] for each in taken if len(taken) > 1)]:
        real, made_up = (
            attempt(name, world.owner, world.own | ids, unharmed=theirs["workspace_id"])
            for ids in ({x: theirs[x] for x in foreign}, {x: str(uuid.uuid4()) for x in foreign})
        )
        assert "theirsecret" not in real.text
        assert not any(value in real.text for value in theirs.values())
        assert not foreign or outcome(real) == outcome(made_up)


@EACH_CASE
def test_the_case_works_for_its_owner_and_shows_no_other_memory(world, db, name):
    """The control: a case that failed for everyone would prove nothing above."""
    ids = world.own | {"key_id": world.owner.narrowed().key_id}
    if "members/<" in name:
        ids["member_id"] = str(world.owner.colleague("member").caller.member_id)
    response = attempt(name, world.owner, ids, unharmed=world.sibling["memory_id"])
    assert response.status_code < 400 or "never calls a language model" in response.text
    # A URL token may not delete.
    assert ('"isError":true' in response.text) == ("<token>" in name and "forget" in name)
    # The list of memories rightly shows each one's settings.
    assert "siblingsecret" not in response.text.replace('"identity":"siblingsecret"}]}', "")
    assert world.sibling["event_id"] not in response.text


IN_A_MEMORY = [
    f"{each}_id" for each in ("event", "card", "skill", "task", "entity", "review", "other_task")
]


@pytest.mark.parametrize("name", [x for x in CASES if any(f"<{y}>" in x for y in IN_A_MEMORY)])
def test_nothing_is_reached_through_a_sibling_memory(world, db, name):
    ids = world.own | {each: world.sibling[each] for each in IN_A_MEMORY}
    response = attempt(name, world.owner, ids, unharmed=world.sibling["memory_id"])
    assert "siblingsecret" not in response.text


# A viewer may mint a key that only reads, and look around.
FOR_VIEWERS = ("/workspace/switch", "/keys ", "/connect", "/cli-auth")


@pytest.mark.parametrize("name", [x for x in CASES if x.startswith("page")])
def test_a_viewer_can_read_and_cannot_write_whatever_they_post(world, db, name):
    viewer, posted = world.owner.colleague("viewer"), not name.endswith("None")
    if posted and any(each in name for each in FOR_VIEWERS):
        ids = world.own | {"member_id": str(viewer.caller.member_id)}
        assert CASES[name](viewer, ids).status_code < 400
        assert {*ApiKey.across_tenants.filter(member=ids["member_id"]).values_list("access")} == {
            ("read",)
        }
    elif posted:
        response = attempt(name, viewer, world.own, unharmed=world.own["workspace_id"])
        assert response.status_code in (403, 404)
    else:
        assert (CASES[name](viewer, world.own).status_code < 400) == ("/audit" not in name)
