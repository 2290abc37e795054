"""Django's `migrate`, with each migration and the note that it is done in one transaction.

Django writes that note afterwards if the migration has deferred SQL, as those of libraries do. A
kill between the two would leave tables that the next attempt cannot create.
"""

from contextlib import ExitStack
from typing import Any

from django.core.management.commands import migrate
from django.db import transaction


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._transaction:
            super().handle(*args, **options)

    def migration_progress_callback(
        self, action: str, migration: Any = None, fake: bool = False
    ) -> None:
        if action == "apply_start" and migration.atomic:
            self._transaction.enter_context(transaction.atomic())
        elif action == "apply_success":
            self._transaction.close()
        super().migration_progress_callback(action, migration, fake)
