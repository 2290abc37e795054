"""`python -m tests.compatibility.dying N ARGUMENT…` is `awareness ARGUMENT…`, until its Nth commit.

Then it gets SIGKILL. Whenever a kill comes, the database is left as it was after some commit, so
these are the moments to try. Transactions that only read are not counted.
"""

import os
import signal
import sys

import psycopg
from psycopg.pq import TransactionStatus

from awareness.cli.entry import main

# Only a transaction that has written has an id, whatever its statements look like.
_HAS_WRITTEN = b"SELECT pg_current_xact_id_if_assigned()"
_READS = ("SELECT", "SHOW", "SET", "RESET")


def die_after(commits):
    execute, commit = psycopg.Cursor.execute, psycopg.Connection.commit

    def count():
        nonlocal commits
        if not (commits := commits - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    def counted_execute(cursor, *arguments, **options):
        execute(cursor, *arguments, **options)
        committed = cursor.connection.info.transaction_status == TransactionStatus.IDLE
        if committed and not (cursor.statusmessage or "SET").startswith(_READS):
            count()
        return cursor

    def counted_commit(connection):
        has_written = connection.pgconn.exec_(_HAS_WRITTEN).get_value(0, 0)
        commit(connection)
        if has_written:
            count()

    psycopg.Cursor.execute, psycopg.Connection.commit = counted_execute, counted_commit


if __name__ == "__main__":
    die_after(int(sys.argv.pop(1)))
    main()
