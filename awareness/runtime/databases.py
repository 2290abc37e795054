"""Connect straight to a Postgres server, past Django, and check that it is fit for use."""

import re
from typing import Any

import psycopg

from awareness.runtime.errors import CommandError

OLDEST_POSTGRES = 15
OLDEST_PGVECTOR = "0.8"

_TABLES = """
SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND n.nspname = ANY(current_schemas(false) || '{public}')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
"""
_PGVECTOR = """
SELECT coalesce(installed_version, default_version)
FROM pg_available_extensions WHERE name = 'vector'
"""

Connection = psycopg.Connection[tuple[Any, ...]]
# As libpq names them.
Parameters = dict[str, Any]


def connect(parameters: Parameters) -> Connection:
    # Prepared statements would not survive a pooler.
    options: Parameters = {"connect_timeout": 10, **parameters}
    return psycopg.connect(**options, autocommit=True, prepare_threshold=None)


def value(connection: Connection, query: str) -> Any:
    row = connection.execute(query).fetchone()
    return row[0] if row else None


def has_tables(connection: Connection) -> bool:
    return bool(value(connection, f"SELECT EXISTS ({_TABLES})"))


def require_postgres(connection: Connection) -> str:
    version = str(value(connection, "SHOW server_version")).split()[0]
    if major_version(connection) < OLDEST_POSTGRES:
        raise CommandError(f"Postgres {version} is too old. Use {OLDEST_POSTGRES} or newer.")
    if (encoding := value(connection, "SHOW server_encoding")) != "UTF8":
        raise CommandError(f"The database's encoding is {encoding}. Create one in UTF8.")
    return version


def require_pgvector(connection: Connection) -> str:
    version = value(connection, _PGVECTOR)
    if version is None:
        raise CommandError(f"Postgres has no pgvector. Install {OLDEST_PGVECTOR} or newer.")
    if version_numbers(version) < version_numbers(OLDEST_PGVECTOR):
        raise CommandError(
            f"pgvector {version} is too old. Install {OLDEST_PGVECTOR} or newer, "
            "and run ALTER EXTENSION vector UPDATE."
        )
    return str(version)


def major_version(connection: Connection) -> int:
    return connection.info.server_version // 10_000


def version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
