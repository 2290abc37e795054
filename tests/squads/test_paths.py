"""Tasks that may touch the same path are not under way at once."""

import re
from collections import Counter
from itertools import combinations_with_replacement, product

import pytest

from memories.catalog import access_memory
from squads.board import globs, paths
from squads.board.claims import NextTask, claim_next
from squads.board.rows import read_state
from squads.models import Task


def overlap(one, other):
    answers = {
        globs.overlap(globs.cleaned([a]), globs.cleaned([b]), globs.Effort(10**6))
        for a, b in ((one, other), (other, one))
    }
    (answer,) = answers
    return answer


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/*.py", "src/*.js", False),
        ("**/*.py", "src/a*", True),
        ("**.py", "src/a.py", True),
        *(
            (folder, "src/a/b.py", True)
            for folder in ("src", "src/", "./src", ".\\src\\", "SRC", ".")
        ),
        ("src", "src2/a.py", False),
        ("src/*", "src/a/b.py", False),
        ("src/*/", "src/a/b.py", True),
        ("README.md", "**/*.py", False),
        ("etc/conf.d", "etc/conf.d/a.conf", True),
        ("etc/conf.d/", "**/*.conf", True),
        ("etc/conf.d", "etc/other.d/a.conf", False),
        (".github", "**/*.yml", True),
        ("src/{a,b{c,d}}/*.py", "src/bd/x.py", True),
        ("src/{a, b}/*.py", "src/c/x.py", False),
        ("v[0-4].txt", "v[!0-4].txt", False),
        ("v[0-4].txt", "v[^1-9].txt", True),
        ("a?.c", "a.c", False),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/page.tsx", "app/*/page.tsx", True),
        ("a[.c", "a{.c", False),
    ],
)
def test_whether_two_globs_overlap(one, other, expected):
    assert overlap(one, other) == expected


def test_globs_overlap_exactly_when_some_path_matches_both():
    steps = {"**": "([^/]+/)*", "*": "[^/]+/", "a*": "a[^/]*/", "*b": "[^/]*b/", "[!a]": "[^a/]/"}
    patterns = [x for n in (1, 2, 3) for x in product(steps, repeat=n)]
    every_path = ["".join(x) for n in range(1, 5) for x in product(("a/", "b/", "ab/"), repeat=n)]
    matching = {
        "/".join(x): {*filter(re.compile("".join(map(steps.get, x))).fullmatch, every_path)}
        for x in patterns
    }
    for one, other in combinations_with_replacement([*matching][::2], 2):
        assert overlap(one, other) == bool(matching[one] & matching[other]), (one, other)


def test_awkward_globs_cost_a_bounded_number_of_steps_and_then_wait(monkeypatch):
    def awkward(end):
        return ["{a,b}" * 7 + "*a" * 100 + end]

    spent, spend = [], globs.Effort.spend
    monkeypatch.setattr(globs.Effort, "spend", lambda x, n=1: spent.append(n) or spend(x, n))
    held = paths.HeldPaths([Task(touches=awkward("x"))])
    assert all(held.holder_of(awkward(f"{n}y")) for n in range(1000))
    assert sum(spent) < 2 * paths.STEPS_IN_ALL
    assert held.holder_of([]) is None


@pytest.mark.parametrize(
    "glob", ["/etc/passwd", "C:\\src", "~/src", "../other", "src/{a,..}/b", "!docs", "{a,b}" * 40]
)
def test_a_glob_that_is_not_within_the_project_is_refused(agent, glob):
    refusal = agent.send("POST", "insights/action-items", {"title": "x", "touches": [glob]})
    assert (refusal.status_code, refusal.json()["detail"][:8]) == (400, "touches:")


def test_globs_may_come_as_one_string_or_beside_a_list_of_tasks(agent):
    task = agent.post_task("x", touches="[ab]/*.{js,ts}, .\\docs\\")
    assert agent.task(task)["touches"] == ["[ab]/*.{js,ts}", "docs/"]
    body = {"tasks": ["A", {"title": "B", "for": "b"}], "touches": ["src"], "for_role": "a"}
    tasks = [agent.task(x["id"]) for x in agent.on_board("POST", "", body)["action_items"]]
    assert [(x["touches"], x["for_role"]) for x in tasks] == [(["src"], "a"), (["src"], "b")]


def test_a_claim_passes_over_tasks_whose_paths_are_held(agent):
    touches = [["src"], ["docs", "src/a.py"], [], ["docs/*.md"]]
    tasks = agent.post_tasks([{"title": str(n), "touches": x} for n, x in enumerate(touches)])
    claims = [agent.claim_next()["task"] for _ in touches]
    assert [each and each["title"] for each in claims] == ["0", "2", "3", None]
    for status in ("claimed", "doing"):
        assert agent.move(tasks[1], status)["reason"] == "paths_held"
    agent.move(tasks[0], "done")
    assert not agent.claim_next()["claimed"]
    agent.move(tasks[3], "blocked")
    assert agent.claim_next()["task"]["id"] == tasks[1]
    assert agent.claim(agent.post_task("Forced", touches=["src"]), force=True)
    assert +Counter(agent.board()["totals"]) == {"claimed": 3, "done": 1, "blocked": 1}


def test_an_edit_or_a_post_cannot_put_two_such_tasks_under_way(agent):
    agent.claim(agent.post_task("First", touches=["src"]))
    agent.claim(second := agent.post_task("Second", touches=["docs"]))
    edit = agent.send("PATCH", f"insights/action-items/{second}", {"touches": ["src/a.py"]})
    begun = {"title": "Third", "status": "doing", "touches": ["src/b.py"]}
    post = agent.send("POST", "insights/action-items", begun)
    assert (edit.status_code, post.status_code) == (409, 409)
    assert agent.move(second, touches=["docs", "tests"])["touches"] == ["docs", "tests"]


def test_a_waiter_sleeps_on_tasks_that_it_cannot_take(agent):
    holder, _ = agent.post_tasks([{"title": x, "touches": ["src"]} for x in "ab"])
    agent.post_task("For another", for_role="other")
    token, memory = agent.claim(holder), access_memory(agent.caller, agent.memory_id)
    watch = claim_next(agent.caller, memory, NextTask("w")).watch
    agent.move(holder, "doing", stage="running", claim_token=token)
    assert not watch.is_due(read_state(memory))
    agent.lead(holder, "cancel")
    assert watch.is_due(read_state(memory))
