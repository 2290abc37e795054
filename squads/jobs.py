from celery import shared_task
from django.db.models.functions import Now
from django.utils import timezone

from awareness.core.errors import NotFound
from memories.models import Memory
from squads.board import queries as board
from squads.models import Task
from squads.schedules import firing


@shared_task(name="squads.tasks.end_lapsed_leases")
def end_lapsed_leases() -> None:
    """Every read and move does this too. This is for the boards that nobody is looking at."""
    lapsed = Task.across_tenants.filter(lease_expires_at__lte=Now()).values("memory")
    for memory in Memory.across_tenants.filter(id__in=lapsed):
        try:
            board.settle(memory)
        except NotFound:
            continue


@shared_task(name="squads.tasks.fire_schedules")
def fire_schedules() -> None:
    firing.fire_due(timezone.now())
