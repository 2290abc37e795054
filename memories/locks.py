"""The board's lock, held until the transaction ends."""

from uuid import UUID

from awareness.core import sql


def lock_board(memory_id: UUID) -> None:
    sql.run("SELECT pg_advisory_xact_lock(%s, 0)", [memory_id.int % 2**31])
