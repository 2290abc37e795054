"""Locks on one memory, held until the transaction ends.

A writer takes only the stripes of its own events, so writers seldom wait for each other, and
two copies of one event always do. Stripes are taken in order, which rules out deadlock.
"""

from collections.abc import Iterable
from uuid import UUID

from awareness.core import sql

_WRITER_STRIPES = 64
_INDEX_STRIPE = _WRITER_STRIPES
_BOARD_STRIPE = _INDEX_STRIPE + 1


def stripe_of(identity: UUID) -> int:
    return identity.int % _WRITER_STRIPES


def lock_events(memory_id: UUID, identities: Iterable[UUID]) -> None:
    _lock(memory_id, set(map(stripe_of, identities)))


def lock_index(memory_id: UUID) -> None:
    _lock(memory_id, [_INDEX_STRIPE])


def try_lock_index(memory_id: UUID) -> bool:
    statement = "SELECT pg_try_advisory_xact_lock(%s, %s)"
    return bool(sql.run(statement, [_lock_space(memory_id), _INDEX_STRIPE])[0][0])


def lock_board(memory_id: UUID) -> None:
    _lock(memory_id, [_BOARD_STRIPE])


def _lock(memory_id: UUID, stripes: Iterable[int]) -> None:
    sql.run(
        "SELECT pg_advisory_xact_lock(%s, stripe) FROM unnest(%s::int[]) stripe",
        [_lock_space(memory_id), sorted(stripes)],
    )


def _lock_space(memory_id: UUID) -> int:
    return memory_id.int % 2**31
