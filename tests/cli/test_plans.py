"""Plans as people write and save them."""

import json

import pytest

from awareness.client.plans import read_plan
from awareness.runtime.errors import CommandError

MARKDOWN = """\
# Prices

Tasks:

- [x] Choose a currency
- [ ] Add a price, in cents
  after: Choose a currency
  touches: db/**, **/__init__.py, src/{a,b}.py
  Use an integer.

  Note: never a float.
- [ ] Show the price
  - **Depends on:** Add a price, in cents
  - For: frontend, review: Yes
-
- [ ] Release (priority: P0)
  - after:
    - add a price, in cents.
    - Show the price
"""
YAML = """\
name: Prices
Tasks:
  - {title: Choose a currency, id: 1, status: done}
  - Title: Add a price, in cents
    after: 1
    touches: [db/**, "**/__init__.py", "src/{a,b}.py"]
    description: |
      Use an integer.

      Note: never a float.
  -
  - title: Show the price # for now
    ID: 2
    dependsOn: Add a price, in cents
    for: frontend
    review: yes
  - title: Release
    priority: P0
    after: Add a price, in cents, 2
"""
JSON = json.dumps(
    [
        {
            "title": "Add a price, in cents",
            "ref": 1.0,
            "detail": "Use an integer.\n\nNote: never a float.",
            "touches": ["db/**", "**/__init__.py", "src/{a,b}.py"],
        },
        {"title": "Show the price", "after": 1, "for_role": "frontend", "review": True},
        {},
        {"title": "Release", "priority": "P0", "depends_on": [1, "Show the price"], "for": None},
    ],
    indent=2,
)
MEANT = [
    {
        "title": "Add a price, in cents",
        "detail": "Use an integer.\n\nNote: never a float.",
        "touches": ["db/**", "**/__init__.py", "src/{a,b}.py"],
        "depends_on": [],
    },
    {
        "title": "Show the price",
        "for_role": "frontend",
        "review": True,
        "depends_on": ["Add a price, in cents"],
    },
    {
        "title": "Release",
        "priority": "P0",
        "depends_on": ["Add a price, in cents", "Show the price"],
    },
]


@pytest.fixture
def read(tmp_path):
    def reading(text, name="plan", encoding="utf-8", **defaults):
        (tmp_path / name).write_bytes(text.encode(encoding))
        tasks = read_plan(str(tmp_path / name), defaults).tasks
        titles = {task.pop("ref"): task["title"] for task in tasks}
        return [x | {"depends_on": [titles.get(y, y) for y in x["depends_on"]]} for x in tasks]

    return reading


def needs(tasks):
    return {task["title"]: task["depends_on"] for task in tasks}


@pytest.mark.parametrize(("text", "suffix"), [(MARKDOWN, "MD"), (YAML, "yml"), (JSON, "json")])
def test_each_format_gives_the_same_plan_however_it_was_saved(read, text, suffix):
    for name in (f"plan.{suffix}", "plan.txt"):
        for encoding, line_end in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]:
            assert read(text.replace("\n", line_end), name, encoding) == MEANT
        assert read(text.replace("\n", "  \r"), name)[1:] == MEANT[1:]
        assert read(f"```{suffix}\n{text}\n```\n", name) == MEANT


def test_yaml_titles_stay_as_they_were_typed(read):
    tasks = read("- yes\n- no\n- 2026-03-01\n- title: 1.10\n  after: no\n  review: no", "p.yaml")
    assert needs(tasks) == {"yes": [], "no": [], "2026-03-01": [], "1.10": ["no"]}
    assert tasks[-1]["review"] is False


def test_a_numbered_list_with_loose_indents_code_and_front_matter(read):
    first, second, third = read(
        "---\ntitle: Prices\ntags:\n- shop\n---\n"
        "1. **Migrate**\n  - touches: `My Files/*` and `db/*`\n  - [x] a step\n\n"
        "## Later\n\n"
        "2. Fix: issue #12\n   ```yaml\n   after: lunch\n   ```\n"
        "3.\xa0Deploy\nafter: #1, Fix: issue #12\n\tafter: 2\n"
    )
    assert (first["touches"], first["detail"]) == (["My Files/*", "db/*"], "- [x] a step")
    assert (second["detail"], second["depends_on"]) == ("```yaml\nafter: lunch\n```", [])
    assert third == {"title": "Deploy", "depends_on": ["Migrate", "Fix: issue #12"]}


def test_numbers_name_tasks_as_people_write_them(read):
    tasks = read(
        "1. A\n2. B (after 1)\n3. C\n   Depends on #1 and #2.\n4. D\n   after: tasks 1, 2 & 3\n"
        "5. Retry (after 3 seconds)\n"
    )
    assert [*needs(tasks).values()] == [[], ["A"], ["A", "B"], ["A", "B", "C"], []]
    assert needs(read("1. Task 2\n2. B\n3. C\n   after: task 2"))["C"] == ["Task 2"]


def test_a_task_that_is_struck_out_is_left_out(read):
    assert needs(read("- [ ] ~~A~~\n- [-] B\n- C\n  after: A, B")) == {"C": []}


def test_what_the_plan_does_not_hold_is_left_for_the_board(read):
    known = "01900000-0000-7000-8000-000000000000"
    twice = "- Review: the page\n" * 2
    tasks = read(f"- A\n  after: none\n- B\n  after: Old, and long, A, {known}\n{twice}")
    assert needs(tasks) == {"A": [], "B": ["Old, and long", "A", known], "Review: the page": []}
    assert len(tasks) == 3


def test_defaults_give_way_to_the_plan_and_that_to_a_task(read):
    text = "for: web\ntasks:\n- A\n- {title: B, review: no, for: db, touches: []}"
    assert read(text, review=True, for_role="any", touches=["x"]) == [
        {"title": "A", "review": True, "for_role": "web", "touches": ["x"], "depends_on": []},
        {"title": "B", "review": False, "for_role": "db", "touches": [], "depends_on": []},
    ]


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("p.md", "- A\n  reveiw: yes", "'A': `reveiw` is not a field. Write `review`"),
        ("p.md", "- A\n- B\n  - depend_on: A", "'B': `depend_on` is not a field"),
        ("p.md", "- A\n  review: by Sam", "'A': `review` must be yes or no"),
        ("p.md", "- A\n  review:", "'A': `review` must be yes or no"),
        ("p.md", "- A\n  touches: a.py b.py", "'A': `touches` has a space"),
        ("p.md", "- A\n- B\n\nafter: A", "line 4: `after:` belongs to no task"),
        ("p.md", "- A\n  after: B\n- B\n  after: A", "'A' waits for 'B' waits for 'A'"),
        ("p.md", "1. A\n1. B\n1. C\n   after: 1", "'C': it depends on '1', which names 3 tasks"),
        ("p.md", "- A (for: web; reveiw: yes)", "'A': `reveiw` is not a field"),
        ("p.md", "# Plan\n## Task 1: A\n- a step", "line 2: a heading is not read as a task"),
        ("p.md", "Only prose.", "it holds no tasks"),
        ("p.yml", "- title: A\n  depend_on: B", "'A': `depend_on` is not a field. Write `depends"),
        ("p.yml", "- title: A\n  title: B", "'A': `title` is given twice"),
        ("p.yml", "- {title: A, id: 1}\n- {title: B, ref: 1}", "'A' and 'B' have the same ref"),
        ("p.yml", "- A\n- Fix: the cart", "task 2: `Fix` is not a field. If it begins a title"),
        ("p.yml", "- Fix issue #12", "line 1: YAML would drop"),
        ("p.yml", "- title: A\n  touches: *.py", "line 2 is not valid YAML"),
        ("p.yml", "- detail: Words", "task 1 has no title"),
        ("p.yml", "reveiw: yes\ntasks: [A]", "beside `tasks`: `reveiw`"),
        ("p.yml", "tasks: {a: b}", "`tasks` must be a list"),
        ("p.json", '[{"title": "A", "for": "x", "FOR": "y"}]', "'A': `FOR` is given twice"),
        ("p.json", '["A",\n"B" "C"]', "line 2 is not valid JSON"),
        ("p.json", "[" * 5000, "nested too deeply"),
        ("p.json", "\0", "not text"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_task(read, name, text, told):
    with pytest.raises(CommandError) as refusal:
        read(text, name)
    assert told in str(refusal.value)
