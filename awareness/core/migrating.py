"""For migrations: steps that survive a kill, reports of progress, and keys with the workspace.

    class Migration(InSteps):
        operations = [
            Step("notes", migrations.CreateModel("Note", ...), KeyByWorkspace("note")),
            Step("copying notes", migrations.RunPython(copy_notes), atomic=False),
        ]

A step that has committed is skipped when the migration is run again. One with `atomic=False`
commits its own batches, and must find its place by itself. After each batch it calls
`report_progress("notes", done, total)`, which `awareness migrate` and `up` show as "notes: 40%".

Released migrations import this module, so what these operations do must not change.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db import migrations, models, transaction
from django.db.migrations.operations.base import Operation
from django.db.migrations.recorder import MigrationRecorder
from django.dispatch import Signal

# A finished step is a row of Django's table of migrations, named as in "0004_keys/cards".
STEP_SEPARATOR = "/"

# Sent with `message`.
progress = Signal()


def report_progress(what: str, done: int, total: int) -> None:
    """In fives of per cent, so a caller may report as often as it likes."""
    if total:
        progress.send(None, message=f"{what}: {min(done, total) * 20 // total * 5}%")


class Step(migrations.SeparateDatabaseAndState):
    """Operations that commit together, with the note that they are done."""

    migration_name: str

    def __init__(self, label: str, *operations: Operation, atomic: bool = True) -> None:
        super().__init__(operations, operations)
        self.label, self.in_one_transaction = label, atomic

    @property
    def reversible(self) -> bool:  # type: ignore[override]
        return all(each.reversible for each in self.database_operations)

    def describe(self) -> str:
        return f"Step: {self.label}"

    def database_forwards(self, app_label: str, schema_editor: Any, *states: Any) -> None:
        if schema_editor.collect_sql:
            super().database_forwards(app_label, schema_editor, *states)
        elif not self._note(app_label, schema_editor).exists():
            progress.send(None, message=f"Migrating {self.label}…")
            with self._transaction(schema_editor):
                super().database_forwards(app_label, schema_editor, *states)
                _run_deferred(schema_editor)
                MigrationRecorder(schema_editor.connection).record_applied(app_label, self._name)

    def database_backwards(self, app_label: str, schema_editor: Any, *states: Any) -> None:
        if schema_editor.collect_sql:
            super().database_backwards(app_label, schema_editor, *states)
        elif (note := self._note(app_label, schema_editor)).exists():
            with self._transaction(schema_editor):
                super().database_backwards(app_label, schema_editor, *states)
                _run_deferred(schema_editor)
                note.delete()

    @property
    def _name(self) -> str:
        return f"{self.migration_name}{STEP_SEPARATOR}{self.label}"

    def _note(self, app_label: str, editor: Any) -> models.QuerySet[Any]:
        notes = MigrationRecorder(editor.connection).migration_qs
        return notes.filter(app=app_label, name=self._name)

    def _transaction(self, editor: Any) -> AbstractContextManager[Any]:
        alias = editor.connection.alias
        return transaction.atomic(alias) if self.in_one_transaction else nullcontext()


def _run_deferred(editor: Any) -> None:
    """Django keeps some indexes and constraints for the end of the whole migration."""
    while editor.deferred_sql:
        editor.execute(editor.deferred_sql.pop(0), None)


class InSteps(migrations.Migration):
    """A migration whose operations are all `Step`s, each with a label of its own."""

    atomic = False

    def __init__(self, name: str, app_label: str) -> None:
        super().__init__(name, app_label)
        steps = {each.label: each for each in self.operations if isinstance(each, Step)}
        if len(steps) != len(self.operations):
            raise ValueError(f"{self}: every operation must be a Step with a label of its own.")
        for step in steps.values():
            step.migration_name = name


class _OnTable(Operation):
    """Changes only the database. A model of another app is named as in "memories.Memory"."""

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name

    def state_forwards(self, app_label: str, state: Any) -> None:
        pass

    def database_forwards(self, app_label: str, editor: Any, before: Any, after: Any) -> None:
        self._alter(app_label, editor, after, forwards=True)

    def database_backwards(self, app_label: str, editor: Any, before: Any, after: Any) -> None:
        self._alter(app_label, editor, before, forwards=False)

    def changes(self, table: Any) -> list[tuple[str, str]]:
        """Clauses of ALTER TABLE, each with the one that undoes it."""
        raise NotImplementedError

    def _alter(self, app_label: str, editor: Any, state: Any, *, forwards: bool) -> None:
        app, _, name = self.model_name.rpartition(".")
        table = state.apps.get_model(app or app_label, name)._meta
        changes = self.changes(table)
        # A table cannot be altered while checks of the rows just written to it are waiting.
        editor.connection.check_constraints()
        for clause in [x for x, _ in changes] if forwards else [x for _, x in reversed(changes)]:
            editor.execute(f"ALTER TABLE {table.db_table} {clause}")


class KeyByWorkspace(_OnTable):
    """Add the workspace to a table's primary key, and constrain each of its `TenantForeignKey`s.

    It follows the `CreateModel` of every tenant's table, and those of the tables it points to.
    """

    def describe(self) -> str:
        return f"Add the workspace to the keys of {self.model_name}"

    def changes(self, table: Any) -> list[tuple[str, str]]:
        key = ", ".join(field.column for field in table.pk_fields)
        replace = f"DROP CONSTRAINT {table.db_table}_pkey, ADD PRIMARY KEY"
        links = [x for x in table.fields if getattr(x, "constrained", False)]
        return [(f"{replace} ({key}, workspace_id)", f"{replace} ({key})"), *map(_link, links)]


class ConstrainInWorkspace(_OnTable):
    """Follows the `AddField` of a `TenantForeignKey`, on a table that has its keys already."""

    def __init__(self, model_name: str, name: str) -> None:
        super().__init__(model_name)
        self.name = name

    def describe(self) -> str:
        return f"Constrain {self.model_name}.{self.name} to its workspace"

    def changes(self, table: Any) -> list[tuple[str, str]]:
        return [_link(table.get_field(self.name))]


def _link(field: Any) -> tuple[str, str]:
    name, target = f"{field.model._meta.db_table}_{field.name}_fk", field.target_field
    action = {
        models.CASCADE: "CASCADE",
        # Naming the column, which Postgres allows since 15, keeps the row's workspace.
        models.SET_NULL: f"SET NULL ({field.column})",
        models.DO_NOTHING: "NO ACTION",
    }[field.declared_on_delete]
    return (
        f"ADD CONSTRAINT {name} FOREIGN KEY ({field.column}, workspace_id) "
        f"REFERENCES {target.model._meta.db_table} ({target.column}, workspace_id) "
        f"ON DELETE {action} DEFERRABLE INITIALLY DEFERRED",
        f"DROP CONSTRAINT {name}",
    )


def link(
    model: str, name: str, to: str, on_delete: Any = models.CASCADE, **options: Any
) -> migrations.AlterField:
    """Make a foreign key a `TenantForeignKey`, which drops its constraint on one column."""
    # The commands import this module before Django can load a model.
    from awareness.core.tenancy import TenantForeignKey

    field = TenantForeignKey(to, on_delete, related_name="+", **options)
    return migrations.AlterField(model, name, field)


def replace_unique(
    model: str, name: str, fields: tuple[str, ...], **options: Any
) -> list[Operation]:
    constraint = models.UniqueConstraint(fields=fields, name=name, **options)
    return [migrations.RemoveConstraint(model, name), migrations.AddConstraint(model, constraint)]
