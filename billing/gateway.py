"""The connection to Stripe."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.conf import settings

from awareness.core.errors import Unavailable

if TYPE_CHECKING:
    from stripe import StripeClient

logger = logging.getLogger(__name__)


class UnknownCustomer(Unavailable):
    """It was deleted in Stripe, or was made under the key of test mode or of another account."""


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
        cause, said = error.code or type(error).__name__, error.user_message or ""
        # Stripe masks the key in its messages.
        logger.warning("Stripe could not do that (%s): %s", cause, said)
        is_unknown = cause == "resource_missing" and said.startswith("No such customer")
        # A test key that has strayed onto a live server must not cost it its paying customers.
        refusal = UnknownCustomer if is_unknown and "in live mode" not in said else Unavailable
        advice = "Try again soon, or tell whoever runs this server."
        raise refusal(f"Stripe could not do that ({cause}). {advice}") from None
