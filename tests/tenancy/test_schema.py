"""The keys and functions of a migrated database name the workspace."""

import re

import pytest
from django.apps import apps
from pglast import parse_plpgsql

from awareness.core import sql
from awareness.core.tenancy import TenantForeignKey
from tests.tenancy import scoping
from tests.tenancy.scoping import tenant_table

pytestmark = pytest.mark.django_db

OWNED = """
SELECT c.relname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND a.attname = 'workspace_id' AND a.attnotnull
"""
UNIQUE_KEYS = """
SELECT indrelid::regclass::text, indexrelid::regclass::text, ARRAY(
    SELECT pg_get_indexdef(indexrelid, n, true) FROM generate_series(1, indnkeyatts) n)
FROM pg_index WHERE indisunique OR indisexclusion
"""
FOREIGN_KEYS = """
SELECT conrelid::regclass::text, confrelid::regclass::text, confdeltype::text, ARRAY(
    SELECT ARRAY[a.attname, b.attname]::text[] FROM unnest(conkey, confkey) pair (ours, theirs)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, ours)
    JOIN pg_attribute b ON (b.attrelid, b.attnum) = (confrelid, theirs))
FROM pg_constraint WHERE contype = 'f'
"""
FUNCTIONS = """
SELECT l.lanname, coalesce(p.proargnames, '{}'), p.prosrc, pg_get_functiondef(p.oid)
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE p.pronamespace = 'public'::regnamespace AND l.lanname IN ('sql', 'plpgsql')
"""
BOTH_WORKSPACES = ["workspace_id", "workspace_id"]


def test_every_table_of_content_belongs_to_a_workspace():
    owned = {table for (table,) in sql.run(OWNED)}
    assert owned == scoping.tenant_tables()
    ours = ("accounts", "archive", "billing", "core", "memories", "squads")
    tables = {x._meta.db_table for x in apps.get_models() if x._meta.app_label in ours}
    assert tables - owned == {
        "accounts_accountentry",
        *("accounts_devicegrant", "accounts_loginlink", "accounts_user", "accounts_workspace"),
        *("billing_plan", "billing_stripeevent", "core_failedjob", "memories_activemodel"),
    }


def test_every_unique_key_has_the_workspace():
    keys = {name: columns for table, name, columns in sql.run(UNIQUE_KEYS) if tenant_table(table)}
    assert keys["memories_memory_pkey"] == ["id", "workspace_id"]
    assert [name for name, columns in keys.items() if "workspace_id" not in columns] == []


def test_every_foreign_key_to_a_tenants_table_stays_in_the_workspace():
    links = [(table, pairs) for table, to, _, pairs in sql.run(FOREIGN_KEYS) if tenant_table(to)]
    assert links
    for table, pairs in links:
        assert tenant_table(table), table
        assert BOTH_WORKSPACES in pairs, table


def test_each_link_that_a_model_declares_is_enforced_as_declared():
    actions = {"c": "CASCADE", "n": "SET_NULL", "a": "DO_NOTHING"}
    enforced = {
        (table, column): actions[action]
        for table, _, action, pairs in sql.run(FOREIGN_KEYS)
        for column, _ in pairs
    }
    for model in apps.get_models():
        for link in model._meta.fields:
            if isinstance(link, TenantForeignKey) and link.constrained:
                action = enforced.get((model._meta.db_table, link.column))
                assert action == link.declared_on_delete.__name__, link


def test_the_statements_within_functions_name_the_workspace():
    used = set()
    for language, arguments, body, definition in sql.run(FUNCTIONS):
        for statement in [body] if language == "sql" else queries_in(parse_plpgsql(definition)):
            reading = scoping.read(statement, variables=arguments)
            assert not reading.untied, statement
            used |= reading.used
    assert "billing_monthtotal" in used


def queries_in(node):
    """PL/pgSQL holds whole statements, expressions and assignments, all as text."""
    if isinstance(node, dict) and "query" in node and isinstance(node["query"], str):
        value = re.sub(r"^[\w.]+\s*:=", "", node["query"])
        yield f"SELECT {value}" if node.get("parseMode") else value
    elif isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from queries_in(each)
