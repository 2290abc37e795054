"""Go through a memory's rows, while it goes on serving.

Rows are read in batches, with no lock. Each that has to change is changed in a transaction of its
own, so writers wait for one row at most, and a run that is stopped can simply be started again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Model, QuerySet

from awareness.accounts.models import ApiKey, Workspace
from awareness.core.errors import NotFound
from awareness.core.idempotency import forget_replies
from awareness.core.redaction import Redactor
from awareness.workflows.redacting import saving
from awareness.workflows.redacting.columns import Values, changes_to, tables_of_a_memory
from memories.events import purging
from memories.models import Event, Kind, Memory

ROWS_PER_BATCH = 100


@dataclass
class Findings:
    """What was changed, or would be. It holds no text."""

    secrets: Counter[str] = field(default_factory=Counter)
    # By table and by id: the columns.
    rows: dict[str, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, row: Model, changes: Values, redactor: Redactor) -> None:
        self.secrets += redactor.found
        self.rows[str(row._meta.verbose_name_plural)][str(row.pk)] = sorted(changes)


def redact_memory(memory: Memory, findings: Findings, *, dry_run: bool) -> Iterator[int]:
    """Yields how many rows each batch had."""
    # The memory may be deleted meanwhile, which leaves nothing to do.
    with suppress(NotFound):
        while not dry_run and _purge_some(memory):
            pass
        for rows, secrets in _tables(memory):
            ids = list(rows.order_by("pk").values_list("pk", flat=True))
            for start in range(0, len(ids), ROWS_PER_BATCH):
                batch = rows.filter(pk__in=ids[start : start + ROWS_PER_BATCH]).order_by("pk")
                for row in batch:
                    if changes := changes_to(row, redactor := Redactor(secrets=secrets)):
                        findings.add(row, changes, redactor)
                        if not dry_run:
                            _redact_row(memory, rows.filter(pk=row.pk), secrets)
                yield len(batch)


def redact_workspace(workspace_id: UUID, findings: Findings, *, dry_run: bool) -> None:
    """Its own name, and those of its keys."""
    for rows in (Workspace.objects.filter(id=workspace_id), ApiKey.objects.of(workspace_id)):
        for row in rows:
            if changes := changes_to(row, redactor := Redactor()):
                findings.add(row, changes, redactor)
                if not dry_run:
                    rows.filter(pk=row.pk).update(**changes)


def _tables(memory: Memory) -> Iterator[tuple[QuerySet[Any], bool]]:
    """Each with whether its secrets go. Those of a memory's own settings always do."""
    yield Memory.objects.of(memory.workspace_id).filter(id=memory.id), True
    for model in tables_of_a_memory():
        rows: QuerySet[Any] = memory.rows(model)
        # A mirror is made again with its card or skill.
        yield rows.filter(kind=Kind.EVENT) if model is Event else rows, memory.redact_secrets


@transaction.atomic
def _purge_some(memory: Memory) -> bool:
    """The search index may still hold the words of deleted events."""
    memory.lock()
    return purging.purge_step(memory)


@transaction.atomic
def _redact_row(memory: Memory, chosen: QuerySet[Any], secrets: bool) -> None:
    memory.lock()
    # Read again, since it may have changed before the lock was had.
    for row in chosen.select_for_update(no_key=True):
        if changes := changes_to(row, Redactor(secrets=secrets)):
            saving.save(memory, row, changes)
            forget_replies(memory.workspace_id, memory.id)
