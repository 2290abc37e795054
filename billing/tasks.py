from celery import shared_task

from billing import metering, subscriptions
from billing.gateway import takes_payments


@shared_task
def gather_usage() -> None:
    metering.gather_shares()


@shared_task
def follow_stripe() -> None:
    if takes_payments():
        subscriptions.handle_events()


@shared_task
def reconcile() -> None:
    if takes_payments():
        subscriptions.queue_reconciliation()
