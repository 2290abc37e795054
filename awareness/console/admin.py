"""What staff see of tenants. No model that holds their content is registered, or linked to."""

from collections.abc import Callable
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from awareness.accounts import account_log, recovery
from awareness.accounts.models import AccountEntry, ApiKey, AuditEntry, Member, User, Workspace
from awareness.core.tenancy import across_tenants
from awareness.workflows import staff, usage
from billing.models import Account, Plan
from billing.plans import LIMITS
from billing.quotas import amount, noun

_FROM_STRIPE = ("paid_plan", "status", "customer_id", "subscription_id", "renews_at", "ends_at")

# allauth's own pages would show second factors' secrets and providers' tokens.
for _model in list(admin.site._registry):
    admin.site.unregister(_model)


class ForStaff:
    """The site's door has let only staff in, and all of them have the same rights."""

    can_add = can_change = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can_add

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can_change

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Listing(ForStaff, admin.ModelAdmin):
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django would otherwise filter on any field, a password's hash included."""
        offered = ("workspace__id__exact", "suspended_at__isempty", "account__paid_plan__")
        return lookup.startswith(offered) and super().lookup_allowed(lookup, value, request)

    def act_on_each(
        self, request: Any, rows: QuerySet[Any], act: Callable[[User, Any], bool], done: str
    ) -> None:
        changed = [row for row in rows if act(request.user, row)]
        for row in changed:
            self.log_change(request, row, f"{done}.")
        self.message_user(request, f"{done}: {len(changed)}.")


class Terms(ForStaff, admin.StackedInline):
    model = Account
    can_add = can_change = True
    verbose_name = "Plan, and limits that override it"
    fields = ("granted_plan", *LIMITS, *_FROM_STRIPE, "owing_since")
    readonly_fields = (*_FROM_STRIPE, "owing_since")


class Members(ForStaff, admin.TabularInline):
    model = Member
    fields = ("workspace", "user", "role", "created_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return super().get_queryset(request).select_related("user", "workspace")


@admin.register(Workspace)
class Workspaces(Listing):
    can_change = True
    list_display = (
        "name",
        "id",
        "account__granted_plan",
        "account__paid_plan",
        "account__status",
        "suspended_at",
    )
    list_select_related = ("account__granted_plan", "account__paid_plan")
    list_filter = (("suspended_at", admin.EmptyFieldListFilter), "account__paid_plan")
    search_fields = ("name", "=id", "=account__customer_id")
    search_help_text = "By name, id or Stripe customer. To go by a member, find the user."
    ordering = ("-id",)
    fields = readonly_fields = (
        "name",
        "id",
        "created_at",
        "suspended_at",
        "plan_and_usage",
        "more",
    )
    inlines = (Terms, Members)
    actions = ("suspend", "restore", "revoke_keys")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workspace]:
        return across_tenants(super().get_queryset(request))

    @admin.display
    def plan_and_usage(self, workspace: Workspace) -> str:
        meters = usage.meters(workspace.id)
        rows = (
            (
                amount(x.name, x.used),
                "any" if x.limit is None else amount(x.name, x.limit),
                noun(x.name, x.limit),
                ", by an override that no plan lifts" if x.name in x.standing.overridden else "",
            )
            for x in meters
        )
        plan = meters[0].standing.plan_name + ("" if settings.BILLING else ", as billing is off")
        return format_html("<b>{}</b>{}", plan, format_html_join("", "<br>{} of {} {}{}", rows))

    @admin.display
    def more(self, workspace: Workspace) -> str:
        lists = {"Keys": "apikey", "Audit log": "auditentry"}
        links = (
            (reverse(f"admin:accounts_{x}_changelist"), workspace.id, name)
            for name, x in lists.items()
        )
        return format_html_join(" · ", '<a href="{}?workspace__id__exact={}">{}</a>', links)

    @admin.action(description="Suspend")
    def suspend(self, request: HttpRequest, rows: QuerySet[Workspace]) -> None:
        self.act_on_each(
            request, rows, lambda *x: staff.set_suspended(*x, suspended=True), "Suspended"
        )

    @admin.action(description="Restore")
    def restore(self, request: HttpRequest, rows: QuerySet[Workspace]) -> None:
        self.act_on_each(
            request, rows, lambda *x: staff.set_suspended(*x, suspended=False), "Restored"
        )

    @admin.action(description="Revoke every key")
    def revoke_keys(self, request: HttpRequest, rows: QuerySet[Workspace]) -> None:
        keys = ApiKey.across_tenants.filter(workspace__in=rows, revoked_at=None)
        self.act_on_each(request, keys, staff.revoke_key, "Revoked")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """None of its own fields can be edited, and saving could undo a suspension."""

    def save_formset(self, request: Any, form: Any, formset: Any, change: bool) -> None:
        formset.save(commit=False)
        for each in formset.forms:
            if formset.model is Account and (changed := set(each.changed_data) - {"workspace"}):
                terms = {name: each.cleaned_data[name] for name in changed}
                staff.change_terms(request.user, form.instance, terms)


@admin.register(User)
class Users(Listing):
    list_display = ("email", "is_staff", "date_joined", "last_login")
    search_fields = ("email", "=id")
    ordering = ("-id",)
    fields = ("id", *list_display, "second_factor")
    inlines = (Members,)
    actions = ("remove_second_factor",)

    @admin.display(boolean=True)
    def second_factor(self, user: User) -> bool:
        return bool(is_mfa_enabled(user))

    @admin.action(description="Remove the second factor")
    def remove_second_factor(self, request: HttpRequest, rows: QuerySet[User]) -> Any:
        """One person at a time, and only after a page that asks whether it is really them."""
        if len(rows) != 1:
            self.message_user(request, "Choose one person. Nothing was changed.", messages.ERROR)
        elif "confirmed" in request.POST:
            self.act_on_each(
                request,
                rows,
                lambda by, user: recovery.remove_second_factor(user, staff=by),
                "Second factor removed",
            )
        else:
            context = {"title": "Remove the second factor", "person": rows[0]}
            context |= self.admin_site.each_context(request)
            return TemplateResponse(request, "admin/remove_second_factor.html", context)
        return None


@admin.register(ApiKey)
class Keys(Listing):
    """Not their names, which are often those of projects."""

    list_display = ("hint", "workspace", "access", "last_used_at", "revoked_at")
    list_select_related = ("workspace",)
    search_fields = ("=id",)
    search_help_text = "By its id, its first eight characters or the whole of it."
    ordering = ("-id",)
    fields = ("id", *list_display, "created_at", "expires_at")
    actions = ("revoke_with_minted", "revoke")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        found, repeats = super().get_search_results(request, queryset, search_term)
        # A leaked key is often all that a report has.
        return found | queryset.filter(hint=f"{search_term.strip()[:8]}…"), repeats

    @admin.action(description="Revoke, with all that it minted")
    def revoke_with_minted(self, request: HttpRequest, rows: QuerySet[ApiKey]) -> None:
        self.act_on_each(request, rows, lambda *x: staff.revoke_key(*x, cascade=True), "Revoked")

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, rows: QuerySet[ApiKey]) -> None:
        self.act_on_each(request, rows, staff.revoke_key, "Revoked")


@admin.register(AuditEntry)
class AuditLog(Listing):
    list_display = ("created_at", "workspace", "action", "user_id", "key_id", "target_id")
    list_select_related = ("workspace",)
    list_display_links = None
    search_fields = ("^action",)
    ordering = ("-id",)


@admin.register(AccountEntry)
class AccountLog(Listing):
    list_display = ("created_at", "what", "whose", "by")
    list_display_links = None
    ordering = ("-id",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[AccountEntry]:
        return account_log.entries()

    def what(self, entry: AccountEntry) -> str:
        return account_log.what(entry)

    def whose(self, entry: Any) -> str:
        return str(entry.whose)

    def by(self, entry: Any) -> str:
        return str(entry.by)


@admin.register(LogEntry)
class StaffLog(Listing):
    list_display = ("action_time", "user", "content_type", "object_repr", "get_change_message")
    list_select_related = ("user", "content_type")
    list_display_links = None
    search_fields = ("user__email", "object_repr", "=object_id")


@admin.register(Plan)
class Plans(Listing):
    can_add = can_change = True
    readonly_fields = ("is_default",)
    actions = ("make_default",)
    list_display = ("name", "is_default", "price", *LIMITS)
    fieldsets = (
        (None, {"fields": ("name", "rank", "is_default", "price", "stripe_price_id")}),
        ("Limits", {"fields": LIMITS, "description": "An empty one is no limit."}),
    )

    @admin.action(description="Make it the default")
    @transaction.atomic
    def make_default(self, request: HttpRequest, rows: QuerySet[Plan]) -> None:
        """In one step: with no default, every workspace would be unlimited."""
        (plan,) = rows[:1]
        Plan.objects.update(is_default=False)
        Plan.objects.filter(id=plan.id).update(is_default=True)
        self.log_change(request, plan, "Made the default.")
