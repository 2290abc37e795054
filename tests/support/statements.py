"""See what a call sends to Postgres."""

from django.db import connection

from awareness.core import sql


def statements(call):
    """Without the savepoints that stand, in a test, for the start and end of a transaction."""
    sent = []

    def note(execute, statement, *rest):
        sent.append(statement)
        return execute(statement, *rest)

    with connection.execute_wrapper(note):
        call()
    return [each for each in sent if "SAVEPOINT" not in each]


def rows_read(table):
    """So far in this transaction, through an index or not."""
    counted = "SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables"
    return sql.run(f"{counted} WHERE relname = %s", [table])[0][0]
