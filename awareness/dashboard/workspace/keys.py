"""A workspace's keys."""

from datetime import timedelta

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.accounts import keys
from awareness.accounts.callers import Right
from awareness.accounts.models import Access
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
    listed = keys.list_keys(caller).select_related("memory", "member__user")
    if words := visit.query.get("q", "").strip():
        named = Q(name__icontains=words) | Q(member__user__email__icontains=words)
        listed = listed.filter(named | Q(hint__startswith=words[:8]))
    memories = list(memories_named(caller).values_list("id", "name")[: MOST_IN_A_LIST + 1])
    are_many = len(memories) > MOST_IN_A_LIST
    return visit.render(
        "keys",
        new=new,
        keys=visit.paged(listed.filter(client_id="")),
        grants=visit.paged(listed & list_grants(caller), "apps"),
        choices=[("", "All memories"), *([] if are_many else memories)],
        are_many=are_many,
        accesses=list(Access) if caller.may(Right.WRITE) else [Access.READ],
    )


@require_POST
@workspace_page
def revoke_key(visit: Visit, key_id: str) -> HttpResponse:
    keys.revoke_key(visit.caller, key_id)
    return visit.done("The key is revoked.", "keys")
