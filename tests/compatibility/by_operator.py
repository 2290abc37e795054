"""The rows of a fixture that no request makes, or none at once. `manage.py shell` runs this.

It uses only models and the names of jobs, which stay the same from release to release.
"""

import json
from datetime import UTC, datetime

from allauth.account.models import EmailAddress, EmailConfirmation
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import Group, Permission
from django.contrib.sessions.models import Session
from oauth2_provider.models import AccessToken, Grant

from awareness.accounts.models import ApiKey, DeviceGrant, Invitation, LoginLink, User
from awareness.celery import app
from awareness.core.models import FailedJob, IdempotencyRecord
from billing.models import Plan
from squads.models import Task

NEVER = datetime(2100, 1, 1, tzinfo=UTC)


def prepare(owner):
    user = User.objects.get(email=owner["email"])
    user.set_password(owner["password"])
    user.save()
    Plan.objects.filter(name="Pro").update(stripe_price_id="price_pro", price="$20 a month")
    print(Plan.objects.get(name="Pro").id)


def run_jobs(*names):
    app.loader.import_default_modules()
    for name in names:
        app.tasks[name]()


def equip(email):
    """Make a member one of the staff, with a second factor and an account at a provider."""
    User.objects.filter(email=email).update(is_staff=True)
    user, secret = User.objects.get(email=email), generate_totp_secret()
    TOTP.activate(user, secret)
    codes = RecoveryCodes.activate(user).get_unused_codes()
    LogEntry.objects.log_actions(user.id, Plan.objects.filter(name="Pro"), CHANGE, "Priced.")
    account = SocialAccount.objects.create(user=user, provider="sso", uid="1")
    FailedJob.objects.create(
        name="billing.tasks.reconcile", error="OSError", failed_at=datetime.now(UTC)
    )

    # The service leaves these tables of Django's and allauth's empty, but an operator may not.
    group, permission = Group.objects.create(name="Support"), Permission.objects.first()
    group.permissions.add(permission)
    user.groups.add(group)
    user.user_permissions.add(permission)
    provider = SocialApp.objects.create(provider="gitlab", name="GitLab", client_id="made-up")
    SocialToken.objects.create(app=provider, account=account, token="made-up")
    EmailConfirmation.create(EmailAddress.objects.get(user=user))
    print(json.dumps({"totp_secret": secret, "recovery_code": codes[0]}))


def put_off_expiry():
    """So that tests can use them in any year."""
    for rows in (Invitation.across_tenants, LoginLink.objects, DeviceGrant.objects):
        rows.update(expires_at=NEVER)
    for rows in (AccessToken.objects, Grant.objects):
        rows.update(expires=NEVER)
    ApiKey.across_tenants.exclude(client_id="").update(expires_at=NEVER)
    Session.objects.update(expire_date=NEVER)
    IdempotencyRecord.across_tenants.update(created_at=NEVER)
    Task.across_tenants.exclude(lease_expires_at=None).update(lease_expires_at=NEVER)
