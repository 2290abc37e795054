"""The admin console's door, and its page on background work."""

from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.mfa.utils import is_mfa_enabled
from django.contrib import admin, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from awareness.console import operations


class Console(admin.AdminSite):
    site_header = site_title = "Awareness console"
    index_title = "Operations"
    index_template = "admin/operations.html"

    def has_permission(self, request: HttpRequest) -> bool:
        """Staff who have shown a second factor in this very session."""
        if not (request.user.is_active and request.user.is_staff and is_mfa_enabled(request.user)):
            return False
        return any(
            each["method"] == "mfa" for each in get_authentication_records(request, request.user)
        )

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Django's own form would go round allauth's rate limits and second factor."""
        console = reverse("admin:index")
        if not request.user.is_authenticated:
            return redirect_to_login(console)
        if not request.user.is_staff:
            raise PermissionDenied
        if self.has_permission(request):
            return redirect(console)
        if is_mfa_enabled(request.user):
            return redirect_to_login(console, "mfa_reauthenticate")
        messages.info(request, "The console needs a second factor. Set one up, then go back to it.")
        return redirect("mfa_index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().index(request, operations.health())

    def get_urls(self) -> list[Any]:
        return [
            path("retry/", self.admin_view(operations.retry), name="retry"),
            *super().get_urls(),
        ]
