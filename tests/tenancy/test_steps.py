"""A migration in steps goes on from where it stopped, and says how far it has come."""

import pytest
from django.db import ProgrammingError, connection, migrations, models
from django.db.migrations.state import ProjectState
from django.db.models.signals import pre_migrate

from awareness.cli import database, schema
from awareness.core.migrating import InSteps, Step, report_progress

pytestmark = pytest.mark.django_db


def run(*steps):
    migration = type("Migration", (InSteps,), {"operations": steps})("0001_trial", "trial")
    with connection.schema_editor(atomic=False) as editor:
        migration.apply(ProjectState(), editor)


def table(name):
    key, indexed = models.AutoField(primary_key=True), models.IntegerField(db_index=True)
    return migrations.CreateModel(name, [("id", key), ("number", indexed)])


def indexed_tables():
    names = [x for x in connection.introspection.table_names() if x.startswith("trial_")]
    with connection.cursor() as cursor:
        keys = {x: connection.introspection.get_constraints(cursor, x).values() for x in names}
    return {name: any(x["index"] for x in each) for name, each in keys.items()}


def test_a_step_is_whole_or_absent_and_is_made_once():
    assert not schema.is_half_migrated()
    with pytest.raises(ProgrammingError):
        run(Step("a", table("a")), Step("b", table("b"), migrations.RunSQL("nonsense")))
    assert indexed_tables() == {"trial_a": True}
    assert schema.is_half_migrated()
    run(Step("a", table("a")), Step("b", table("b")))
    assert indexed_tables() == {"trial_a": True, "trial_b": True}


def test_two_steps_cannot_share_a_label():
    with pytest.raises(ValueError, match="a label of its own"):
        run(Step("a", table("a")), Step("a", table("b")))


def test_a_step_of_a_later_version_is_recognised():
    assert schema.newest_unknown(["billing.0004_workspace_in_keys/usage"]) is None
    assert schema.newest_unknown(["billing.9999_later/usage"]) == "billing.9999_later"


def test_a_later_migration_counts_in_each_app_of_ours_and_in_no_library():
    for app in ("accounts", "archive", "core", "memories", "squads", "workflows"):
        assert schema.newest_unknown([f"{app}.9999_later"]) == f"{app}.9999_later"
    assert schema.newest_unknown(["auth.9999_later"]) is None


def test_the_command_shows_each_step_and_its_progress(capsys, monkeypatch):
    def copy(apps, editor):
        for done in (400, 401, 402, 1000):
            report_progress("passages", done, 1000)

    # Without the other listeners, which would want a real plan.
    monkeypatch.setattr(pre_migrate, "receivers", [])
    with database.migrating(back_up=False):
        pre_migrate.send(Step, plan=["one"])
        run(Step("passages", migrations.RunPython(copy), atomic=False))
    assert capsys.readouterr().err.splitlines() == [
        *("Migrating passages…", "passages: 40%", "passages: 100%")
    ]
