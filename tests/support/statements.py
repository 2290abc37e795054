"""See what a call sends to Postgres."""

from django.db import connection


def statements(call):
    """Without the savepoints that stand, in a test, for the start and end of a transaction."""
    sent = []

    def note(execute, statement, *rest):
        sent.append(statement)
        return execute(statement, *rest)

    with connection.execute_wrapper(note):
        call()
    return [each for each in sent if "SAVEPOINT" not in each]
