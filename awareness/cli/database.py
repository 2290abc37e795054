"""Set Django up for a command that works on the database itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
import psycopg
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import Error, connection

from awareness.runtime.embedded import backing_services
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder


@contextmanager
def django_with_database() -> Iterator[None]:
    with backing_services(DataFolder.from_environment()) as alone:
        set_up_django()
        try:
            # A running server has migrated already, and may be of another version.
            if alone:
                migrate()
            yield
        finally:
            close_database()


def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
    try:
        django.setup()
        # Past the pool, which would report only that it timed out.
        psycopg.connect(**{"connect_timeout": 10, **connection.get_connection_params()}).close()
    except (ImproperlyConfigured, ValueError) as error:
        raise CommandError(f"An AWARENESS_* setting is wrong: {_one_line(error)}") from None
    except psycopg.Error as error:
        raise CommandError(f"Cannot reach Postgres: {_one_line(error)}") from None


def migrate() -> None:
    try:
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    except Error as error:
        raise CommandError(f"Could not migrate the database: {_one_line(error)}") from None


def close_database() -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
