"""How the database's schema stands to this code's."""

from collections.abc import Iterable

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from awareness.core.migrating import STEP_SEPARATOR
from awareness.runtime.errors import CommandError

_OWN_PACKAGES = {"awareness", "billing", "memories", "squads"}


def applied() -> list[str]:
    return sorted(".".join(key) for key in MigrationRecorder(connection).applied_migrations())


def is_half_migrated() -> bool:
    """Whether a migration was stopped between two of its steps."""
    done = set(applied())
    return any(x.partition(STEP_SEPARATOR)[0] not in done for x in done)


def newest_unknown(migrations: Iterable[str]) -> str | None:
    """One that only a later version has, if there is any."""
    known = {".".join(key) for key in MigrationLoader(None).disk_migrations}
    begun = {x.partition(STEP_SEPARATOR)[0] for x in migrations}
    own = {x.label for x in apps.get_app_configs() if x.name.partition(".")[0] in _OWN_PACKAGES}
    unknown = (x for x in begun - known if x.partition(".")[0] in own)
    return max(unknown, default=None)


def refuse_newer() -> None:
    if newer := newest_unknown(applied()):
        raise CommandError(
            f"The database was migrated by a newer version ({newer}), and was left alone. "
            "Upgrade this install, or restore a backup from before that version."
        )


def is_behind() -> bool:
    """Whether migrations are waiting. Raises if a later version has migrated the database."""
    refuse_newer()
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_current() -> None:
    if is_behind():
        raise CommandError("The database is not migrated. Run `awareness migrate` first.")
