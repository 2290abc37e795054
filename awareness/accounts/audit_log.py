"""Read the audit log. It stores only ids, so names are looked up when it is read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.apps import apps
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import ApiKey, AuditEntry, Invitation, Member, Role, User

# In place of a user: whoever ran a command on the server's machine.
OPERATOR = UUID(int=0)
# Likewise: the server, by itself.
SERVER = UUID(int=1)

# Each action in words, and the kind of thing that its target is.
ACTIONS = {
    "workspace.create": ("Created the workspace", ""),
    "workspace.rename": ("Renamed the workspace", ""),
    "workspace.retention": ("Chose how long conversations are kept", ""),
    "billing.checkout": ("Began to buy a plan", ""),
    "memory.create": ("Created a memory", "memory"),
    "memory.update": ("Changed a memory's settings", "memory"),
    "memory.export": ("Exported a memory", "memory"),
    "memory.delete": ("Deleted a memory", "memory"),
    "events.delete": ("Deleted from a memory", "memory"),
    "device.approve": ("Approved a device", "memory"),
    "key.create": ("Created a key", "key"),
    "key.revoke": ("Revoked a key", "key"),
    "key.revoke_minted": ("Revoked a key, along with the one that it came from", "key"),
    "webhook.create": ("Added a webhook", "webhook"),
    "webhook.update": ("Changed a webhook", "webhook"),
    "webhook.switch_on": ("Switched a webhook on", "webhook"),
    "webhook.switch_off": ("Switched a webhook off", "webhook"),
    "webhook.replace_secret": ("Gave a webhook a new secret", "webhook"),
    "webhook.test": ("Tested a webhook", "webhook"),
    "webhook.resend": ("Resent a webhook's delivery", "webhook"),
    "webhook.delete": ("Deleted a webhook", "webhook"),
    "grant.create": ("Connected an app", "key"),
    "grant.revoke": ("Disconnected an app", "key"),
    "grant.reuse": ("Used a code or a refresh token twice, which disconnected the app", "key"),
    "invitation.create": ("Created an invitation", "invitation"),
    "invitation.withdraw": ("Withdrew an invitation", "invitation"),
    "member.join": ("Joined the workspace", ""),
    "member.remove": ("Removed a member", "member"),
    **{f"member.make_{role}": (f"Changed a role to {role}", "member") for role in Role.values},
    "staff.suspend": ("Suspended the workspace", ""),
    "staff.restore": ("Restored the workspace", ""),
    "staff.change_plan": ("Changed the plan or its limits", ""),
    "staff.revoke_key": ("Revoked a key", "key"),
    "staff.reset_second_factor": ("Removed a second factor", "member"),
    "operator.reset_second_factor": ("Removed a second factor", "member"),
    "operator.reset_password": ("Removed a password", "member"),
    "operator.set_password": ("Set a password", "member"),
    "operator.login_link": ("Made a sign-in link", "member"),
    "operator.create_workspace": ("Created a workspace for someone", "member"),
    "operator.grant_staff": ("Made someone staff of this server", "member"),
    "operator.remove_staff": ("Removed someone from this server's staff", "member"),
}
THE_OPERATOR = "The server's operator"
DELETED_ACCOUNT = "A deleted account"
_GONE = "Someone who has left"
_MAKES_A_KEY = ("key.create", "grant.create")


@dataclass(frozen=True)
class Line:
    """An entry, in words."""

    entry: AuditEntry
    who: str
    # The name of the key that they used, if any.
    key: str
    what: str
    target: str


def entries(caller: Caller) -> QuerySet[AuditEntry]:
    """The latest first."""
    caller.require(Right.ADMINISTER)
    return AuditEntry.objects.of(caller.workspace_id).order_by("-id")


def in_words(workspace_id: UUID, chosen: Sequence[AuditEntry]) -> list[Line]:
    targets = [each.target_id for each in chosen]
    keys = {each.key_id for each in chosen if each.key_id}
    actors = actor_names(workspace_id, {*keys, *targets})
    people = _addresses({x for each in chosen for x in (each.user_id, each.target_user_id) if x})
    # By name, because memories are built on accounts.
    memories = apps.get_model("memories.Memory").objects.of(workspace_id).filter(id__in=targets)
    names = dict(memories.values_list("id", "name"))
    for each in Invitation.objects.of(workspace_id).filter(id__in=targets):
        names[each.id] = f"As {each.role}" + (f", for {each.email}" if each.email else "")
    webhooks = apps.get_model("memories.Webhook").objects.of(workspace_id).filter(id__in=targets)
    names |= {x.id: f"{x.host}, for {x.memory.name}" for x in webhooks.select_related("memory")}
    gone = {
        "memory": "A deleted memory",
        "webhook": "A deleted webhook",
        "invitation": "No longer open",
        "": "",
    }

    def line(entry: AuditEntry) -> Line:
        what, kind = ACTIONS.get(entry.action, (entry.action, ""))
        if entry.target_user_id:
            target = people[entry.target_user_id]
        elif kind in gone:
            target = names.get(entry.target_id, gone[kind])
        else:
            target = actors[entry.target_id]
        if entry.action == "member.remove" and entry.target_user_id == entry.user_id:
            what, target = "Left the workspace", ""
        if entry.action == "workspace.retention":
            target = (
                f"{entry.number:,} day{pluralize(entry.number)}" if entry.number else "For ever"
            )
        who = people[entry.user_id] + (" (staff)" if entry.action.startswith("staff.") else "")
        return Line(entry, who, actors[entry.key_id] if entry.key_id else "", what, target)

    return [line(each) for each in chosen]


def last_to_change(workspace_id: UUID, target_id: UUID, *actions: str) -> str:
    """The address of whoever last did one of these to the target, or nothing."""
    done = AuditEntry.objects.of(workspace_id).filter(target_id=target_id, action__in=actions)
    entry = done.order_by("-id").first()
    return _addresses([entry.user_id])[entry.user_id] if entry else ""


def actor_names(workspace_id: UUID, actor_ids: Collection[UUID]) -> dict[UUID, str]:
    """A key's name or a member's address. Of one that has gone, what the log still knows."""
    keys = ApiKey.objects.of(workspace_id).filter(id__in=actor_ids).values_list("id", "name")
    people = Member.objects.of(workspace_id).filter(id__in=actor_ids)
    names = dict(keys) | dict(people.values_list("id", "user__email"))
    gone = set(actor_ids) - names.keys()
    return dict.fromkeys(gone, _GONE) | (_former(workspace_id, gone) if gone else {}) | names


def _former(workspace_id: UUID, actor_ids: Collection[UUID]) -> dict[UUID, str]:
    """A key goes only with its member or with its memory, and its name goes with it."""
    traces = AuditEntry.objects.of(workspace_id).filter(
        target_id__in=actor_ids, action__in=[*_MAKES_A_KEY, "member.join", "member.remove"]
    )
    found = {x: x.target_user_id if x.action == "member.remove" else x.user_id for x in traces}
    users = {each for each in found.values() if each}
    addresses = _addresses(users)
    staying = Member.objects.of(workspace_id).filter(user__in=users)
    since = dict(staying.values_list("user", "created_at"))
    names = {}
    for entry, user_id in found.items():
        if user_id is None:
            continue
        if entry.action not in _MAKES_A_KEY:
            names[entry.target_id] = f"{addresses[user_id]}, who left"
        elif user_id in since and since[user_id] <= entry.created_at:
            names[entry.target_id] = f"A deleted memory's key, of {addresses[user_id]}"
        else:
            names[entry.target_id] = f"A key of {addresses[user_id]}, who left"
    return names


def _addresses(user_ids: Collection[UUID]) -> dict[UUID, str]:
    known = dict(User.objects.filter(id__in=user_ids).values_list("id", "email"))
    unknown = dict.fromkeys(user_ids, DELETED_ACCOUNT)
    return unknown | known | {OPERATOR: THE_OPERATOR, SERVER: "The server"}
