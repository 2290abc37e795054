"""Times as replies and webhooks give them."""

from datetime import UTC, datetime


def timestamp(moment: datetime) -> str:
    """One fixed form, because clients sort times as text."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def timestamp_or_none(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None
