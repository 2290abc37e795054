from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.tenancy import TenantForeignKey, TenantModel


class UserManager(BaseUserManager["User"]):
    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        """For `manage.py createsuperuser`."""
        from awareness.accounts import account_log

        with transaction.atomic():
            user = self.create_user(email, password, is_staff=True, is_superuser=True, **fields)
            account_log.note(user, "grant_staff")
        return user


class User(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField(default=False)
    date_joined = models.DateTimeField(default=timezone.now)
    # They owned one when it was deleted, and so may still open another.
    closed_a_workspace = models.BooleanField(default=False, db_default=False)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"


class Workspace(models.Model):
    """The tenant."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    name = models.CharField(max_length=LABEL_CHARS)
    created_at = models.DateTimeField(default=timezone.now)
    suspended_at = models.DateTimeField(null=True)
    # How long raw conversations are kept. Null is for ever.
    retention_days = models.IntegerField(null=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    MEMBER = "member"
    VIEWER = "viewer"


class Member(TenantModel):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "user"], name="one_role_per_workspace")
        ]


class Invitation(TenantModel):
    """A link that admits one person. It is deleted when used."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    digest = models.CharField(max_length=64)
    role = models.CharField(max_length=16, choices=Role)
    # Where it was mailed to, if anywhere. Whoever has the link can use it.
    email = models.EmailField(default="", db_default="")
    invited_by = TenantForeignKey(Member, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["digest", "workspace"], name="one_invitation_per_digest"
            )
        ]


class LoginLink(models.Model):
    digest = models.CharField(max_length=64, primary_key=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class Access(models.TextChoices):
    FULL = "full", "Read and write"
    READ = "read", "Read only"
    # The only kind that may travel in a URL.
    TOKEN = "token", "URL token"


class ApiKey(TenantModel):
    """A key acts for its member, and never has more rights than their present role."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    member = TenantForeignKey(Member, models.CASCADE, related_name="+")
    name = models.CharField(max_length=LABEL_CHARS)
    digest = models.CharField(max_length=64)
    hint = models.CharField(max_length=16)
    access = models.CharField(max_length=16, choices=Access)
    # The one memory that the key is limited to.
    memory = TenantForeignKey("memories.Memory", models.CASCADE, null=True, related_name="+")
    # The memory that it means when a client names none.
    default_memory = TenantForeignKey(
        "memories.Memory", models.SET_NULL, null=True, related_name="+"
    )
    # The one end user whose rows it is limited to.
    only_user_id = models.CharField(max_length=LABEL_CHARS, default="", db_default="")
    # Whether it also opens its member's personal memory.
    personal = models.BooleanField(default=False, db_default=False)
    # Only for an OAuth grant: its client, and the host or the scheme to which its code was sent.
    client_id = models.CharField(max_length=LABEL_CHARS, default="", db_default="")
    client_destination = models.CharField(max_length=LABEL_CHARS, default="", db_default="")
    # The key that minted it, which is the same member's. Null if a person or a command did.
    minted_by = TenantForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["digest", "workspace"], name="one_key_per_digest"),
            models.CheckConstraint(
                condition=~Q(access=Access.TOKEN) | Q(memory__isnull=False),
                name="token_has_one_memory",
            ),
        ]
        indexes = [
            models.Index(fields=["client_id"], condition=~Q(client_id=""), name="grants_of_client")
        ]

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


# A table that all workspaces share can have no constraint on one that is distributed among servers.
_UNCONSTRAINED: dict[str, Any] = {
    "on_delete": models.DO_NOTHING,
    "db_constraint": False,
    "null": True,
    "related_name": "+",
}


class DeviceGrant(models.Model):
    """One run of the device flow. It belongs to no workspace until it is approved."""

    device_digest = models.CharField(max_length=64, primary_key=True)
    user_code = models.CharField(max_length=8, unique=True)
    # What the client says of itself and its project; none of it is verified.
    client_name = models.CharField(max_length=LABEL_CHARS)
    project_id = models.CharField(max_length=LABEL_CHARS)
    project_name = models.CharField(max_length=LABEL_CHARS)
    # The one memory that will do, if the client insists on one.
    wanted_memory_id = models.UUIDField(null=True)
    # Whether the client asks for a key that opens the approver's personal memory.
    personal = models.BooleanField(default=False, db_default=False)
    expires_at = models.DateTimeField(db_index=True)

    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="+")
    approved_by = TenantForeignKey(Member, **_UNCONSTRAINED)
    memory = TenantForeignKey("memories.Memory", **_UNCONSTRAINED)
    only_this_memory = models.BooleanField(default=False)

    # With the device code, which is not stored, this gives the key again for a short while.
    key_salt = models.CharField(max_length=64)
    key = TenantForeignKey(ApiKey, **_UNCONSTRAINED)


class AuditEntry(TenantModel):
    """Who changed what. It holds ids, never text, and outlives the rows that they name."""

    action = models.CharField(max_length=64)
    user_id = models.UUIDField()
    key_id = models.UUIDField(null=True)
    target_id = models.UUIDField()
    # Where the target is a member, the person, who outlasts their membership.
    target_user_id = models.UUIDField(null=True)
    # Where a number was set, that number.
    number = models.IntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(fields=["workspace", "-id"], name="audit_latest"),
            models.Index(fields=["workspace", "target_id", "action"], name="audit_of_target"),
        ]


class AccountEntry(models.Model):
    """What the operator or staff did to a person's access. The person may be in no workspace."""

    action = models.CharField(max_length=64)
    user_id = models.UUIDField()
    target_user_id = models.UUIDField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "account entries"
