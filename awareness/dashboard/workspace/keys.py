"""A workspace's keys."""

from datetime import timedelta

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.utils import timezone

from awareness.accounts import keys
from awareness.accounts.callers import Right
from awareness.accounts.models import Access, ApiKey
from awareness.accounts.oauth.grants import list_grants
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import identifier
from awareness.dashboard.pages import workspace_page
from awareness.dashboard.visits import Visit, submitted
from awareness.dashboard.workspace.choosing import MOST_IN_A_LIST, memories_named
from awareness.workflows import credentials


class KeyForm(forms.Form):
    name = forms.CharField(max_length=LABEL_CHARS)
    access = forms.ChoiceField(choices=Access)
    memory_id = forms.CharField(required=False)
    user_id = forms.CharField(required=False, max_length=LABEL_CHARS)
    days = forms.IntegerField(required=False, min_value=1, max_value=3650)

    def clean_user_id(self) -> str:
        """In the form in which writes store it."""
        return identifier(self.cleaned_data["user_id"])


@workspace_page
def key_list(visit: Visit) -> HttpResponse:
    caller, new = visit.caller, None
    if visit.posted:
        given = submitted(KeyForm(visit.form))
        days = given.pop("days")
        expires_at = timezone.now() + timedelta(days=days) if days else None
        new = credentials.create_key(caller, expires_at=expires_at, **given)
    has_minted = Exists(ApiKey.objects.of(caller.workspace_id).filter(minted_by=OuterRef("id")))
    listed = keys.list_keys(caller).select_related("memory", "member__user", "minted_by")
    if words := visit.query.get("q", "").strip():
        named = Q(name__icontains=words) | Q(member__user__email__icontains=words)
        listed = listed.filter(named | Q(hint__startswith=words[:8]))
    memories = list(memories_named(caller).values_list("id", "name")[: MOST_IN_A_LIST + 1])
    are_many = len(memories) > MOST_IN_A_LIST
    return visit.render(
        "keys",
        new=new,
        keys=visit.paged(listed.filter(client_id="").annotate(has_minted=has_minted)),
        grants=visit.paged(listed & list_grants(caller), "apps"),
        choices=[("", "All memories"), *([] if are_many else memories)],
        are_many=are_many,
        accesses=list(Access) if caller.may(Right.WRITE) else [Access.READ],
    )


@workspace_page
def revoke_key(visit: Visit, key_id: str) -> HttpResponse:
    if not visit.posted:
        key = keys.find_key(visit.caller, key_id)
        minted = keys.minted_by(key).select_related("memory", "member__user", "minted_by")
        return visit.render("revoke_key", key=key, minted=visit.paged(minted), count=minted.count())
    others = len(keys.revoke_key(visit.caller, key_id, cascade=bool(visit.form.get("cascade"))))
    if not others:
        return visit.done("The key is revoked.", "keys")
    return visit.done(f"The key is revoked, with {others:,} more that came from it.", "keys")
