from celery import shared_task

from billing import metering


@shared_task
def gather_usage() -> None:
    metering.gather_shares()
