import re

import pytest
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from allauth.mfa.utils import is_mfa_enabled
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from awareness.accounts.models import ApiKey, User, Workspace
from awareness.cli.operator import set_staff
from awareness.core import failed_jobs
from awareness.core.models import FailedJob
from awareness.core.redis import redis_client
from billing.jobs import gather_usage
from billing.models import Plan
from billing.plans import standing_of
from memories.models import Vector
from tests.support.api import send, tool_call
from tests.support.totp import code_for

WORKSPACES = "/admin/accounts/workspace/"


@pytest.fixture
def staff(plans):
    user, secret = (
        User.objects.create_user("staff@example.com", is_staff=True),
        generate_totp_secret(),
    )
    browser = Client()
    browser.force_login(user)
    assert browser.get("/admin/", follow=True).redirect_chain[-1][0] == "/accounts/2fa/"
    TOTP.activate(user, secret)
    assert "reauthenticate" in browser.get("/admin/", follow=True).redirect_chain[-1][0]
    browser.post("/accounts/2fa/reauthenticate/", {"code": code_for(secret)})
    return browser


def act(staff, path, action, row_id):
    assert staff.post(path, {"action": action, "_selected_action": row_id}).status_code == 302


def test_staff_read_what_the_operator_did(staff):
    set_staff("sam@example.com", is_staff=True)
    page = staff.get("/admin/accounts/accountentry/").text
    assert all(x in page for x in ("Made someone staff", "sam@example.com", "s operator"))


def test_only_staff_get_in(agent):
    assert Client().get("/admin/", follow=True).redirect_chain[-1][0].startswith("/accounts/login/")
    for path in ("/admin/", WORKSPACES):
        assert agent.browser().get(path, follow=True).status_code == 403
    assert agent.browser().post("/admin/retry/", {"what": "passages"}).status_code == 302
    assert not LogEntry.objects.exists()


def test_a_suspended_workspace_is_refused_on_every_front_end(
    agent, outsider, staff, settings, tmp_path
):
    agent.record("Kept")
    token, browser, workspace = agent.token().key, agent.browser(), agent.caller.workspace_id
    flow = send("POST", "/api/v1/auth/device/init").json()
    approval = {
        "code": flow["user_code"],
        "memory": f"{agent.caller.member_id}:",
        "decision": "approve",
    }
    act(staff, WORKSPACES, "suspend", workspace)

    refused = [
        *(agent.send("GET", path) for path in ("content", "events/stream", "/api/v1/users/me")),
        agent.send("POST", "/mcp", tool_call("awareness_recall")),
        send("POST", f"/k/{token}/localhost/mcp", tool_call("awareness_recall")),
        *(
            browser.get(path)
            for path in ("/keys", "/usage.csv", f"/memories/{agent.memory_id}/board")
        ),
        browser.post("/cli-auth", approval),
    ]
    settings.LOCAL_PROJECT = str(tmp_path)
    refused.append(send("POST", "/mcp", tool_call("awareness_recall")))
    assert [(x.status_code, "is suspended" in x.text) for x in refused] == [(403, True)] * len(
        refused
    )
    assert outsider.contents() == []
    assert browser.post("/workspace/new", {"name": "Again"}).status_code == 403

    act(staff, WORKSPACES, "restore", workspace)
    assert agent.contents() == ["Kept"]
    assert re.findall(r"staff\.\w+", browser.get("/audit").text) == [
        "staff.restore",
        "staff.suspend",
    ]
    assert "Suspended." in staff.get("/admin/admin/logentry/").text


def test_staff_find_a_key_revoke_it_and_change_a_plan_and_a_limit(agent, staff):
    workspace = agent.caller.workspace_id
    assert agent.key_id in staff.get(f"/admin/accounts/apikey/?q={agent.key}").text
    act(staff, "/admin/accounts/apikey/", "revoke", agent.key_id)
    assert agent.send("GET", "").status_code == 401
    act(staff, WORKSPACES, "revoke_keys", agent.narrowed().caller.workspace_id)
    assert not ApiKey.across_tenants.filter(revoked_at=None).exists()

    page = f"{WORKSPACES}{workspace}/change/"
    for seats in (7, 8):
        hidden = dict(
            re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', staff.get(page).text)
        )
        terms = {"granted_plan": Plan.objects.get(name="Team").id, "seats": seats}
        form = {
            **hidden,
            "account-TOTAL_FORMS": 1,
            **{f"account-0-{x}": y for x, y in terms.items()},
        }
        assert staff.post(page, form).status_code == 302
    standing = standing_of(workspace)
    assert (standing.plan_name, standing.limits["seats"], standing.limits["memories"]) == (
        "Team",
        8,
        200,
    )
    assert agent.browser().get("/audit").text.count("staff.change_plan") == 2
    assert LogEntry.objects.count() == 4


def test_no_page_shows_a_tenants_content_or_costs_more_with_more_workspaces(agent, staff):
    agent.new_memory("zebra").record("zebra", insights={"action_items": ["zebra"]})
    act(staff, "/admin/accounts/apikey/", "revoke", agent.narrowed().key_id)
    set_staff("sam@example.com", is_staff=True)
    pages = ["/admin/"]
    for model in admin.site._registry:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        pages += [
            listing,
            f"{listing}?q=x",
            f"{listing}{model._default_manager.first().pk}/change/",
        ]
    assert {page.split("/")[3] for page in pages[1:]} == {
        "workspace",
        "user",
        "apikey",
        "accountentry",
        "auditentry",
        "logentry",
        "plan",
    }

    def queries():
        with CaptureQueriesContext(connection) as captured:
            replies = [staff.get(page) for page in pages]
        assert [(x.status_code, "zebra" in x.text) for x in replies] == [(200, False)] * len(pages)
        return len(captured)

    assert staff.get("/admin/accounts/user/?password__startswith=m").status_code == 400
    assert (
        staff.get(
            f"/admin/accounts/apikey/?workspace__id__exact={agent.caller.workspace_id}"
        ).status_code
        == 200
    )
    assert staff.get(f"{WORKSPACES}?suspended_at__isempty=0").status_code == 200
    queries()
    few = queries()
    Workspace.objects.bulk_create(Workspace(name=f"Team {n}") for n in range(200))
    assert queries() == few
    assert staff.get(f"{WORKSPACES}{agent.caller.workspace_id}/delete/").status_code == 403


def test_failures_are_shown_and_retried(agent, staff, monkeypatch):
    event = agent.record("Stuck")["id"]
    Vector.across_tenants.update(attempts=5, refusal="The endpoint answered 500.")
    monkeypatch.setattr("billing.metering.gather_shares", lambda: {}["zebra"])
    gather_usage.apply(), gather_usage.apply()
    page = staff.get("/admin/").text
    assert all(each in page for each in ("Failed 2 times", "KeyError", "the model refused 1"))
    assert f"The endpoint answered 500. Event {event}" in page
    assert ("zebra" in page, "Stuck" in page) == (False, False)

    with redis_client() as redis:
        redis.flushall()
    for what in (gather_usage.name, "passages"):
        staff.post("/admin/retry/", {"what": what})
    assert (
        FailedJob.objects.count(),
        failed_jobs.queue_depth(),
        Vector.across_tenants.get().attempts,
    ) == (0, 1, 0)
    assert LogEntry.objects.count() == 2


def test_staff_remove_one_persons_second_factor_after_being_asked_again(agent, staff):
    user = User.objects.get(id=agent.caller.user_id)
    TOTP.activate(user, generate_totp_secret())
    users, action = "/admin/accounts/user/", {"action": "remove_second_factor"}
    everyone = list(User.objects.values_list("id", flat=True))
    staff.post(users, {**action, "_selected_action": everyone, "confirmed": "1"})
    assert (
        "that it is they who ask" in staff.post(users, {**action, "_selected_action": user.id}).text
    )
    assert is_mfa_enabled(user)

    staff.post(users, {**action, "_selected_action": user.id, "confirmed": "1"})
    assert not is_mfa_enabled(user)
    log = agent.browser().get("/audit").text
    assert all(each in log for each in ("Removed a second factor", "staff@example.com (staff)"))
    assert LogEntry.objects.get().change_message == "Second factor removed."
