"""An owner and an admin, each in a browser of their own, in a workspace's pages."""

import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    PASSWORD,
    another_page,
    assert_accessible,
    button,
    link,
    set_up_second_factor,
)
from tests.support.server import Server

ADMIN = "admin@workspace.example.com"


def invitation_from(page, server, role):
    page.goto(f"{server.url}/members")
    page.get_by_label("Role", exact=True).select_option(role)
    button(page, "Create an invitation").click()
    return page.locator("pre").inner_text()


def choose_password(page, action):
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    button(page, action).click()


def sign_up(page, invitation, email):
    page.goto(invitation)
    link(page, "Create an account").click()
    page.get_by_label("Email").fill(email)
    choose_password(page, "Sign Up")
    expect(page.get_by_label("Workspace: Acme")).to_be_visible()


def sign_in(page, email):
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign In").click()


def toast(page):
    return page.locator("#toasts")


@pytest.fixture(scope="module")
def owner(signed_in):
    return signed_in[1]


@pytest.fixture(scope="module")
def admin(server, owner):
    with another_page(owner, timezone_id="Asia/Tokyo") as page:
        sign_up(page, invitation_from(owner, server, "admin"), ADMIN)
        yield page


def test_two_people_edit_a_memorys_settings_and_neither_loses(visit, admin, memory):
    mine = visit("settings")
    admin.goto(mine.url)
    mine.get_by_label("Description").fill("Mine")
    admin.get_by_label("Name", exact=True).fill("Renamed")
    admin.get_by_label("Description").fill("Theirs")
    button(admin, "Save").click()
    expect(toast(admin)).to_contain_text("Saved.")

    button(mine, "Save").click()
    expect(mine.locator(".problem")).to_contain_text(re.compile(f"{ADMIN} changed.*Theirs", re.S))
    expect(mine.get_by_label("Description")).to_have_value("Mine")
    assert_accessible(mine)
    button(mine, "Save").click()
    expect(toast(mine)).to_contain_text("Saved.")
    saved = memory.call("GET", f"/memories/{memory.memory_id}")
    assert (saved["name"], saved["description"]) == ("Renamed", "Mine")


def test_a_role_that_another_has_changed_is_not_overwritten_unseen(server, owner, admin):
    with another_page(owner) as guest:
        sign_up(guest, invitation_from(owner, server, "viewer"), "role@example.com")
    for page, role in ((admin, "member"), (owner, "admin")):
        page.goto(f"{server.url}/members")
        page.get_by_label("Role of role@").select_option(role)
    theirs, mine = (x.locator("li", has_text="role@example.com") for x in (admin, owner))
    button(theirs, "Change role").click()
    expect(toast(admin)).to_contain_text("is now member")
    button(mine, "Change role").click()
    expect(mine.locator(".problem")).to_contain_text(f"{ADMIN} changed this")
    button(mine, "Change role").click()
    expect(toast(owner)).to_contain_text("is now admin")
    button(theirs, "Remove").click()
    expect(admin.get_by_role("alert")).to_contain_text("changed the role of role@example.com")
    button(theirs, "Remove").click()
    expect(theirs).to_have_count(0)


def test_an_admin_who_was_demoted_meanwhile_is_told_why_nothing_happens(server, owner):
    with another_page(owner) as former:
        sign_up(former, invitation_from(owner, server, "admin"), "former@example.com")
        former.goto(f"{server.url}/members")
        owner.reload()
        owner.get_by_label("Role of former@").select_option("viewer")
        button(owner.locator("li", has_text="former@example.com"), "Change role").click()
        expect(toast(owner)).to_contain_text("is now viewer")
        button(former, "Create an invitation").click()
        expect(former.get_by_role("alert")).to_contain_text("The viewer role cannot")


def test_a_refused_key_says_why_beside_the_field_and_keeps_the_form(server, owner, signed_in):
    gone = signed_in[0].new_memory("Short-lived")
    owner.goto(f"{server.url}/keys")
    owner.get_by_label("Key name").fill("Laptop")
    owner.get_by_label("Access").select_option("token")
    button(owner, "Create a key").click()
    expect(owner.locator(".problem")).to_contain_text("needs the one memory")
    owner.locator("[name=memory_id]").select_option(label="Short-lived")
    gone.call("DELETE", f"/memories/{gone.memory_id}")
    button(owner, "Create a key").click()
    expect(owner.locator(".problem")).to_contain_text("may have been deleted")
    owner.locator("[name=memory_id]").select_option(label="Default")
    button(owner, "Create a key").dblclick()
    expect(owner.locator("pre")).to_contain_text("awt_")
    owner.reload()
    expect(owner.locator("li", has_text="Laptop")).to_have_count(1)


def test_two_tabs_keep_to_their_own_workspaces(server, owner, signed_in):
    signed_in[0].record("Counted in the first workspace")
    owner.goto(f"{server.url}/usage")
    tab = owner.context.new_page()
    tab.goto(f"{server.url}/workspace/new")
    tab.get_by_label("Name", exact=True).fill("Second")
    button(tab, "Create the workspace").dblclick()
    expect(tab.get_by_label("Workspace: Second")).to_be_visible()
    expect(tab.locator(".menu a", has_text="Second")).to_have_count(1)
    tab.close()
    with owner.expect_download() as download:
        link(owner, "Download CSV").click()
    assert "First key" in Path(download.value.path()).read_text()
    link(owner, "Members").click()
    expect(owner.get_by_label("Workspace: Acme")).to_be_visible()


def test_a_preference_is_added_and_edited_and_outlasts_the_end_of_a_sign_in(server, owner, admin):
    admin.goto(f"{server.url}/personal")
    admin.get_by_label("New preference").fill("Keep answers short.")
    button(admin, "Add").click()
    admin.get_by_text("Edit", exact=True).click()
    admin.get_by_label("New preference").fill("Half a thought")
    admin.get_by_label("Preference", exact=True).fill("Keep answers very short.")
    admin.context.clear_cookies(name="awareness_session")
    button(admin, "Save").click()
    admin.locator("#trouble a").click()
    sign_in(admin, ADMIN)
    button(admin, "Save").click()
    expect(admin.locator(".plain")).to_have_text("Keep answers very short.")
    expect(admin.get_by_label("New preference")).to_have_value("Half a thought")
    owner.goto(admin.url)
    expect(owner.locator(".empty")).to_contain_text("No preferences yet")


def test_an_invitation_outlasts_the_link_to_sign_in(server, owner):
    with another_page(owner) as guest:
        guest.goto(
            server.json("workspace", "create", "Own", "--owner", "g@example.com")["login_url"]
        )
        guest.goto(f"{server.url}/accounts/password/set/")
        choose_password(guest, "Set Password")
        guest.context.clear_cookies()
        guest.goto(invitation_from(owner, server, "member"))
        link(guest, "Create an account").click()
        link(guest, "sign in").click()
        sign_in(guest, "g@example.com")
        button(guest, "Join as g@example.com").click()
        expect(guest.get_by_label("Workspace: Acme")).to_be_visible()


def test_the_operator_lets_in_someone_who_lost_their_authenticator(server, owner):
    with another_page(owner) as page:
        sign_up(page, invitation_from(owner, server, "viewer"), "lost@example.com")
        set_up_second_factor(server, page)
        page.context.clear_cookies()
        page.goto(server.url)
        sign_in(page, "lost@example.com")
        expect(page.locator("main")).to_contain_text("login-link --reset-2fa")
        assert_accessible(page)
        page.goto(server.run("login-link", "--reset-2fa", "lost@example.com").stdout.strip())
        expect(page.get_by_label("Workspace: Acme")).to_be_visible()
    owner.goto(f"{server.url}/audit")
    newest = [re.compile(f"{deed}.*lost@", re.S) for deed in ("sign-in link", "second factor")]
    expect(owner.locator("tr").nth(1)).to_contain_text(newest[0])
    expect(owner.locator("tr").nth(2)).to_contain_text(newest[1])


def test_connect_with_a_memory_is_given_that_one_and_leaves_nothing_else(
    server, owner, memory, tmp_path
):
    before, laptop = memory.call("GET", "/memories"), Server(tmp_path / "shop", HOME=tmp_path)
    command = [laptop.program, "connect", server.url, "--memory", memory.memory_id, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=laptop.env, cwd=laptop.cwd, **pipes) as connect:
        try:
            owner.goto(connect.stderr.readline().split()[1])
            assert_accessible(owner)
            button(owner, "Approve").click()
            assert memory.memory_id in connect.communicate(timeout=60)[0]
        finally:
            connect.kill()
    assert memory.call("GET", "/memories") == before


def test_every_page_fits_a_phone_and_tells_the_time_where_the_viewer_is(server, admin):
    admin.set_viewport_size({"width": 375, "height": 700})
    pages = "memories personal keys members usage workspace cli-auth accounts/email/ audit"
    for path in pages.split():
        admin.goto(f"{server.url}/{path}")
        assert admin.evaluate("document.documentElement.scrollWidth") <= 375, path
        assert_accessible(admin)
    expect(admin.locator("time").first).to_have_attribute("title", re.compile("JST$"))


def test_among_many_memories_one_is_found_by_keyboard(server, owner):
    account = server.new_account("Large")
    wanted = [account.new_memory(f"Project {n}") for n in range(22)][17]
    code = account.call("POST", "/auth/device/init", {})["user_code"]
    with another_page(owner) as page:
        page.goto(account.login_url)
        for path, action in (
            ("keys", "Create a key"),
            (f"cli-auth?code={code}", "Approve and show"),
        ):
            page.goto(f"{server.url}/{path}")
            if path == "keys":
                page.get_by_label("Key name").fill("Picked")
            page.get_by_label("Memory: find").fill("t 17")
            expect(page.locator(".options button")).to_have_count(1)
            page.keyboard.press("Enter")
            page.get_by_role("button", name=action).click()
            expect(page.locator("pre").first).to_be_visible()
        page.reload()
        expect(page.get_by_text("You have approved this code already")).to_be_visible()
    limits = [key["memory_id"] for key in account.call("GET", "/apikeys")]
    assert limits == [wanted.memory_id] * 3 + [None]


def test_a_secret_that_is_shown_once_outlasts_other_saves(server, owner):
    owner.goto(f"{server.url}/keys")
    for name in ("Old laptop", "New laptop"):
        owner.get_by_label("Key name").fill(name)
        button(owner, "Create a key").click()
        shown = owner.get_by_role("status").filter(has_text=name).locator("pre")
        secret = shown.inner_text()
    button(owner.get_by_role("listitem").filter(has_text="Old laptop"), "Revoke").click()
    expect(toast(owner)).to_contain_text("The key is revoked.")
    expect(shown).to_have_text(secret)

    invitation_from(owner, server, "viewer")
    invitation = invitation_from(owner, server, "member")
    earlier = owner.locator("[id^=invitation-]").filter(has_text="Viewer").last
    button(earlier, "Withdraw").click()
    expect(toast(owner)).to_contain_text("The invitation is withdrawn.")
    expect(owner.locator("pre")).to_have_text(invitation)
