"""Why a part of Supermemory's API is not served, for whoever calls it."""

import re

from awareness.core.errors import NotFound

_REASONS = {
    r"/(v3/connections|(ns/[^/]+/)?connectors)(/.*)?": (
        "It has no connectors, and fetches nothing. Send the text as a document instead."
    ),
    r"/organization|/ns/[^/]+/profile/buckets": (
        "It would steer a language model, and this server never calls one."
    ),
    r"/feedback": "It sends nothing to the vendor, so this feedback has reached nobody.",
}


def reason_for(path: str) -> str:
    return next((why for route, why in _REASONS.items() if re.fullmatch(route, path)), "")


def refusal(reason: str) -> NotFound:
    """Not a 501, which the SDKs would retry."""
    return NotFound(f"This server does not offer this part of Supermemory's API. {reason}".strip())
