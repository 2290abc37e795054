"""Turn a database into SQL, and back."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from typing import IO

from psycopg.conninfo import make_conninfo

from awareness.runtime import binaries
from awareness.runtime.databases import (
    Connection,
    Parameters,
    connect,
    major_version,
    value,
    version_numbers,
)
from awareness.runtime.errors import CommandError

# Nothing that only a superuser, or only the same server, could restore.
_PORTABLE = [
    *("--no-owner", "--no-privileges", "--no-comments", "--no-security-labels"),
    *("--no-tablespaces", "--no-publications", "--no-subscriptions"),
    # One must match, and an interrupted first migration may not have come to pgvector.
    *("--extension=vector", "--extension=plpgsql"),
]
_COPY = re.compile(rb"COPY .* FROM stdin;\n")
# psql's own commands, and a setting that came with Postgres 17.
_NOT_FOR_EVERY_SERVER = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout ")


def dump(parameters: Parameters, output: IO[bytes]) -> list[str]:
    """Write one snapshot of the database. Returns the migrations that it has had."""
    with connect(parameters) as connection:
        _refuse_pooler(connection, parameters)
        program = _pg_dump_for(major_version(connection))
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        snapshot = value(connection, "SELECT pg_export_snapshot()")
        applied = connection.execute("SELECT app || '.' || name FROM django_migrations").fetchall()
        options = ["--no-password", "--encoding=UTF8", f"--snapshot={snapshot}", *_PORTABLE]
        # Files that wait to be imported have not been redacted yet.
        options.append("--exclude-table-data=archive_uploadpart")
        _run([program, *options], parameters, output)
    return sorted(name for (name,) in applied)


def load(connection: Connection, dumped: Iterable[bytes]) -> None:
    """Run a dump's lines in the caller's transaction. No psql is needed, of any version."""
    lines = iter(dumped)
    statements: list[bytes] = []
    for line in lines:
        if _COPY.fullmatch(line):
            connection.execute(b"".join(statements))
            statements.clear()
            with connection.cursor().copy(line) as copy:
                for row in lines:
                    if row == b"\\.\n":
                        break
                    copy.write(row)
        elif not line.startswith(_NOT_FOR_EVERY_SERVER):
            statements.append(line)
    connection.execute(b"".join(statements))
    # A dump empties search_path, and a pooler would hand that on to its next client.
    connection.execute("RESET ALL")


def _refuse_pooler(connection: Connection, parameters: Parameters) -> None:
    """pg_dump changes its session's settings, which would break a pooler's other clients."""
    backend = "SELECT pg_backend_pid()"
    first = value(connection, backend)
    with connect(parameters) as other, other.transaction():
        shared = value(other, backend) == first or value(connection, backend) != first
    if shared:
        raise CommandError(
            "A backup cannot go through a transaction pooler. "
            "Set AWARENESS_DATABASE_URL to Postgres itself for this command."
        )


def _pg_dump_for(major: int) -> str:
    if found := shutil.which("pg_dump"):
        said = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        if version_numbers(said) >= [major]:
            return found
    if major > int(binaries.POSTGRES_MAJOR):
        raise CommandError(f"Put pg_dump {major} or newer on the PATH.")
    return str(binaries.ensure_installed() / "pg_dump")


def _run(command: list[str], parameters: Parameters, output: IO[bytes]) -> None:
    # Every user of the machine can read a command line, so passwords go by other ways.
    public, env = dict(parameters), dict(os.environ)
    with tempfile.NamedTemporaryFile("w") as service, tempfile.TemporaryFile() as complaints:
        if password := public.pop("password", None):
            env["PGPASSWORD"] = password
        if passphrase := public.pop("sslpassword", None):
            print(f"[backup]\nsslpassword={passphrase}", file=service, flush=True)
            env |= {"PGSERVICEFILE": service.name, "PGSERVICE": "backup"}
        command = [*command, f"--dbname={make_conninfo(**public)}"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=complaints) as child:
            assert child.stdout
            try:
                shutil.copyfileobj(child.stdout, output)
            except BaseException:
                child.terminate()
                raise
        if child.returncode:
            complaints.seek(0)
            reason = complaints.readline().decode(errors="replace").strip()
            raise CommandError(f"pg_dump failed: {reason or f'exit status {child.returncode}'}")
