from celery import shared_task

from billing import metering, subscriptions
from billing.gateway import takes_payments


@shared_task(name="billing.tasks.gather_usage")
def gather_usage() -> None:
    metering.gather_shares()


@shared_task(name=subscriptions.JOB)
def follow_stripe() -> None:
    if takes_payments():
        subscriptions.handle_events()


@shared_task(name="billing.tasks.reconcile")
def reconcile() -> None:
    if takes_payments():
        subscriptions.queue_reconciliation()
