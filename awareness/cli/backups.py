"""`awareness backup` and `awareness restore`."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

from awareness.cli import database, schema
from awareness.cli.output import say
from awareness.core import encryption, reencryption
from awareness.core.text import one_line
from awareness.runtime import backups, databases, dumps
from awareness.runtime.embedded import embeds, start_embedded
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.private_files import write_private
from awareness.runtime.supervisor import FolderInUse, Supervisor


def back_up(path: Path | None) -> None:
    data, path = DataFolder.from_environment(), path or Path()
    if embeds("DATABASE") and not data.has(data.postgres.name):
        raise CommandError(
            f"{data.path} holds no database. Set AWARENESS_DATA_DIR or AWARENESS_DATABASE_URL."
        )
    with database.database_as_found():
        schema.refuse_newer()
        if not schema.applied():
            raise CommandError("The database is empty, so there is nothing to back up.")
        with suppress(OSError):
            if path.is_dir():
                path /= f"awareness-{backups.timestamp()}.zip"
        backups.write(path, data, database.parameters())
    say(str(path))


def restore(path: Path) -> None:
    data = DataFolder.from_environment()
    database.exit_on_sigterm()
    with backups.opened(path) as backup, ExitStack() as stack:
        database.load_settings(make_secret=False)
        if newer := schema.newest_unknown(backup.migrations):
            raise CommandError(
                f"{path} is from a newer version ({newer}). Upgrade this install first."
            )
        made = stack.enter_context(_undoing(data))
        supervisor = stack.enter_context(Supervisor(data))
        if embeds("DATABASE"):
            if not data.postgres.exists():
                made += [data.postgres, data.log("postgres"), data.log("valkey")]
            start_embedded(supervisor)
        _load(backup, data)
        made.clear()
        stack.callback(database.close_database)
        try:
            # The file that was just restored is the backup.
            database.migrate(back_up=False)
        except CommandError as error:
            raise CommandError(f"It is restored, but needs `awareness migrate`. {error}") from None
        with database.connect_directly() as connection:
            connection.execute("ANALYZE")
        # The backup's key is now in this machine's data folder, which other machines cannot read.
        counts = reencryption.survey(rewrite=encryption.has_the_servers_key())
    say(f"Restored the backup of {backup.created_at}.")
    if missing := reencryption.describe_unreadable(counts):
        say(f"{missing} {encryption.ADVICE}", err=True)


@contextmanager
def _undoing(data: DataFolder) -> Iterator[list[Path]]:
    """Yields a list of paths to remove on a failure, once the servers have stopped."""
    is_new = not data.has(".")
    made = [] if data.has("lock") else [data.path / "lock"]
    try:
        yield made
    except BaseException:
        if made:
            # Under the folder's lock, or not at all: a server may have taken it over.
            with suppress(FolderInUse, OSError), Supervisor(data):
                for path in filter(Path.exists, made):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                if is_new:
                    data.path.rmdir()
        raise


def _load(backup: backups.Backup, data: DataFolder) -> None:
    """The database and the folder's files, all or none."""
    with database.connect_directly() as connection, ExitStack() as undo:
        try:
            with connection.transaction():
                _require_fit(connection, data)
                dumps.load(connection, backup.sql())
                replaced = [x for x in backup.files if _place(data.path / x, backup.files[x], undo)]
        except psycopg.Error as error:
            # The rest of the message can quote a row.
            reason = error.diag.message_primary or one_line(error)
            raise CommandError(f"Nothing was restored: {reason}") from None
        except OSError as error:
            raise data.unusable(error) from None
        undo.pop_all()
    if replaced:
        say(f"Replaced {', '.join(replaced)} in {data.path}, keeping each as *.old.", err=True)


def _require_fit(connection: databases.Connection, data: DataFolder) -> None:
    if databases.has_tables(connection):
        raise CommandError(
            f"{data.path} holds a database already. Set AWARENESS_DATA_DIR to an empty folder."
            if embeds("DATABASE")
            else "The database has tables already. Set AWARENESS_DATABASE_URL to an empty one."
        )
    databases.require_postgres(connection)
    databases.require_pgvector(connection)
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.InsufficientPrivilege:
        raise CommandError(
            "Have a superuser run CREATE EXTENSION vector in this database, and try again."
        ) from None


def _place(path: Path, text: str, undo: ExitStack) -> bool:
    """Returns whether another file had to be set aside."""
    if found := path.exists():
        if path.read_bytes() == text.encode():
            return False
        aside = path.rename(path.with_name(f"{path.name}.{backups.timestamp()}.old"))
        undo.callback(aside.rename, path)
    undo.callback(path.unlink, missing_ok=True)
    write_private(path, text)
    return found
