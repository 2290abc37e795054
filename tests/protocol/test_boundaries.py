"""protocol/ holds only wire shapes, and what arrives raw is parsed before it is passed on."""

import ast
import importlib
import inspect
import re
import traceback
from pathlib import Path

import pytest
from django.db import connection

from awareness import protocol
from tests.support.api import CARDS

PROTOCOL = Path(protocol.__file__).parent
ROOT = PROTOCOL.parents[1]
BELOW = ("awareness.workflows", "awareness.accounts", "billing", "memories", "squads")
# The only functions from below that protocol/ may call. None of them touches storage.
ARITHMETIC = (
    "memories.search.budget.",
    "memories.knowledge.skills.growth_stage",
    "squads.board.globs.cleaned",
    "squads.board.transitions.stages_of",
    "squads.schedules.timing.",
)
# It finds out who is calling, for every front end.
AUTHENTICATES = {PROTOCOL / "requests.py"}
SERVER = (
    *("awareness/api", "awareness/dashboard", "awareness/mcp", "awareness/supermemory"),
    *("awareness/protocol", "awareness/workflows", "awareness/accounts"),
    *("billing", "memories", "squads"),
)
RAW_NAMES = {"body", "given", "arguments", "fields"}
NOT_RAW_INPUT = {
    # It parses them at once, for two tools.
    "awareness/mcp/task_tool.py: update_task(arguments)",
    # These are a model's columns by name, taken from typed values.
    "memories/catalog.py: _checked(fields)",
    # This one is sent, and not received.
    "memories/embedding/endpoint.py: _post(body)",
}
UNTYPED = re.compile(r"\b(Any|object|dict|Mapping)\b")


def operations_named_in(source, namespace):
    """The functions from below, and the Caller, that the source refers to."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            named = namespace.get(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            named = getattr(namespace.get(node.value.id), node.attr, None)
        else:
            continue
        if inspect.isfunction(named) or getattr(named, "__name__", "") == "Caller":
            name = f"{named.__module__}.{named.__name__}"
            if name.startswith(BELOW) and not name.startswith(ARITHMETIC):
                yield name


def untyped_parameters_in(source):
    """Only a function that parses may take raw input."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and not node.name.lstrip("_").startswith("parse"):
            for each in (*node.args.args, *node.args.kwonlyargs):
                if each.arg in RAW_NAMES and UNTYPED.search(ast.unparse(each.annotation)):
                    yield f"{node.name}({each.arg})"


def test_protocol_takes_no_caller_and_calls_no_operation():
    found = {}
    for path in {*PROTOCOL.rglob("*.py")} - AUTHENTICATES:
        module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        found |= dict.fromkeys(operations_named_in(path.read_text(), vars(module)), path.name)

    assert found == {}


def test_nothing_behind_the_edge_takes_a_raw_body():
    found = {
        f"{path.relative_to(ROOT)}: {parameter}"
        for folder in SERVER
        for path in (ROOT / folder).rglob("*.py")
        if "migrations" not in path.parts
        for parameter in untyped_parameters_in(path.read_text())
    }

    assert found - NOT_RAW_INPUT == set()


def test_both_checks_can_fail():
    source = (
        "from awareness.accounts.callers import Caller\n"
        "from memories import catalog\n"
        "def read(caller: Caller, body: dict[str, int]): catalog.list_memories(caller)"
    )
    exec(source, namespace := {})

    assert {*operations_named_in(source, namespace)} == {
        "awareness.accounts.callers.Caller",
        "memories.catalog.list_memories",
    }
    assert [*untyped_parameters_in(source)] == ["read(body)"]


@pytest.fixture
def statements():
    """For each statement that is run, the files of protocol/ that it is run from."""
    seen = []

    def note(execute, *call):
        files = {Path(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(None)}
        seen.append([x.name for x in files - AUTHENTICATES if x.is_relative_to(PROTOCOL)])
        return execute(*call)

    with connection.execute_wrapper(note):
        yield seen


def test_making_a_reply_loads_nothing(agent, statements):
    """A deferred field or a relation would run a query without any call to show for it."""
    agent.record("We deploy on Fridays", session_id="s", actor="user", topic="deploys")
    agent.submit(
        knowledge_cards=["We deploy with Ansible"],
        risks=["The deploy key may expire"],
        flags=["Deploys are frozen"],
        action_items=["Deploy the shop"],
        skills=[{"name": "Deploy", "methods": ["Run the playbook"]}],
        relations=[{"source": "shop", "target": "Ansible"}],
    )
    agent.ok("PUT", "pages/topics/deploys", {"content": "How we deploy"})
    assert agent.recall("deploy")
    assert agent.recall("")
    assert agent.context("query=deploy")["rendered_context"]
    asked = {"session_id": "t", "prompt": "How do we deploy with Ansible?"}
    assert agent.ok("POST", "inject", asked)["told"]
    for path in (CARDS, "skills", "pages", "journal", "timeline", "rules", "graph/entities"):
        assert agent.ok("GET", path)
    assert agent.on_board("GET")["action_items"]

    assert statements
    assert [files for files in statements if files] == []


def test_making_an_opening_loads_nothing(agent, statements):
    agent.card("We deploy with Ansible")

    assert "Ansible" in agent.ok("POST", "inject", {"session_id": "t", "opening": "start"})["text"]
    assert [files for files in statements if files] == []
