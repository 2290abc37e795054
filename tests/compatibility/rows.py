"""A release's database, row by row."""

from collections import Counter

import psycopg
from psycopg.sql import SQL, Identifier

from awareness.runtime import backups, dumps

# What a migration may rewrite, as a table or as table.column. All else must stay as it was.
REWRITTEN = {
    # The search index is made from the events, and is judged by what searches find.
    "memories_passage",
    "memories_postinglist",
    "memories_searchstate",
    "memories_vector",
    # It is encrypted, and is judged by signing in.
    "mfa_authenticator.data",
}

_COLUMNS = """
SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
FROM information_schema.columns WHERE table_schema = 'public' GROUP BY 1
"""


def load(release, url):
    """Fill an empty database as the release left it, with no later migration."""
    with backups.opened(release / "backup.zip") as backup, psycopg.connect(url) as connection:
        dumps.load(connection, backup.sql())
    return backup.files


class Rows:
    """What a database holds now, to be looked for in it later."""

    def __init__(self, url):
        with psycopg.connect(url) as connection:
            self.columns = {
                table: [name for name in names if f"{table}.{name}" not in REWRITTEN]
                for table, names in connection.execute(_COLUMNS).fetchall()
            }
            self.held = {table: self._read(connection, table) for table in self.columns}

    def _read(self, connection, table):
        columns = SQL(", ").join(map(Identifier, self.columns[table]))
        statement = SQL("SELECT ROW({})::text FROM {}").format(columns, Identifier(table))
        return Counter(connection.execute(statement).fetchall())

    def lost_from(self, url):
        """For each table that has any, how many of the rows are gone or changed."""
        with psycopg.connect(url) as connection:
            return {
                table: missing.total()
                for table in self.held.keys() - REWRITTEN
                if (missing := self.held[table] - self._read(connection, table))
            }
