"""The table of statuses is the only place that lists them, and all else agrees with it."""

import ast
import re
from pathlib import Path

import pytest

from squads.board.transitions import ALIASES, FINISHED, UNDER_WAY, Stage, Status, can_move

ROOT = Path(__file__).parents[2]
TABLE = "squads/board/transitions.py"
WORDS = "|".join(Status)

# The code that means one status in particular, whatever others there may be.
MEANT = {
    # The index of ready tasks, and a new task's status.
    "squads/models/board.py": {"open"},
    # A run has outcomes of the same names.
    "squads/models/schedules.py": {"done", "failed"},
    # A claim takes an open task.
    "squads/board/claims.py": {"open", "claimed"},
    "squads/board/intents.py": {"open"},
    "squads/board/obstacles.py": {"open"},
    # Where the lead's decisions leave a task.
    "squads/board/leading.py": {"open", "done"},
    # Only what is done was delivered.
    "squads/board/queries.py": {"done"},
    # What a webhook is told that a claimed task was.
    "squads/board/messages.py": {"open"},
    # Each has a sentence of its own.
    "squads/runs/account.py": {"blocked", "failed"},
    # Where a lease that has run out leaves its task.
    "squads/board/ledger.py": {"open", "blocked"},
    # A new task's status.
    "squads/board/posting.py": {"open"},
    "awareness/protocol/board/tasks.py": {"open"},
    # A claim that nobody heard of is given back.
    "awareness/workflows/board.py": {"open"},
    # A field of the briefing has the same name.
    "awareness/mcp/lean/task.py": {"failed"},
    # A kind of notice has the same name.
    "awareness/dashboard/replies.py": {"done"},
    # The button Reopen.
    "awareness/dashboard/board/actions.py": {"open"},
    # The task's own earlier results and handoffs are left out of its briefing.
    "awareness/workflows/briefing.py": {"open", "done"},
    # A field of the briefing has the same name.
    "awareness/protocol/board/briefing.py": {"failed"},
    # `completed_tasks`.
    "awareness/protocol/knowledge/insights.py": {"done"},
}


def statuses_named_in(source):
    """As a string, inside SQL, or as a member of `Status`. A key of a reply is not one."""
    nodes = list(ast.walk(ast.parse(source)))
    keys = [x.slice for x in nodes if isinstance(x, ast.Subscript)]
    named = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in keys:
            named.update(re.findall(rf"(?:^|')({WORDS})(?:$|')", node.value))
        elif isinstance(node, ast.Attribute):
            member = re.fullmatch(r"(?:Task\.|transitions\.)?Status\.([A-Z_]+)", ast.unparse(node))
            named.update([Status[member[1]].value] if member else [])
    return named


def test_the_search_for_statuses_finds_each_kind():
    source = """x == "open"; f"status = 'done' AND {y}"; Task.Status.DOING; reply["claimed"]"""
    assert statuses_named_in(source) == {"open", "done", "doing"}


def test_only_code_that_means_one_status_names_it():
    found = {}
    for path in [*ROOT.glob("squads/**/*.py"), *ROOT.glob("awareness/**/*.py")]:
        name, source = str(path.relative_to(ROOT)), path.read_text()
        on_the_board = re.search(r"\bsquads[._]|protocol\.board", source)
        if on_the_board and name != TABLE and "migrations" not in name:
            found[name] = statuses_named_in(source)
    assert {name: named for name, named in found.items() if named} == MEANT


def test_no_template_or_script_compares_with_a_status():
    comparison = re.compile(rf"""status(\.value)? (==|!=|===|!==|in|not in) ["']({WORDS})""")
    dashboard = ROOT / "awareness/dashboard"
    files = [*dashboard.glob("templates/**/*.html"), *dashboard.glob("static/**/*.js")]
    assert [path.name for path in files if comparison.search(path.read_text())] == []


def rows_of_the_manual(heading):
    """Of the table whose first column has this heading: the words in backticks in each cell."""
    table = (ROOT / "docs/reference/board.md").read_text().partition(f"\n| {heading} |")[2]
    lines = table.partition("\n\n")[0].splitlines()[2:]
    return [[re.findall("`(.*?)`", cell) for cell in line.split("|")[1:-1]] for line in lines]


def test_the_manual_agrees_with_the_table():
    def row(status):
        rules = status.rules
        actions = [rules.action, rules.action_of_others]
        return [[*filter(None, x)] for x in ([status], [rules.alias], rules.only_from, actions)]

    assert rows_of_the_manual("Status") == [*map(row, Status)]
    assert {word for cells in rows_of_the_manual("Move") for word in cells[1]} == set(Status)
    stages = [cells[:2] for cells in rows_of_the_manual("Stage")]
    assert stages == [[[stage], [stage.rules.status]] for stage in Stage]


@pytest.mark.parametrize("source", Status.values)
def test_every_move_does_what_the_table_says(agent, source):
    for target in (each for each in Status if each != source):
        task = agent.post_task(f"To {target}", status=source)
        waiting = agent.post_task(f"After {target}", depends_on=[task])
        reply, rules = agent.move(task, target.rules.alias or target), target.rules
        if not can_move(source, target):
            assert (reply["reason"], reply["current_status"]) == ("status_changed", source)
            continue
        assert reply["status"] == target
        assert agent.actions(task) == ["created", rules.action_of_others or rules.action]
        assert ("claim_token" in reply, "lease_expires_at" in reply) == (rules.claims,) * 2
        assert ("blocked_by" in agent.task(waiting)) != rules.frees_dependents


def test_a_task_that_waits_for_another_can_go_anywhere_but_under_way_or_done(agent):
    first = agent.post_task("First")
    tasks = {x: agent.post_task(f"To {x}", depends_on=[first]) for x in Status}
    refused = [x for x, task in tasks.items() if agent.move(task, x)["status"] == "conflict"]
    assert refused == [*UNDER_WAY, Status.DONE]


def test_the_board_has_a_total_and_a_filter_for_each_status(agent):
    agent.post_tasks([{"title": each, "status": each} for each in Status])
    board = agent.board()
    assert board["totals"] == dict.fromkeys(Status, 1)
    assert {x["status"] for x in board["action_items"][-len(FINISHED) :]} == set(FINISHED)
    for word in (*Status, *ALIASES):
        listed = agent.board(f"status={word}")["action_items"]
        assert ALIASES.get(word, word) in [each["title"] for each in listed]
