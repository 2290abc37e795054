from allauth.mfa.models import Authenticator
from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone

from awareness.accounts import authenticators
from awareness.accounts.models import DeviceGrant, Invitation, LoginLink
from awareness.accounts.oauth import grants
from awareness.core.idempotency import purge_old_records


@shared_task(name="awareness.accounts.tasks.purge_expired")
def purge_expired() -> None:
    """Expired rows are already refused where they are read; this only removes them."""
    now = timezone.now()
    DeviceGrant.objects.filter(expires_at__lt=now).delete()
    Invitation.across_tenants.filter(expires_at__lt=now).delete()
    LoginLink.objects.filter(expires_at__lt=now).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    grants.sweep()
    purge_old_records()


@shared_task(name="awareness.accounts.jobs.encrypt_authenticators")
def encrypt_authenticators() -> None:
    """Those that the migration had no key for, or that an older process has stored since."""
    authenticators.encrypt_plain(Authenticator)
