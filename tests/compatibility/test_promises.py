"""Nothing that a release promised to clients is removed, narrowed or made required."""

import json
from copy import deepcopy

import pytest

from tests.compatibility import breaks
from tests.compatibility.facts import EVERY_TABLE, FOLDER

# tests/api/test_contracts.py holds these to what the server serves.
CURRENT = FOLDER.parents[1] / "docs"
PINNED = sorted([*FOLDER.glob("*/openapi.json"), *FOLDER.glob("*/mcp-*.json")])
CORRECTIONS = {
    # Hosts cut a reply of the former size, or drop it whole.
    "tool awareness_init token_budget: default changed",
}


def read(path):
    return json.loads(path.read_bytes())


OPENAPI, TOOLS = read(EVERY_TABLE / "openapi.json"), read(EVERY_TABLE / "mcp-tools.json")


@pytest.mark.parametrize("pinned", PINNED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_what_a_release_promised_still_holds(pinned):
    compare = breaks.in_openapi if pinned.name == "openapi.json" else breaks.in_tools
    assert set(compare(read(pinned), read(CURRENT / pinned.name))) - CORRECTIONS == set()


GONE = object()
MEMORY = ("paths", "/api/v1/memories/{memory_id}")
RECALL = ("paths", f"{MEMORY[1]}/retrieve", "post")
LISTING = ("paths", f"{MEMORY[1]}/content", "get")
INPUT = ("components", "schemas", "RecallInput")
FIELDS = (*INPUT, "properties")
REPLY = (*RECALL, "responses", "200", "content", "application/json", "schema")
HIT = (*REPLY, "properties", "results", "items", "properties")
TOOL = [each["name"] for each in TOOLS].index("awareness_recall")
ARGUMENTS = (TOOL, "inputSchema", "properties")


def after(path, value):
    """What is reported of a copy of the release's contract that has this one change."""
    old, compare = (TOOLS, breaks.in_tools) if path[0] == TOOL else (OPENAPI, breaks.in_openapi)
    node = new = deepcopy(old)
    for step in path[:-1]:
        node = node[step]
    if value is GONE:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return list(compare(old, new))


@pytest.mark.parametrize(
    ("path", "value", "report"),
    [
        (RECALL[:2], GONE, "/retrieve: removed"),
        ((*MEMORY, "patch"), GONE, "PATCH /api/v1/memories/{memory_id}: removed"),
        ((*RECALL, "operationId"), "search", "operationId changed"),
        ((*RECALL, "security"), [{"cookie": []}], "needs other credentials"),
        (("paths", "/api/v1/auth/device/init", "post", "security"), [{"key": []}], "credentials"),
        (("components", "securitySchemes", "key", "scheme"), "basic", "key: changed"),
        ((*LISTING, "parameters", 0), GONE, "removed"),
        ((*LISTING, "parameters", 0, "required"), True, "made required"),
        ((*LISTING, "parameters", 0, "in"), "header", "removed"),
        ((*RECALL, "parameters", 0, "schema", "format"), "uuid", "memory_id: format narrowed"),
        ((*RECALL, "requestBody"), GONE, "body application/json: removed"),
        ((*RECALL, "requestBody", "required"), True, "body: made required"),
        ((*INPUT, "required"), ["query"], "query: made required"),
        ((*INPUT, "additionalProperties"), False, "additionalProperties: no longer takes string"),
        ((*FIELDS, "query"), GONE, "query: removed"),
        ((*FIELDS, "query", "type"), "integer", "query: no longer takes string"),
        ((*FIELDS, "query", "maxLength"), 10, "query: maxLength narrowed"),
        ((*FIELDS, "query", "minLength"), 1, "query: minLength narrowed"),
        ((*FIELDS, "query", "pattern"), "^a", "query: pattern narrowed"),
        ((*FIELDS, "query", "enum"), ["a"], "query: enum narrowed"),
        ((*FIELDS, "query", "not"), {"const": "a"}, "query: not narrowed"),
        ((*FIELDS, "limit", "maximum"), 50, "limit: maximum narrowed"),
        ((*FIELDS, "limit", "minimum"), 0, "limit: minimum narrowed"),
        ((*FIELDS, "limit", "default"), 3, "limit: default changed"),
        ((*FIELDS, "fusion", "enum"), ["score", "keyword", "vector"], "fusion rrf: removed"),
        ((*FIELDS, "ids", "anyOf", 1), GONE, "ids: no longer takes string"),
        ((*FIELDS, "ids", "anyOf", 0, "maxItems"), 5, "ids: maxItems narrowed"),
        ((*FIELDS, "ids", "anyOf", 0, "items", "maxLength"), 5, "ids items: maxLength narrowed"),
        ((*RECALL, "responses", "200"), GONE, "status 200: removed"),
        ((*RECALL, "responses", "200", "content"), {}, "200 application/json: removed"),
        ((*REPLY, "required"), ["results"], "memory_id: made optional"),
        ((*HIT, "score"), GONE, "results items score: removed"),
        ((*HIT, "score", "type"), "string", "score: is no longer number"),
        ((*HIT, "content", "nullable"), True, "content: may now be null"),
        ((*HIT, "tags", "items"), {}, "tags items: may now be object"),
        (("components", "schemas", "Error", "properties", "detail"), GONE, "detail: removed"),
        ((TOOL,), GONE, "tool awareness_recall: removed"),
        ((TOOL, "inputSchema", "required"), ["query"], "query: made required"),
        ((*ARGUMENTS, "limit"), GONE, "limit: removed"),
        ((*ARGUMENTS, "limit", "type"), "string", "limit: no longer takes integer"),
        ((*ARGUMENTS, "query", "maxLength"), 10, "query: maxLength narrowed"),
    ],
)
def test_each_kind_of_break_is_reported(path, value, report):
    assert any(line.endswith(report) for line in after(path, value))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("paths", "/api/v1/new"), {"get": {}}),
        ((*RECALL, "security"), GONE),
        ((*RECALL, "responses", "202"), {}),
        ((*FIELDS, "effort"), {"type": "string"}),
        ((*FIELDS, "query", "description"), "Other words."),
        ((*FIELDS, "query", "maxLength"), GONE),
        ((*FIELDS, "query", "nullable"), True),
        ((*FIELDS, "limit", "type"), "number"),
        ((*FIELDS, "fusion", "enum"), ["score", "rrf", "keyword", "vector", "new"]),
        ((*REPLY, "required"), ["memory_id", "results", "notice"]),
        ((*HIT, "commit"), {"type": "string"}),
        ((*HIT, "session_id", "nullable"), GONE),
        ((*ARGUMENTS, "effort"), {"type": "string"}),
    ],
)
def test_an_addition_is_no_break(path, value):
    assert after(path, value) == []
