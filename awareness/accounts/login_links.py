"""Links that sign one person in, once. They let an operator in without a password."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from awareness.accounts import account_log
from awareness.accounts.models import LoginLink, User
from awareness.core.errors import NotFound
from awareness.core.ids import digest, new_secret

LIFE = timedelta(minutes=10)


@transaction.atomic
def issue_login_link(user_id: UUID) -> str:
    """Whoever holds it can act as that person, so it is audited."""
    secret = new_secret()
    account_log.note(User.objects.get(id=user_id), "login_link")
    LoginLink.objects.create(
        digest=digest(secret), user_id=user_id, expires_at=timezone.now() + LIFE
    )
    return f"{settings.PUBLIC_URL}/login/{secret}"


@transaction.atomic
def redeem_login_link(secret: str) -> User:
    links = LoginLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    link = links.select_for_update().first()
    if link is None:
        raise NotFound("This link was used or has expired. `awareness login-link` makes a new one.")
    link.delete()
    return link.user
