"""Revoking a key along with all that it minted."""

import re
from concurrent.futures import ThreadPoolExecutor, wait
from copy import copy
from functools import partial

import pytest
from django.db import transaction

from awareness.accounts import keys
from awareness.accounts.models import ApiKey, User
from awareness.core import sql
from awareness.workflows import staff
from tests.support.api import on_own_connection

KEYS = "/api/v1/apikeys"
BLOCKED = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def minted(agent, name):
    made, holder = agent.ok("POST", KEYS, {"name": name}), copy(agent)
    holder.key, holder.key_id = made["api_key"], made["id"]
    return holder


def working(*holders):
    return [each.send("GET", "").status_code == 200 for each in holders]


@pytest.fixture
def family(agent):
    leaked = minted(agent, "Leaked")
    child = minted(leaked, "<b>Child</b>")
    return leaked, child, minted(child, "Grandchild"), minted(agent, "Sibling")


def test_by_default_only_the_key_itself_is_revoked_and_the_rest_can_follow(agent, family):
    leaked, child, grandchild, _ = family
    assert agent.ok("DELETE", f"{KEYS}/{leaked.key_id}")["also_revoked"] == []
    assert working(*family) == [False, True, True, True]
    assert agent.send("DELETE", f"{KEYS}/{leaked.key_id}").status_code == 404
    later = f"{KEYS}/{leaked.key_id}?cascade=true"
    assert agent.ok("DELETE", later)["also_revoked"] == [child.key_id, grandchild.key_id]
    assert agent.send("DELETE", later).status_code == 404


def test_a_cascade_goes_through_a_revoked_key_and_spares_all_others(agent, family):
    leaked, child, grandchild, _ = family
    agent.ok("DELETE", f"{KEYS}/{child.key_id}")
    (listed,) = agent.ok("GET", f"{KEYS}/{leaked.key_id}/minted")
    assert (listed["id"], listed["minted_by"]) == (grandchild.key_id, child.key_id)
    assert agent.send("DELETE", f"{KEYS}/{leaked.key_id}?cascade=please").status_code == 400
    member = agent.colleague("member")
    assert member.send("DELETE", f"{KEYS}/{leaked.key_id}?cascade=true").status_code == 404
    assert member.send("GET", f"{KEYS}/{leaked.key_id}/minted").status_code == 404
    leaked.ok("DELETE", f"{KEYS}/{leaked.key_id}?cascade=true")
    assert working(agent, *family) == [True, False, False, False, True]
    assert "along with the one that it came from" in agent.browser().get("/audit").text


def test_staff_can_cascade(agent, family):
    user = User.objects.create_user("staff@example.com", is_staff=True)
    staff.revoke_key(user, ApiKey.across_tenants.get(id=family[0].key_id), cascade=True)
    assert working(*family) == [False, False, False, True]


def test_the_dashboard_names_the_keys_and_offers_the_cascade_first(agent, family):
    browser, path = agent.browser(), f"/keys/{family[0].key_id}/revoke"
    assert f'{path}">Revoke…' in browser.get("/keys").text
    page = browser.get(path).text
    assert ("&lt;b&gt;Child" in page, "Grandchild" in page, "Sibling" in page) == (1, 1, 0)
    offered = re.findall(r"<button[^>]*>(Revoke[^<]*)", page)
    assert offered == ["Revoke it and the 2 keys below", "Revoke only this key"]
    assert "with 2 more" in browser.post(path, {"cascade": "true"}, follow=True).text
    assert working(*family) == [False, False, False, True]


def once_blocked(pool, call):
    """Returns when the call waits for the test's open transaction."""
    future = pool.submit(on_own_connection(call))
    while not sql.run(BLOCKED):
        assert wait([future], 0.02).not_done
    return future


@pytest.mark.django_db(transaction=True)
def test_a_cascade_waits_for_a_mint_that_is_under_way_and_takes_that_key_too(agent, family):
    leaked, _, grandchild, _ = family
    # So that the mint has no need to note the key's use, which would lock its row.
    assert working(grandchild) == [True]
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        late = minted(grandchild, "Late")
        once_blocked(pool, partial(keys.revoke_key, agent.caller, leaked.key_id, cascade=True))
    assert working(late) == [False]


@pytest.mark.django_db(transaction=True)
def test_a_mint_that_was_let_in_before_a_cascade_committed_is_refused(agent, family):
    leaked, _, grandchild, _ = family
    assert working(grandchild) == [True]
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        keys.revoke_key(agent.caller, leaked.key_id, cascade=True)
        mint = once_blocked(pool, partial(grandchild.send, "POST", KEYS, {"name": "Late"}))
    assert mint.result().status_code == 401
    assert not ApiKey.across_tenants.filter(name="Late").exists()
