"""The connection to Stripe."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.conf import settings

from awareness.core.errors import Unavailable

if TYPE_CHECKING:
    from stripe import StripeClient


def takes_payments() -> bool:
    return bool(settings.BILLING and settings.STRIPE_SECRET_KEY)


@contextmanager
def stripe_client() -> Iterator["StripeClient"]:
    # Only here, so that a server with no billing does not spend its start on the import.
    import stripe

    stripe.enable_telemetry = False
    try:
        yield stripe.StripeClient(
            settings.STRIPE_SECRET_KEY,
            base_addresses={"api": settings.STRIPE_API_URL},
            http_client=stripe.RequestsClient(timeout=10),
            max_network_retries=1,
        )
    except stripe.StripeError as error:
        cause = error.code or type(error).__name__
        raise Unavailable(f"Stripe could not do that ({cause}). Try again soon.") from None
