"""Let someone back in who has lost a password or an authenticator.

Only the server's operator and its staff can: an account reaches beyond any one workspace, so no
workspace's admin has a say in it.
"""

import logging

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.mail import send_mail
from django.db import transaction

from awareness.accounts import account_log
from awareness.accounts.mail import UNSENT, log_unsent
from awareness.accounts.models import LoginLink, User
from awareness.core.errors import Forbidden

logger = logging.getLogger(__name__)

_REMOVED = (
    "Whoever runs {url} has removed the authenticator app and the recovery codes from your "
    "account. Sign in, and set up new ones.\n\nIf you did not ask for this, tell them at once.\n"
)


@transaction.atomic
def remove_password(user: User) -> None:
    """It ends their sessions. Any second factor stays."""
    User.objects.filter(id=user.id).update(password=make_password(None))
    _audit(user, "reset_password", None)


@transaction.atomic
def remove_second_factor(user: User, *, staff: User | None = None) -> bool:
    """By staff, or else by the operator. False if they had none."""
    if staff and not staff.is_staff:
        raise Forbidden("Only staff can do that.")
    removed, _ = Authenticator.objects.filter(user=user).delete()
    if removed:
        # Whoever holds one of these was never trusted to get in with it alone.
        LoginLink.objects.filter(user=user).delete()
        _audit(user, "reset_second_factor", staff)
        transaction.on_commit(lambda: _tell(user))
    return bool(removed)


def _audit(user: User, action: str, staff: User | None) -> None:
    logger.warning("%s.%s for the user %s", "staff" if staff else "operator", action, user.id)
    account_log.note(user, action, staff=staff)


def _tell(user: User) -> None:
    subject = f"{settings.ACCOUNT_EMAIL_SUBJECT_PREFIX}Your second factor was removed"
    try:
        send_mail(subject, _REMOVED.format(url=settings.PUBLIC_URL), None, [user.email])
    except UNSENT as error:
        log_unsent(error)
