from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, link
from tests.support.server import Account


def test_a_leaked_key_is_revoked_with_what_it_minted(server, signed_in):
    owner, page = signed_in
    holder = owner
    for name in ("Leaked", "Its child", "Its grandchild"):
        key = holder.call("POST", "/apikeys", {"name": name})["api_key"]
        holder = Account(server.url, key, owner.memory_id)
    page.goto(f"{server.url}/keys")
    leaked = page.get_by_role("listitem").filter(has=page.get_by_text("Leaked", exact=True))
    link(leaked, "Revoke…").click()
    expect(page.get_by_text("Its grandchild")).to_be_visible()
    assert_accessible(page)
    button(page, "Revoke it and the 2 keys below").click()
    expect(page.get_by_text("with 2 more that came from it")).to_be_visible()
    assert holder.http.get("/memories").status_code == 401


def test_an_owner_sees_what_will_go_before_setting_a_limit(server, signed_in):
    owner, page = signed_in
    long_ago = timezone.now() - timedelta(days=40)
    owner.record("Zebras", actor="user", session_id="s", timestamp=long_ago.isoformat())
    page.goto(f"{server.url}/workspace")
    link(page, "Choose how long they are kept").click()
    page.get_by_label("Days to keep them").fill("30")
    button(page, "Show what would go").click()
    expect(page.get_by_text("1 turn", exact=True)).to_be_visible()
    assert_accessible(page)
    button(page, "Delete conversations after 30 days").click()
    expect(page.get_by_text("Raw conversations are deleted after 30 days.")).to_be_visible()
