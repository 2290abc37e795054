"""The home page: a workspace's memories, keys and members."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.accounts import keys, members
from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import Access, Role
from awareness.core.limits import LABEL_CHARS
from awareness.dashboard import pages
from awareness.dashboard.pages import current_caller, page, submitted
from awareness.workflows import credentials
from memories.catalog import access_memory, list_memories


class KeyForm(forms.Form):
    name = forms.CharField(max_length=LABEL_CHARS)
    access = forms.ChoiceField(choices=Access)
    memory_id = forms.CharField(required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=3650)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


@page
@login_required
def home(request: HttpRequest) -> HttpResponse:
    member = pages.current_member(request)
    caller = Caller.of(member)
    context = {
        "member": member,
        "memberships": members.memberships(member.user),
        "memories": list_memories(caller),
        "keys": keys.list_keys(caller).select_related("memory"),
        "members": members.list_members(caller),
        "administers": caller.may(Right.ADMINISTER),
        "roles": Role.choices,
        "accesses": Access.choices,
    }
    return render(request, "dashboard/home.html", context)


@page
@require_POST
@login_required
def switch(request: HttpRequest) -> HttpResponse:
    request.session[pages.WORKSPACE] = str(current_caller(request).workspace_id)
    return redirect("home")


@page
@require_POST
@login_required
def connect(request: HttpRequest, memory_id: str) -> HttpResponse:
    caller = current_caller(request)
    memory = access_memory(caller, memory_id)
    issued = credentials.issue_credentials(caller, memory, name=memory.name, only_this_memory=True)
    return pages.show_settings(request, issued)


@page
@require_POST
@login_required
def create_key(request: HttpRequest) -> HttpResponse:
    given = submitted(KeyForm(request.POST))
    days = given.pop("days")
    expires_at = timezone.now() + timedelta(days=days) if days else None
    new = credentials.create_key(current_caller(request), expires_at=expires_at, **given)
    return _show_once(request, "Your new key", new.secret)


@page
@require_POST
@login_required
def revoke_key(request: HttpRequest, key_id: str) -> HttpResponse:
    keys.revoke_key(current_caller(request), key_id)
    messages.success(request, "The key is revoked.")
    return redirect("home")


@page
@require_POST
@login_required
def invite(request: HttpRequest) -> HttpResponse:
    link = members.invite(current_caller(request), submitted(RoleForm(request.POST))["role"])
    return _show_once(request, "An invitation for one person, good for seven days", link)


@page
@require_POST
@login_required
def change_member(request: HttpRequest, member_id: str) -> HttpResponse:
    caller = current_caller(request)
    if "remove" in request.POST:
        members.remove_member(caller, member_id)
        messages.success(request, "The member and their keys are removed.")
    else:
        members.change_role(caller, member_id, submitted(RoleForm(request.POST))["role"])
        messages.success(request, "The role is changed.")
    return redirect("home")


def _show_once(request: HttpRequest, heading: str, secret: str) -> HttpResponse:
    return render(request, "dashboard/secret.html", {"heading": heading, "secret": secret})
