from datetime import timedelta

import pytest
from django.utils import timezone

from awareness.accounts import members
from awareness.accounts.models import ApiKey, AuditEntry, User
from tests.support.api import send, tool_call, whole_database

KEYS = "/api/v1/apikeys"


def in_days(days):
    return timezone.now() + timedelta(days=days)


def test_a_key_is_shown_once_and_stored_hashed(agent):
    made = agent.ok("POST", KEYS, {"name": "CI"})
    assert made["api_key"].startswith("aw_")
    assert agent.ok("GET", "", Authorization=f"Bearer {made['api_key']}")["id"] == agent.memory_id
    listing = agent.send("GET", KEYS)
    assert listing.json()[0]["last_used_at"]
    assert made["api_key"][8:] not in listing.text + whole_database()


def test_a_revoked_key_fails_on_its_next_call(agent):
    other = agent.narrowed()
    other.ok("GET", "")
    agent.ok("DELETE", f"{KEYS}/{other.key_id}")
    assert other.send("GET", "").status_code == 401
    assert AuditEntry.across_tenants.filter(action="key.revoke", target_id=other.key_id).exists()


def test_a_key_ends_with_its_time(agent):
    brief = agent.narrowed(expires_at=in_days(1))
    brief.ok("GET", "")
    ApiKey.across_tenants.filter(id=brief.key_id).update(expires_at=timezone.now())
    assert "expired" in brief.send("GET", "").json()["detail"]


def test_a_key_follows_its_owners_role_and_membership(agent):
    colleague = agent.colleague("member")
    colleague.record("first")
    members.change_role(agent.caller, colleague.caller.member_id, "viewer")
    assert colleague.send("POST", "content", {"content": "second"}).status_code == 403
    assert colleague.contents() == ["first"]
    members.remove_member(agent.caller, colleague.caller.member_id)
    assert colleague.send("GET", "content").status_code == 401


def test_a_deactivated_user_has_no_keys(agent):
    User.objects.update(is_active=False)
    assert agent.send("GET", "").status_code == 401


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer aw_unknown", "Basic abc", "Bearer é"])
def test_no_valid_key_is_401(agent, header):
    response = agent.send("GET", "", Authorization=header)
    assert (response.status_code, response.json()["error"]["code"]) == (401, "UNAUTHENTICATED")


def test_a_key_in_the_query_string_is_not_accepted(agent):
    assert send("GET", f"{agent.path}?api_key={agent.key}").status_code == 401


@pytest.mark.parametrize(
    ("kind", "allowed"),
    [
        ("full", {"read", "write", "delete", "rename", "create", "mint"}),
        ("read", {"read"}),
        ("token", {"read", "write"}),
    ],
)
def test_what_each_kind_of_key_can_do(agent, kind, allowed):
    event = agent.record("a note")["id"]
    holder = agent.token() if kind == "token" else agent.narrowed(access=kind)
    calls = {
        "read": ("POST", "retrieve", {"query": "note"}),
        "write": ("POST", "content", {"content": "more"}),
        "delete": ("DELETE", f"content/{event}"),
        "rename": ("PATCH", "", {"name": "New"}),
        "create": ("POST", "/api/v1/memories", {"name": "New"}),
        "mint": ("POST", KEYS, {}),
    }
    statuses = {name: holder.send(*call).status_code for name, call in calls.items()}
    assert {name for name, status in statuses.items() if status < 300} == allowed
    assert {statuses[name] for name in calls.keys() - allowed} <= {403}


def test_a_key_for_one_memory_sees_no_other(agent):
    other = agent.new_memory()
    narrow = agent.narrowed(only_memory_id=agent.memory_id)
    assert [memory["id"] for memory in narrow.ok("GET", "/api/v1/memories")] == [agent.memory_id]
    assert narrow.send("GET", other.path).status_code == 404
    assert narrow.send("POST", "/api/v1/memories", {"name": "New"}).status_code == 403
    assert narrow.send("DELETE", f"{KEYS}/{agent.key_id}").status_code == 404


def test_a_key_never_mints_a_wider_one(agent):
    other = agent.new_memory()
    narrow = agent.narrowed(only_memory_id=agent.memory_id, expires_at=in_days(1))
    child = narrow.ok("POST", KEYS, {})
    assert child["memory_id"] == agent.memory_id
    assert child["expires_at"][:10] == f"{in_days(1):%Y-%m-%d}"
    assert narrow.send("POST", KEYS, {"memory_id": other.memory_id}).status_code == 404
    assert narrow.send("POST", KEYS, {"expires_at": in_days(2).isoformat()}).status_code == 403


def test_a_misspelt_limit_is_refused_not_ignored(agent):
    response = agent.send("POST", KEYS, {"read_only": True})
    assert response.status_code == 400
    assert response.json()["detail"].startswith("read_only:")


def test_a_viewers_key_stays_read_only_after_a_promotion(agent):
    viewer = agent.colleague("viewer")
    members.change_role(agent.caller, viewer.caller.member_id, "admin")
    assert viewer.send("POST", "content", {"content": "x"}).status_code == 403


def test_members_manage_their_own_keys_and_admins_the_members(agent):
    member, admin = agent.colleague("member"), agent.colleague("admin")
    assert [key["id"] for key in member.ok("GET", KEYS)] == [member.key_id]
    assert {key["id"] for key in admin.ok("GET", KEYS)} == {member.key_id, admin.key_id}
    assert member.send("DELETE", f"{KEYS}/{admin.key_id}").status_code == 404


def test_a_deleted_memory_takes_its_keys_along(agent):
    narrow = agent.narrowed(only_memory_id=agent.memory_id)
    agent.ok("DELETE", "")
    assert narrow.send("GET", "/api/v1/memories").status_code == 401


def test_only_a_token_goes_in_the_url(agent):
    call = tool_call("awareness_lookup")
    assert send("POST", f"/k/{agent.token().key}/localhost/mcp", call).status_code == 200
    assert send("POST", f"/k/{agent.key}/localhost/mcp", call).status_code == 401
    assert send("GET", f"/k/{agent.token().key}/localhost/healthz").status_code == 200
    assert send("GET", "/k/awt_unknown/localhost/healthz").status_code == 401


def test_each_key_has_its_own_rate_limit(agent, settings):
    settings.RATE_LIMIT = 3
    assert [agent.send("GET", "").status_code for _ in range(4)] == [200, 200, 200, 429]
    for refused in (agent.send("GET", ""), agent.send("POST", "/mcp", {"method": "ping"})):
        assert refused.json()["error"]["code"] == "RATE_LIMITED"
        assert 1 <= int(refused["Retry-After"]) <= 60
    agent.narrowed().ok("GET", "")
    settings.RATE_LIMIT = 0
    agent.ok("GET", "")
