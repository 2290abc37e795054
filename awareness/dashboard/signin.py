"""Ways in, beside allauth's own pages: sign-in links and invitations."""

from allauth.account.utils import perform_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from awareness.accounts import members
from awareness.accounts.login_links import redeem_login_link
from awareness.accounts.models import Invitation
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.dashboard.addresses import address
from awareness.dashboard.pages import page, personal_page, signed_in
from awareness.dashboard.replies import Done, show
from awareness.workflows import usage

INVITATION = "invitation"


@page
@require_GET
def login_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    response: HttpResponse = perform_login(request, redeem_login_link(secret))
    return response


@page
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = members.find_invitation(secret)
    if request.user.is_authenticated:
        return _offer(request, found, by_link=True)
    request.session[INVITATION] = str(found.id)
    return show(request, "invitation", {"invitation": found})


@personal_page
def invitation_after_signing_in(request: HttpRequest) -> HttpResponse:
    """By whichever way they signed in, the dashboard leads here first."""
    found = remembered_invitation(request)
    if request.method == "POST" and not (found and request.POST.get(INVITATION) == str(found.id)):
        raise NotFound("That invitation is no longer open here. Follow its link again.")
    return _offer(request, found, by_link=False) if found else redirect("home")


def remembered_invitation(request: HttpRequest) -> Invitation | None:
    """The one that they opened before they were signed in, if it is still open."""
    if invitation_id := request.session.get(INVITATION):
        return members.open_invitations().filter(id=parse_id(invitation_id)).first()
    return None


def _offer(request: HttpRequest, found: Invitation, *, by_link: bool) -> HttpResponse:
    user = signed_in(request)
    joined = members.memberships(user).filter(workspace=found.workspace_id).first()
    if request.method != "POST":
        if joined or by_link:
            request.session.pop(INVITATION, None)
        return show(
            request, "invitation", {"invitation": found, "joined": joined, "by_link": by_link}
        )
    # Even if joining is refused, or the dashboard would lead back here for ever.
    request.session.pop(INVITATION, None)
    if "later" in request.POST:
        return redirect("home")
    member = usage.join(user, found.id)
    return Done(address(member, "home"), f"You are in {member.workspace.name}.")
