"""What the OpenAPI document cannot describe: tools, Supermemory's routes, and nested fields."""

import json
import random
import re

import pytest
from django.db import connection, transaction
from django.test import Client
from hypothesis import strategies as st

from awareness.api.content import ContentInput, DeletionInput
from awareness.api.keys import KeyInput
from awareness.api.memories import NewMemoryInput, WizardInput
from awareness.mcp.tools import TOOLS
from awareness.protocol.events.new_events import WriteInput
from awareness.protocol.events.recall import RecallInput
from awareness.protocol.knowledge import insights
from awareness.protocol.knowledge.cards import CardInput
from awareness.supermemory import conversations, documents, facts, inputs
from tests.support.api import tool_call
from tests.support.isolation_calls import fill
from tests.support.isolation_cases import API, MEMORY, SUPERMEMORY, TOOL_ARGUMENTS
from tests.support.seeded import DEPTH, SEED, drawn

WORDS = ["", "yes", "{}", "[1]", "2020-01-01", "a\0", "\ud83d", "%s", "'\\", "支付", "rrf", "tasks"]
SCALARS = drawn(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS) | st.text(),
    300,
)
# One for all, since a new client takes longer to start than a request does to run.
CLIENT = Client()


def names_of(*shapes):
    return {name for shape in shapes for name in shape().fields}


ROUTES = {
    "api/v1/mcp/events": names_of(WriteInput),
    "api/v1/mcp/events/batch": names_of(WriteInput),
    "api/v1/memories": names_of(NewMemoryInput),
    "api/v1/apikeys": names_of(KeyInput),
    "api/v1/wizard/memory_designer": names_of(WizardInput),
    f"{MEMORY}/content": names_of(ContentInput),
    f"{MEMORY}/content/delete": names_of(DeletionInput),
    f"{MEMORY}/retrieve": names_of(RecallInput),
    f"{MEMORY}/insights/submit": insights.KEYS,
}
DIALECT = {"filters", "docId", "ids", "id", "dryRun"} | names_of(
    *(inputs.PageInput, inputs.QueryInput, inputs.DocumentInput, documents.BatchInput),
    *(conversations.ConversationInput, facts.FactsInput, facts.RevisionInput),
)
INNER = sorted(
    names_of(WriteInput, RecallInput, CardInput)
    | insights.KEYS
    | {"aw_content_scope", "role", "name", "arguments", "AND", "key", "value"}
)


def any_json(chance, depth=3):
    """Not by Hypothesis, which takes longer to draw a nested value than the server to refuse it."""
    kind, size = chance.random() if depth else 0, chance.randint(0, 3)
    if kind < 0.5:
        return chance.choice(chance.choice([SCALARS, WORDS]))
    if kind < 0.7:
        return [any_json(chance, depth - 1) for _ in range(size)]
    return {name: any_json(chance, depth - 1) for name in chance.sample(INNER, size)}


def bodies(names, sound, examples):
    """Sound ones with only a few fields spoilt, since the first bad field hides the others."""
    names = sorted(names)
    chance = random.Random(f"{SEED} {names} {[list(each) for each in sound]}")
    for _ in range(examples * DEPTH):
        spoilt = chance.choices(names, k=chance.randint(1, 3))
        yield chance.choice(sound) | {name: any_json(chance) for name in spoilt}


def assert_survived(owner, method, path, body):
    key = {"Authorization": f"Bearer {owner.key}"}
    with transaction.atomic():
        response = CLIENT.generic(method, path, json.dumps(body), "application/json", headers=key)
        connection.check_constraints()
        transaction.set_rollback(True)
    assert response.status_code < 500, body


@pytest.mark.parametrize("route", ROUTES)
def test_on_a_route(furnished, clean, route):
    owner, ids = furnished
    for body in bodies(ROUTES[route], fill(API["POST", route], ids), 100):
        assert_survived(owner, "POST", f"/{fill(route, ids)}", body)


@pytest.mark.parametrize("name", TOOLS)
def test_in_a_tool(furnished, clean, name):
    owner, ids = furnished
    names = names_of(TOOLS[name].arguments) | {"action", "agent_role"}
    for body in bodies(names, fill(TOOL_ARGUMENTS[name], ids), 20 + 3 * len(names)):
        assert_survived(owner, "POST", "/mcp", tool_call(name, **body))


def test_in_an_mcp_message(furnished, clean):
    methods = ("initialize", "server/discover", "tools/call", "prompts/get", "ping")
    sound = [{"id": 1, "method": method} for method in methods]
    for body in bodies({"id", "method", "params", "jsonrpc"}, sound, 100):
        assert_survived(furnished[0], "POST", "/mcp", body)


@pytest.mark.parametrize(("method", "route"), [x for x, y in SUPERMEMORY.items() if y != [None]])
def test_in_supermemorys_dialect(furnished, clean, method, route):
    owner, ids = furnished
    path = fill(re.sub("<(tag|namespace)>", "<memory_id>", route), ids | {"kind": "documents"})
    for body in bodies(DIALECT, fill(SUPERMEMORY[method, route], ids), 25):
        assert_survived(owner, method, f"/{path}", body)
