"""No route or tool reaches past its tenant or its memory. One that has no case here fails."""

import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver

from awareness.mcp.tools import TOOLS
from tests.support.api import embed_everything, send, tool_call, whole_database

SHARED_TEXT = "release key rotation"
MEMORY = "api/v1/memories/<memory_id>"
QUERY = {"query": SHARED_TEXT}

# Each method of each route that knows its caller, with the bodies to try. "<name>" is an id.
API = {
    ("GET", "api/v1/memories"): [None],
    ("POST", "api/v1/memories"): [{"name": "x", "workspace_id": "<workspace_id>"}],
    ("GET", MEMORY): [None],
    ("PATCH", MEMORY): [{"name": "renamed"}],
    ("DELETE", MEMORY): [None],
    ("GET", f"{MEMORY}/content"): [None],
    ("POST", f"{MEMORY}/content"): [{"content": "x"}],
    ("POST", f"{MEMORY}/content/delete"): [{"ids": ["<event_id>"]}],
    ("GET", f"{MEMORY}/content/<event_id>"): [None],
    ("DELETE", f"{MEMORY}/content/<event_id>"): [None],
    ("GET", f"{MEMORY}/context"): [None],
    ("POST", f"{MEMORY}/insights/submit"): [{}],
    ("POST", f"{MEMORY}/retrieve"): [QUERY, {}, {"ids": ["<event_id>"]}],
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
    "awareness_recall": [QUERY, {}, {"ids": ["<event_id>"]}],
    "awareness_record": [{"content": "x"}, {"action": "update_task"}],
    "awareness_lookup": [
        {"type": kind} for kind in TOOLS["awareness_lookup"].arguments().fields["type"].choices
    ],
}
MCP = ["mcp", "k/<token>/localhost/mcp"]
IN_WORKSPACE = {"workspace": "<workspace_id>"}
PAGES = {
    "": {},
    "workspace/switch": IN_WORKSPACE,
    "keys": {**IN_WORKSPACE, "name": "x", "access": "full", "memory_id": "<memory_id>"},
    "keys/<key_id>/revoke": IN_WORKSPACE,
    "members/invite": {**IN_WORKSPACE, "role": "admin"},
    "members/<member_id>": {**IN_WORKSPACE, "role": "viewer"},
    "memories/<memory_id>/connect": IN_WORKSPACE,
    "cli-auth": {"code": "<code>", "memory": "<member_id>:<memory_id>", "decision": "show_key"},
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
}


def routes(patterns=None, prefix=""):
    for entry in patterns or get_resolver().url_patterns:
        route = prefix + str(entry.pattern).replace("<str:", "<")
        if not isinstance(entry, URLResolver):
            yield route, entry.callback
        elif getattr(entry.urlconf_module, "__name__", "") != "allauth.urls":
            yield from routes(entry.url_patterns, route)


def test_every_route_and_tool_has_a_case(agent):
    found = set()
    for route, view in routes():
        if route.startswith("api/") and route not in NO_IDS:
            found |= {
                (method, route) for method in view.cls().allowed_methods if method != "OPTIONS"
            }
        else:
            found.add(route)
    assert found == {*API, *MCP, *PAGES, *NO_IDS}
    listed = agent.ok("POST", "/mcp", {"id": 1, "method": "tools/list"})["result"]["tools"]
    assert {tool["name"] for tool in listed} == TOOL_ARGUMENTS.keys()


def furnish(agent, mark):
    """Give the agent's memory the shared text, and return the ids that reach it."""
    event = agent.record(SHARED_TEXT, session_id="same", metadata={"mark": mark})["id"]
    agent.record(f"{SHARED_TEXT} {mark}", session_id=mark)
    embed_everything()
    return {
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
    return template and re.sub(r"<(\w+)>", lambda match: ids[match[1]], template)


def api_case(method, route, body):
    query = f"?query={SHARED_TEXT}" if route.endswith("context") else ""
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
        return browser.post(path, fill(form, ids)) if form else browser.get(path)

    return call


def cases():
    for (method, route), bodies in API.items():
        for body in bodies:
            yield f"{method} {route} {body}", api_case(method, route, body)
    for route in MCP:
        for name, variants in TOOL_ARGUMENTS.items():
            for arguments in variants:
                yield f"{route} <memory_id> {name} {arguments}", tool_case(route, name, arguments)
    for route, form in PAGES.items():
        yield f"page /{route} {form}", page_case(route, form)


CASES = dict(cases())
EACH_CASE = pytest.mark.parametrize("name", CASES)


def outcome(response):
    """The reply, less what differs between any two calls."""
    varying = r"[0-9a-f-]{36}|\w{64}|\d{4}-\d\d-\d\dT[\d:.]+Z|aw_\w+|ses_\w+"
    return response.status_code, re.sub(varying, "", response.text)


def rows_of(workspace_id):
    return sorted(row for row in whole_database().splitlines() if workspace_id in row)


@EACH_CASE
def test_a_foreign_id_is_answered_like_an_unknown_one(agent, outsider, name):
    theirs, own = furnish(agent, "theirsecret"), furnish(outsider, "own")
    before = rows_of(theirs["workspace_id"])
    taken = [each for each in theirs if f"<{each}>" in name]
    # All of the ids foreign, then each one alone among the caller's own.
    for foreign in [taken, *([each] for each in taken if len(taken) > 1)]:
        real = CASES[name](outsider, own | {each: theirs[each] for each in foreign})
        made_up = CASES[name](outsider, own | {each: str(uuid.uuid4()) for each in foreign})
        assert "theirsecret" not in real.text
        assert not any(value in real.text for value in theirs.values())
        assert not foreign or outcome(real) == outcome(made_up)
    assert rows_of(theirs["workspace_id"]) == before


@EACH_CASE
def test_the_case_works_for_its_owner_and_shows_no_other_memory(agent, name):
    """The control: a case that failed for everyone would prove nothing above."""
    other = furnish(agent.new_memory(), "othersecret")
    ids = furnish(agent, "own") | {"key_id": agent.narrowed().key_id}
    if "members/" in name:
        ids["member_id"] = str(agent.colleague("member").caller.member_id)
    response = CASES[name](agent, ids)
    assert response.status_code < 400
    assert '"isError":true' not in response.text
    assert "othersecret" not in response.text
    assert other["event_id"] not in response.text


@pytest.mark.parametrize("name", [name for name in CASES if "<event_id>" in name])
def test_an_event_is_not_reached_through_a_sibling_memory(agent, name):
    sibling = agent.new_memory()
    other = furnish(sibling, "othersecret")
    response = CASES[name](agent, furnish(agent, "own") | {"event_id": other["event_id"]})
    assert "othersecret" not in response.text
    assert len(sibling.contents()) == 2
