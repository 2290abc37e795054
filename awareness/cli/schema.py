"""How the database's schema stands to this code's."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from awareness.runtime.errors import CommandError

_OWN_APPS = {"accounts", "billing", "core", "memories", "squads"}


def is_behind() -> bool:
    """Whether migrations are waiting. Raises if a later version has migrated the database."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if newer := sorted(f"{app}.{name}" for app, name in unknown if app in _OWN_APPS):
        raise CommandError(
            f"The database was migrated by a newer version ({newer[-1]}), and was left alone. "
            "Upgrade this install, or restore a backup from before that version."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def require_current() -> None:
    if is_behind():
        raise CommandError("The database is not migrated. Run `awareness migrate` first.")
