"""The check on statements sees what it should, and its exceptions stay few."""

import re
from pathlib import Path

import pytest

from awareness.core import sql
from memories.models import Card, Memory
from tests.tenancy import exceptions, plugin, scoping

CHECKOUT = Path(plugin.CHECKOUT)
TABLES = {"cards": "memories_card", "tasks": "squads_task", "spaces": "accounts_workspace"}

TIED = [
    "SELECT * FROM {cards} WHERE workspace_id = %(workspace)s::uuid AND title LIKE 'a%%'",
    'SELECT 1 FROM "{cards}" WHERE "{cards}"."workspace_id" IN (%s)',
    "SELECT FROM {cards} WHERE (workspace_id = $1 AND live) OR ($1 = workspace_id AND pinned)",
    "SELECT FROM {cards} WHERE (id, workspace_id) = ($1, $2)",
    "SELECT FROM {cards} c JOIN {tasks} t USING (workspace_id) WHERE t.workspace_id = $1",
    "SELECT FROM {cards} c JOIN {tasks} t USING (workspace_id) WHERE workspace_id = $1",
    "SELECT FROM {spaces} w LEFT JOIN {tasks} t ON t.workspace_id = w.id WHERE w.id = $1",
    "SELECT (SELECT 1 FROM {tasks} WHERE workspace_id = c.workspace_id) FROM {cards} c"
    " WHERE workspace_id = $1",
    "SELECT FROM {cards} c, LATERAL (SELECT FROM {tasks} WHERE workspace_id = c.workspace_id) t"
    " WHERE c.workspace_id = $1",
    "SELECT FROM (SELECT workspace_id FROM {cards} WHERE workspace_id = $1) c (w)"
    " JOIN {tasks} t ON t.workspace_id = w",
    "WITH gone AS (DELETE FROM {cards} WHERE workspace_id = $1 RETURNING *)"
    " UPDATE {tasks} t SET title = '' FROM gone WHERE t.workspace_id = gone.workspace_id",
    "DELETE FROM {tasks} WHERE (id, workspace_id) IN"
    " (SELECT id, workspace_id FROM {cards} WHERE workspace_id = $1)",
    "INSERT INTO {tasks} (id, workspace_id) SELECT id, $1 FROM {cards} WHERE workspace_id = $1",
    "COPY {tasks} (id, workspace_id) FROM STDIN",
]
# In each of these, the tasks are not tied to a workspace.
UNTIED = [
    "SELECT workspace_id FROM {tasks} WHERE memory_id = $1 -- workspace_id = $2",
    "SELECT FROM public.{tasks} WHERE workspace_id = workspace_id",
    "SELECT FROM {tasks}_7 WHERE id = $1",
    "SELECT FROM {tasks} WHERE workspace_id = $1 OR id = $2",
    "SELECT FROM {tasks} WHERE NOT workspace_id = $1",
    "SELECT FROM {tasks} WHERE workspace_id <> $1",
    "SELECT FROM {tasks} WHERE workspace_id IN ($1, $2)",
    "SELECT FROM {tasks} WHERE workspace_id = ANY($1)",
    "SELECT FROM {tasks} WHERE workspace_id IN (SELECT id FROM {spaces})",
    "SELECT FROM {tasks} t JOIN {spaces} w ON w.id = t.workspace_id",
    "SELECT FROM {tasks} t LEFT JOIN {spaces} w ON t.workspace_id = $1",
    "SELECT FROM {tasks} a JOIN {tasks} b ON a.id = b.id WHERE a.workspace_id = $1",
    "SELECT FROM {cards} c JOIN {tasks} t USING (memory_id) WHERE c.workspace_id = $1",
    "SELECT FROM {cards} WHERE workspace_id = $1 AND id IN (SELECT id FROM {tasks})",
    "SELECT FROM {cards} WHERE workspace_id = $1 ORDER BY (SELECT count(*) FROM {tasks})",
    "SELECT FROM {cards} c, unnest(ARRAY(SELECT id FROM {tasks})) WHERE c.workspace_id = $1",
    "SELECT FROM {cards} c, (SELECT FROM {tasks}) t WHERE c.workspace_id = $1",
    "SELECT FROM {cards} WHERE workspace_id = $1 UNION SELECT FROM {tasks}",
    "SELECT FROM {cards} WHERE workspace_id = $1; SELECT FROM {tasks}",
    "WITH unused AS (DELETE FROM {tasks}) SELECT 1",
    "UPDATE {tasks} SET workspace_id = $1 WHERE id = $2",
    "DELETE FROM {tasks} WHERE id IN (SELECT id FROM {tasks} WHERE workspace_id = $1)",
    "INSERT INTO {tasks} (id) VALUES ($1)",
    "INSERT INTO {cards} (id, workspace_id) SELECT id, workspace_id FROM {tasks}",
    "INSERT INTO {cards} (workspace_id) VALUES ($1) ON CONFLICT (id, workspace_id)"
    " DO UPDATE SET title = (SELECT title FROM {tasks})",
    "MERGE INTO {tasks} t USING {spaces} w ON t.id = w.id WHEN MATCHED THEN DELETE",
    "COPY {tasks} TO STDOUT",
    "TRUNCATE {tasks}",
]


def test_a_statement_that_names_one_workspace_passes():
    for statement in TIED:
        reading = scoping.read(statement.format(**TABLES))
        assert (bool(reading.used), reading.untied) == (True, set()), statement


def test_one_that_leaves_a_table_open_does_not():
    for statement in UNTIED:
        assert scoping.read(statement.format(**TABLES)).untied == {"squads_task"}, statement


def as_product(source, file="planted.py", **names):
    exec(compile(source, f"{CHECKOUT}/awareness/{file}", "exec"), names)


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("Card._base_manager.filter(memory=memory).count()", "No workspace is named"),
        ("memory.run('SELECT FROM memories_card WHERE memory_id = %(memory)s')", "No workspace"),
        ("sql.run('DELETE FROM billing_usage')", "No workspace is named for billing_usage"),
        (
            "sql.run('SELECT FROM squads_task WHERE workspace_id = %s', [memory.workspace_id])",
            "must go through the memory's handle",
        ),
    ],
)
def test_a_violation_planted_in_the_product_fails_the_test(agent, source, fault):
    names = {"Card": Card, "sql": sql, "memory": Memory.across_tenants.get()}
    # The test's own statements are its own business, and marked ones are let through.
    exec(compile(source, __file__, "exec"), names)
    as_product(
        "Card.across_tenants.update(pinned=True); Card.across_tenants.all().delete()", **names
    )
    plugin.fail_on_violations()

    as_product(source, **names)
    with pytest.raises(pytest.fail.Exception, match=f"awareness/planted.py:1: .*{fault}"):
        plugin.fail_on_violations()


@pytest.mark.parametrize("change", ["update(pinned=True)", "delete()"])
def test_a_front_end_that_changes_rows_itself_fails_the_test(agent, change):
    names = {"rows": Memory.across_tenants.get().rows(Card)}
    as_product("rows.count()", "api/planted.py", **names)
    as_product("rows.update(pinned=True)", "workflows/planted.py", **names)
    plugin.fail_on_violations()
    as_product(f"rows.{change}", "api/planted.py", **names)
    with pytest.raises(pytest.fail.Exception, match="A front end must not"):
        plugin.fail_on_violations()


def test_a_deletion_that_would_leave_kept_replies_fails_the_test(agent):
    as_product("rows.delete()", "workflows/planted.py", rows=Memory.across_tenants.get().rows(Card))
    with pytest.raises(pytest.fail.Exception, match="Delete through"):
        plugin.fail_on_violations()


def test_only_the_listed_files_reach_across_workspaces():
    mark = re.compile(r"across[_ ]tenants|_(base|default)_manager", re.IGNORECASE)
    using = {
        str(path.relative_to(CHECKOUT))
        for package in plugin.PRODUCT
        for path in (CHECKOUT / package).rglob("*.py")
        if "migrations" not in path.parts and mark.search(path.read_text())
    }
    listed = {*exceptions.ACROSS_TENANTS_IN, "awareness/core/tenancy.py"}
    assert using == listed
