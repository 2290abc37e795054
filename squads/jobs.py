from celery import shared_task
from django.db.models.functions import Now
from django.utils import timezone

from awareness.core.wake_ups import wake
from memories.sweeping import memories_of, sweep
from squads.board import queries as board
from squads.board import vectors
from squads.models import Task, Worker
from squads.runs import workers
from squads.schedules import firing


@shared_task(name="squads.tasks.end_lapsed_leases")
def end_lapsed_leases() -> None:
    """Every read and move does this too. This is for the boards that nobody is looking at."""
    sweep(memories_of(Task.across_tenants.filter(lease_expires_at__lte=Now())), board.settle)
    Worker.across_tenants.filter(last_seen__lt=Now() - workers.KEPT_FOR).delete()


@shared_task(name="squads.tasks.fire_schedules")
def fire_schedules() -> None:
    firing.fire_due(timezone.now())


@shared_task(name=vectors.JOB)
def embed_tasks() -> None:
    if vectors.fill_for_a_while():
        wake(vectors.JOB)
