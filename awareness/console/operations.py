"""Queues, backlogs and failures: counts and names, and nothing that a tenant stored."""

import contextlib
from typing import Any

from django.contrib import messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.core import failed_jobs
from awareness.core.models import FailedJob
from awareness.core.redis import RedisDown
from awareness.core.wake_ups import wake
from billing import subscriptions
from memories.embedding import queue, refusals


def health() -> dict[str, Any]:
    depth = None
    with contextlib.suppress(RedisDown):
        depth = failed_jobs.queue_depth()
    return {
        "queue_depth": depth,
        "backlog": queue.waiting().count(),
        "refused_passages": queue.refused().count(),
        "newest_refused": refusals.newest(),
        "unhandled_events": subscriptions.unhandled().count(),
        "failing_events": subscriptions.unhandled().exclude(error="").order_by("received_at")[:20],
        "failed_jobs": FailedJob.objects.order_by("-failed_at"),
    }


@require_POST
def retry(request: Any) -> HttpResponse:
    match what := request.POST.get("what", ""):
        case "passages":
            queue.retry(queue.refused())
        case "Stripe events":
            subscriptions.unhandled().update(attempts=0, retry_at=timezone.now())
            wake(subscriptions.JOB)
        case _:
            failed_jobs.retry(get_object_or_404(FailedJob, name=what.replace("\0", "")))
    LogEntry.objects.create(
        user_id=request.user.pk, object_repr=what, action_flag=CHANGE, change_message="Retried."
    )
    messages.success(request, f"Retrying {what}.")
    return redirect("admin:index")
