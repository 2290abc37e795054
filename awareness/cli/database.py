"""Set Django up for a command that works on the database itself."""

import fcntl
import os
import secrets
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import django
import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import Error, connection
from django.db.models.signals import pre_migrate

from awareness.cli import schema
from awareness.cli.output import say
from awareness.core import sql
from awareness.core.ids import digest
from awareness.core.migrating import progress
from awareness.core.text import one_line
from awareness.runtime import backups, databases
from awareness.runtime.embedded import backing_services, embeds
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

MIGRATION_LOCK = 0x6D696772


@contextmanager
def django_with_database() -> Iterator[None]:
    """For an operator's command, which needs the schema of this version."""
    with database_as_found(needs_redis=True) as alone:
        # A running server may be of another version, and so may those of an external database.
        if alone and embeds("DATABASE"):
            migrate()
        else:
            schema.require_current()
        yield


@contextmanager
def database_as_found(*, needs_redis: bool = False) -> Iterator[bool]:
    """Yields whether the embedded servers were started for this command alone."""
    exit_on_sigterm()
    with ExitStack() as stack:
        alone = False
        if embeds("DATABASE") or (needs_redis and embeds("REDIS")):
            alone = stack.enter_context(_services_in_turn(DataFolder.from_environment()))
        set_up_django()
        stack.callback(close_database)
        yield alone


@contextmanager
def _services_in_turn(data: DataFolder) -> Iterator[bool]:
    """A command that starts the servers also stops them, so the next one waits for its end."""
    with data.open_lock("command.lock") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with backing_services(data) as alone:
            if not alone:
                fcntl.flock(turn, fcntl.LOCK_UN)
            yield alone


def exit_on_sigterm() -> None:
    """So that drafts are removed, and children stopped."""
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))


def set_up_django() -> None:
    load_settings()
    # Past the pool, which would report only that it timed out.
    connect_directly().close()


def load_settings(*, make_secret: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
    given = os.environ.get("AWARENESS_SECRET_KEY")
    if made_up := not (make_secret or given or DataFolder.from_environment().has("secret_key")):
        os.environ["AWARENESS_SECRET_KEY"] = secrets.token_urlsafe(48)
    try:
        django.setup()
        connection.get_connection_params()
    except ImproperlyConfigured as error:
        raise CommandError(f"A setting is wrong: {one_line(error)}") from None
    except (KeyError, ValueError):
        # The parser's own message may quote a piece of a password.
        raise CommandError(
            "A setting is wrong: AWARENESS_DATABASE_URL or another URL cannot be read. "
            "Check its port, and percent-encode its password."
        ) from None
    if made_up:
        settings.SECRET_IS_GIVEN = False


def parameters() -> databases.Parameters:
    not_for_libpq = ("context", "cursor_factory", "prepare_threshold")
    return {k: x for k, x in connection.get_connection_params().items() if k not in not_for_libpq}


def connect_directly() -> databases.Connection:
    try:
        return databases.connect(parameters())
    except psycopg.Error as error:
        raise CommandError(f"Cannot reach Postgres: {one_line(error)}") from None


def migrate(*, back_up: bool = True) -> bool:
    """Returns whether there was anything to do."""
    with migrating(back_up=back_up):
        if behind := schema.is_behind():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    return behind


@contextmanager
def migrating(*, back_up: bool = True) -> Iterator[None]:
    """What surrounds Django's `migrate`: one at a time, a backup, and reports of progress."""
    last_said = ""

    def show(message: str, **_: object) -> None:
        nonlocal last_said
        if message != last_said:
            say(last_said := message, err=True)

    def before(plan: list[Any], **_: object) -> None:
        # The signal comes once for each app.
        pre_migrate.disconnect(before)
        # A new database has nothing to lose, and nothing that takes long.
        if plan and schema.applied():
            progress.connect(show)
            # The attempt that was stopped made a backup, and a better one.
            if back_up and embeds("DATABASE") and not schema.is_half_migrated():
                _back_up()

    pre_migrate.connect(before)
    try:
        with _migration_lock():
            yield
    except (Error, psycopg.Error) as error:
        raise CommandError(f"Could not migrate the database: {one_line(error)}") from None
    finally:
        pre_migrate.disconnect(before)
        progress.disconnect(show)


@contextmanager
def _migration_lock() -> Iterator[None]:
    # Polled, because a waiter would take up one of a pooler's connections, and its snapshot
    # would hold up CREATE INDEX CONCURRENTLY.
    while True:
        with sql.sole_turn(MIGRATION_LOCK) as ours:
            if ours:
                yield
                return
        time.sleep(0.2)


def _back_up() -> None:
    say("Backing up the database before it is migrated…", err=True)
    data = DataFolder.from_environment()
    try:
        path = backups.write_automatic(data, parameters(), digest(*schema.applied())[:8])
    except CommandError as error:
        raise CommandError(f"Nothing was migrated, because the backup failed. {error}") from None
    say(f"The backup is {path}", err=True)


def close_database() -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
