"""A mail that cannot be sent never fails the work that it is about."""

import logging
from smtplib import SMTPRecipientsRefused

logger = logging.getLogger(__name__)

# smtplib's errors are OSErrors, but it has a ValueError for an address or a password that it
# cannot encode.
UNSENT = (OSError, ValueError)


def log_unsent(error: Exception) -> None:
    """With the mail server's reply code, and not its words, which may quote an address."""
    code = getattr(error, "smtp_code", "")
    if isinstance(error, SMTPRecipientsRefused):
        code = " ".join(str(each) for each, _ in error.recipients.values())
    logger.warning("A mail was not sent: %s", f"{type(error).__name__} {code}".strip())
