"""The workspace's pages act on what was shown, once, and say what happened."""

import html
import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags

from awareness.accounts import members
from awareness.accounts.models import ApiKey, Invitation, Member, User, Workspace
from awareness.cli.operator import print_login_link
from awareness.runtime.folders import DataFolder
from awareness.workflows import local, onboarding
from memories.catalog import create_memory
from tests.accounts.test_members import PASSWORD
from tests.support.api import CARDS, send, whole_database

SCRIPT = {"HX-Request": "true"}
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"


def form_with(page, words):
    """The hidden fields of the first form that has these words in it."""
    form = next(x for x in re.findall(r"<form.*?</form>", page.text, re.DOTALL) if words in x)
    found = re.findall(r'type="hidden" name="(\w+)"(?: value="([^"]*)")?', form)
    return {name: html.unescape(value) for name, value in found}


def problem(reply):
    """The field that a refusal is shown beside, and its words."""
    field, words = re.search(r'data-field="(\w+)">(.*?)</div>', reply.text, re.DOTALL).groups()
    return field, " ".join(html.unescape(re.sub("<.*?>", " ", words)).split())


def memory_names(agent):
    return sorted(each["name"] for each in agent.ok("GET", "/api/v1/memories"))


def test_an_older_settings_form_keeps_what_another_changed(agent):
    browser, path = agent.browser(), f"/memories/{agent.memory_id}/settings"
    shown = {"name": "Default", "description": "", "redact_secrets": "true"}
    form = form_with(browser.get(path), "Description") | shown
    agent.colleague("admin").ok("PATCH", "", {"name": "Theirs"})
    browser.post(path, form | {"description": "Mine"})
    assert [agent.ok("GET", "")[x] for x in ("name", "description")] == ["Theirs", "Mine"]

    agent.colleague("member").ok("PATCH", "", {"name": "Again"})
    refused = browser.post(path, form | {"name": "Mine"}, headers=SCRIPT)
    assert problem(refused)[1].startswith("member@example.com changed this")
    assert memory_names(agent) == ["Again"]


def test_an_older_form_does_not_undo_a_workspaces_new_name(agent):
    browser = agent.browser()
    page = browser.get("/workspace")
    members.rename_workspace(agent.colleague("admin").caller, "Theirs")
    unchanged = browser.post("/workspace", form_with(page, "Save") | {"name": "owner"}, follow=True)
    assert "Nothing was changed." in unchanged.text
    refused = browser.post("/workspace", form_with(page, "Save") | {"name": "x"}, headers=SCRIPT)
    assert problem(refused)[1].startswith("admin@example.com changed this")
    deleting = browser.post("/workspace", form_with(page, "Delete") | {"confirm": "owner"})
    assert "admin@example.com renamed this workspace to Theirs" in strip_tags(deleting.text)
    assert Workspace.objects.get().name == "Theirs"


def test_a_role_that_has_moved_on_is_neither_changed_nor_removed_unseen(agent):
    admin, viewer = agent.colleague("admin"), agent.colleague("viewer")
    browser, path = admin.browser(), f"/members/{viewer.caller.member_id}"
    page = browser.get("/members")
    members.change_role(agent.caller, viewer.caller.member_id, "admin")
    change = form_with(page, "Role of viewer@") | {"role": "member"}
    for form in (change, form_with(page, "Remove viewer@")):
        refused = browser.post(path, form)
        assert refused.status_code == 409
        assert "owner@example.com changed" in strip_tags(refused.text)
    assert Member.across_tenants.get(id=viewer.caller.member_id).role == "admin"


@pytest.mark.parametrize("path", ["/memories", "/workspace/new"])
def test_a_create_is_done_once_and_a_name_in_use_is_refused(agent, path):
    browser = agent.browser()
    form = form_with(browser.get(path), "Create") | {"name": "Shop"}
    first, again = (browser.post(path, form) for _ in range(2))
    assert (first.status_code, again.url) == (302, first.url)
    anew = form_with(browser.get(path), "Create") | {"name": " shop "}
    field, words = problem(browser.post(path, anew, headers=SCRIPT))
    assert (field, "of that name" in words) == ("name", True)
    names = memory_names(agent) + [each.name for each in Workspace.objects.all()]
    assert sorted(names) == ["Default", "Shop", "owner"]


def test_a_memory_is_not_renamed_to_nothing_or_to_a_name_in_use(agent):
    agent.new_memory("Shop")
    path = f"/memories/{agent.memory_id}/settings"
    for name in ("  ", "SHOP"):
        assert problem(agent.browser().post(path, {"name": name}, headers=SCRIPT))[0] == "name"
    assert memory_names(agent) == ["Default", "Shop"]


@pytest.mark.parametrize("path", ["/memories", "/workspace", "/workspace/new", "/preferences", ""])
def test_a_save_says_that_it_redacted(agent, path):
    path = path or f"/memories/{agent.memory_id}/settings"
    page = agent.browser().post(path, {"name": SECRET, "summary": SECRET}, follow=True)
    assert "was redacted first" in page.text
    assert SECRET not in whole_database()


def test_a_key_for_a_deleted_memory_is_refused_in_plain_words(agent):
    gone = agent.new_memory()
    gone.ok("DELETE", "")
    form = {"name": "x", "access": "full", "memory_id": gone.memory_id}
    field, words = problem(agent.browser().post("/keys", form, headers=SCRIPT))
    assert (field, "may have been deleted" in words, "GET" in words) == ("memory_id", True, False)


def test_nobody_is_offered_what_they_may_not_do(agent):
    viewer, member, admin = (agent.colleague(x) for x in ("viewer", "member", "admin"))
    members.invite(agent.caller, "owner")
    assert not re.search("Read and write|URL token", viewer.browser().get("/keys").text)
    assert "Add</button>" not in viewer.browser().get("/personal").text
    for who, memory, offered in (
        (member, agent, False),
        (member, member.new_memory(), True),
        (admin, agent, True),
    ):
        page = who.browser().get(f"/memories/{memory.memory_id}/settings").text
        assert ("Delete the memory" in page) == offered
    page = admin.browser().get("/members").text
    assert not re.search('value="owner"|(Role of|Remove) owner@|Withdraw', page)
    assert "Leave" in page
    assert not re.search("Leave|Role of owner@", agent.browser().get("/members").text)


def test_a_key_shows_that_it_has_expired_or_can_no_longer_write(agent):
    member = agent.colleague("member")
    assert not re.search("Expired|is a viewer", agent.browser().get("/keys").text)
    ApiKey.across_tenants.filter(id=agent.key_id).update(expires_at=timezone.now())
    members.change_role(agent.caller, member.caller.member_id, "viewer")
    page = agent.browser().get("/keys").text
    assert re.findall("Expired|is a viewer", page) == ["is a viewer", "Expired"]


def test_an_expired_invitation_is_not_listed_as_open(agent):
    members.invite(agent.caller, "member", "guest@example.com")
    assert "guest@example.com" in agent.browser().get("/members").text
    Invitation.across_tenants.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "guest@example.com" not in agent.browser().get("/members").text


def test_only_invitations_that_they_can_no_longer_give_end_with_a_change_of_role(agent):
    admin = agent.colleague("admin").caller
    path, browser = f"/members/{admin.member_id}", agent.browser()
    members.invite(admin, "member")
    browser.post(path, {"role": "owner"})
    members.invite(replace(admin, role="owner"), "owner")
    assert Invitation.across_tenants.count() == 2
    assert "withdrew 1 invitation" in browser.post(path, {"role": "admin"}, follow=True).text
    assert Invitation.across_tenants.get().role == "member"
    browser.post(path, {"role": "member"})
    assert not Invitation.across_tenants.exists()


def test_the_audit_log_names_people_keys_and_memories(agent):
    leaver, shop = agent.colleague("member"), agent.new_memory("Shop")
    key = agent.ok("POST", "/api/v1/apikeys", {"name": "Laptop"})
    agent.browser().post(f"/keys/{key['id']}/revoke")
    members.change_role(agent.caller, leaver.caller.member_id, "viewer")
    members.remove_member(agent.caller, leaver.caller.member_id)

    def log():
        return " ".join(re.sub("<.*?>", " ", agent.browser().get("/audit").text).split())

    for line in (
        "Removed a member member@example.com owner@example.com",
        "Changed a role to viewer member@example.com",
        "Revoked a key Laptop",
        "Created a memory Shop owner@example.com By key: Test",
        "Created a key A key of member@example.com, who left",
    ):
        assert line in log()
    assert not re.search(r"[0-9a-f]{8}-|key\.create", log())
    shop.ok("DELETE", "")
    assert "Shop" not in log()


def test_the_usage_csv_tells_a_deleted_memorys_key_from_someone_who_left(agent):
    shop, leaver = agent.new_memory("Shop"), agent.colleague("member")
    shop.narrowed(only_memory_id=shop.memory_id).record("One")
    leaver.record("Two")
    shop.ok("DELETE", "")
    members.remove_member(agent.caller, leaver.caller.member_id)
    table = agent.browser().get("/usage.csv").text
    assert '"A deleted memory","A deleted memory\'s key, of owner@example.com"' in table
    assert '"Default","A key of member@example.com, who left"' in table


def test_whoever_deletes_their_only_workspace_can_get_in_and_open_another(agent, capsys):
    guest = agent.colleague("admin").browser()
    agent.browser().post("/workspace", {"confirm": "owner"})
    print_login_link(None)
    browser = Client()
    assert "Create the workspace" in browser.get(capsys.readouterr().out.strip(), follow=True).text
    assert "Workspace: Anew" in browser.post("/workspace/new", {"name": "Anew"}, follow=True).text
    assert guest.post("/workspace/new", {"name": "Mine"}).status_code == 403


def test_a_workspace_is_not_deleted_in_one_transaction(agent, monkeypatch):
    depths, outside = [], len(connection.savepoint_ids)
    monkeypatch.setattr(
        onboarding, "close_workspace", lambda _: depths.append(len(connection.savepoint_ids))
    )
    agent.browser().post("/workspace", {"confirm": "owner"})
    assert depths == [outside]


@pytest.mark.parametrize("answer", ["join", "later"])
def test_an_invitation_outlasts_any_way_of_signing_in(agent, client, answer):
    user = User.objects.create_user("guest@example.com", PASSWORD)
    client.get(members.invite(agent.caller, "member"))
    page = client.post("/accounts/login/", {"login": user.email, "password": PASSWORD}, follow=True)
    assert client.post("/invitation", {"invitation": agent.memory_id}).status_code == 404
    landed = client.post("/invitation", form_with(page, "Join as") | {answer: ""}, follow=True)
    assert "Join as" not in landed.text
    assert members.memberships(user).exists() == (answer == "join")


def test_a_member_who_opens_an_invitation_is_not_asked_to_join(agent):
    page = agent.browser().get(members.invite(agent.caller, "viewer")).text
    assert ("in this workspace already" in page, "Join as" in page) == (True, False)


def test_long_lists_page_on_and_search_at_the_same_cost(agent):
    browser, workspace = agent.browser(), agent.caller.workspace_id

    def add(numbers):
        for n in numbers:
            user = User.objects.create_user(f"person{n:02}@example.com")
            Member.across_tenants.create(workspace_id=workspace, user=user, role="member")
            create_memory(agent.caller, name=f"Project {n:02}")
            members.invite(agent.caller, "viewer")
            agent.narrowed()

    def statements():
        with CaptureQueriesContext(connection) as captured:
            for path in ("/members", "/memories", "/keys", "/audit"):
                assert browser.get(path).status_code == 200
        return len(captured)

    add(range(2))
    statements()
    few = statements()
    add(range(2, 55))
    assert statements() <= few

    def listed(path, pattern, **query):
        return set(re.findall(pattern, browser.get(path, query).text.partition("<main")[2]))

    for path, pattern in (("/members", r"person\d\d"), ("/memories", r"Project \d\d")):
        first, second = (listed(path, pattern, offset=each) for each in (0, 50))
        assert (len(first | second), first & second) == (55, set())
        assert len(listed(path, pattern, q="54")) == 1
    assert "Project" not in browser.get("/keys").text.partition("<main")[2]
    for path in ("/memory-options", "/cli-auth/memories"):
        assert re.findall(r"Project \d\d", browser.get(path, {"q": "t 54"}).text) == ["Project 54"]


def start_device(**about):
    return send("POST", "/api/v1/auth/device/init", about).json()


def offered(page):
    return re.findall(r'<option value="[\w-]+:([\w-]*)"', page.text)


def test_a_device_that_names_its_memory_is_offered_and_given_no_other(agent, outsider):
    shop, browser = agent.new_memory("Shop"), agent.browser()
    code = start_device(project_id="p", project_name="P", memory_id=shop.memory_id)["user_code"]
    assert offered(browser.get("/cli-auth", {"code": code})) == [shop.memory_id]
    for other in ("", agent.memory_id):
        form = {"code": code, "memory": f"{agent.caller.member_id}:{other}", "decision": "show_key"}
        assert browser.post("/cli-auth", form).status_code == 400
    assert (memory_names(agent), len(agent.ok("GET", "/api/v1/apikeys"))) == (
        ["Default", "Shop"],
        2,
    )
    page = outsider.browser().get("/cli-auth", {"code": code}).text
    assert ("none of your workspaces" in page, "Approve" in page) == (True, False)


def test_a_devices_key_is_limited_by_default_and_a_reload_makes_no_other(agent):
    browser, code = agent.browser(), start_device()["user_code"]
    page = browser.get("/cli-auth", {"code": code})
    assert 'name="only_this_memory" checked' in page.text
    form = form_with(page, "Approve") | {"memory": f"{agent.caller.member_id}:"}
    first, again = (browser.post("/cli-auth", form | {"decision": "show_key"}) for _ in range(2))
    assert (first.status_code, again.text) == (200, first.text)
    reloads = [browser.get("/cli-auth", {"code": code}).text for _ in range(7)]
    assert all("You have approved this code already" in each for each in reloads)
    assert (len(memory_names(agent)), len(agent.ok("GET", "/api/v1/apikeys"))) == (2, 3)


def preferences_of(agent):
    own = agent.narrowed(personal=True).ok("GET", f"/api/v1/memories/personal/{CARDS}")
    return {card["summary"]: card["id"] for card in own["cards"]}


def test_a_preference_is_added_once_edited_and_kept_from_everyone_else(agent):
    member = agent.colleague("member")
    browser = member.browser()
    said = [browser.post("/preferences", {"summary": "Use tabs."}, follow=True) for _ in range(2)]
    assert ["already" in each.text for each in said] == [False, True]
    card = preferences_of(member)["Use tabs."]
    browser.post("/preferences", {"card": card, "summary": "Use spaces."})
    blank = browser.post("/preferences", {"card": card, "summary": " "}, headers=SCRIPT)
    assert problem(blank) == ("summary", "Fill this in.")

    owner = agent.browser()
    assert owner.post("/preferences", {"card": card, "summary": "Mine"}).status_code == 404
    assert "had gone already" in owner.post("/personal", {"card": card}, follow=True).text
    assert "Use spaces" not in owner.get("/personal").text
    assert (preferences_of(member), preferences_of(agent)) == ({"Use spaces.": card}, {})


def test_a_preference_that_an_agent_reworded_is_neither_overwritten_nor_deleted_unseen(agent):
    me, browser = agent.narrowed(personal=True), agent.browser()
    path = f"/api/v1/memories/personal/{CARDS}"
    me.ok("POST", path, {"title": "Answers", "summary": "Short.", "key": "answers"})
    page = browser.get("/personal")
    me.ok("POST", path, {"summary": "Long.", "key": "answers"})
    edit = form_with(page, "Save<") | {"summary": "Mine."}
    assert "Long." in problem(browser.post("/preferences", edit, headers=SCRIPT))[1]
    assert browser.post("/personal", form_with(page, "Delete this")).status_code == 409

    edit = form_with(browser.get("/personal"), "Save<") | {"summary": "Mine."}
    assert '"plain">Mine.<' in browser.post("/preferences", edit, follow=True).text


def test_a_device_that_names_no_project_is_offered_the_memory_that_was_open(agent):
    browser, wanted = agent.browser(), agent.new_memory("Shop")
    agent.new_memory("Newer")
    browser.get(f"/memories/{wanted.memory_id}/settings")
    choices = offered(browser.get("/cli-auth", {"code": start_device()["user_code"]}))
    assert (choices[0], choices[-1], len(choices)) == (wanted.memory_id, "", 4)


def test_the_command_line_follows_its_owner_to_their_next_workspace(
    agent, settings, tmp_path, django_capture_on_commit_callbacks
):
    def submit(path, **form):
        with django_capture_on_commit_callbacks(execute=True):
            assert browser.post(path, form).status_code == 302

    def works():
        key = {"Authorization": f"Bearer {settings.DATA.read('server.json')['api_key']}"}
        return Client().get("/api/v1/memories", headers=key).status_code == 200

    browser, settings.DATA = agent.browser(), DataFolder(tmp_path)
    local.tell_command_line("http://127.0.0.1:1", local.first_owner(), None)
    submit("/workspace", confirm="owner")
    assert not works()
    submit("/workspace/new", name="Anew")
    assert works()
    submit("/workspace/new", name="Another")
    submit("/workspace", confirm="Anew")
    assert works()
    submit(f"/keys/{ApiKey.across_tenants.get().id}/revoke")
    submit("/workspace/new", name="Third")
    assert not works()


@pytest.mark.parametrize("path", ["export", "connect/status", "board/columns"])
def test_an_address_that_is_no_page_leads_to_its_memory(agent, path):
    memory = f"/memories/{agent.memory_id}"
    assert agent.browser().get(f"{memory}/{path}", headers={"Accept": "text/html"}).url == memory


@pytest.mark.parametrize("path", ["/members/invite", "/memory-options", "/workspace/switch"])
def test_a_sign_in_that_leads_on_to_no_page_ends_on_one(agent, capsys, path):
    print_login_link(None)
    link = f"{capsys.readouterr().out.strip()}?next={path}"
    page = Client(headers={"Accept": "text/html"}).get(link, follow=True)
    assert (page.status_code, "Connect an agent to" in page.text) == (200, True)


def test_a_devices_name_cannot_turn_the_warnings_about_it_around(agent):
    turning = "Laptop\u2069\u202e"
    code = start_device(client_id=turning, project_name=turning)["user_code"]
    page = agent.browser().get("/cli-auth", {"code": code}).text
    assert ("<strong>Laptop</strong>" in page, "\u202e" in page) == (True, False)
