import re

from awareness.accounts.models import Member
from tests.support.api import whole_database


def secret_on(page):
    return re.search(r"<pre>(\S+)</pre>", page.text)[1]


def test_a_key_is_made_shown_once_and_revoked(agent):
    browser = agent.browser()
    form = {"name": "<script>x</script>", "access": "read", "memory_id": agent.memory_id, "days": 2}
    key = secret_on(browser.post("/keys", form))
    (made, _) = agent.ok("GET", "/api/v1/apikeys")
    assert (made["access"], made["memory_id"]) == ("read", agent.memory_id)
    assert made["expires_at"]

    home = browser.get("/keys")
    assert key not in home.text
    assert "<script>x" not in home.text
    assert "default-src 'self'" in home["Content-Security-Policy"]
    browser.post(f"/keys/{made['id']}/revoke")
    assert agent.send("GET", "", Authorization=f"Bearer {key}").status_code == 401


def test_a_bad_form_says_what_is_wrong(agent):
    page = agent.browser().post("/keys", {"name": "x", "access": "token"})
    assert page.status_code == 400
    assert "needs the one memory" in page.text


def test_an_admin_changes_and_removes_a_member_and_a_viewer_cannot(agent):
    viewer = agent.colleague("viewer")
    path = f"/members/{viewer.caller.member_id}"
    assert viewer.browser().post(path, {"role": "admin"}).status_code == 403
    assert viewer.browser().post("/members/invite", {"role": "admin"}).status_code == 403
    agent.browser().post(path, {"role": "member"})
    assert Member.across_tenants.get(id=viewer.caller.member_id).role == "member"
    agent.browser().post(path, {"remove": ""})
    assert not Member.across_tenants.filter(id=viewer.caller.member_id).exists()


def test_a_viewer_gets_settings_that_cannot_write(agent):
    page = agent.colleague("viewer").browser().post(f"/memories/{agent.memory_id}/connect")
    assert "AWARENESS_API_KEY=aw_" in page.text
    assert "/k/awt_" not in page.text


def test_a_viewer_gets_no_token_which_a_promotion_would_let_write(agent):
    form = {"name": "x", "access": "token", "memory_id": agent.memory_id}
    replies = [agent.colleague(x).browser().post("/keys", form) for x in ("viewer", "member")]
    assert [each.status_code for each in replies] == [403, 200]


def test_deleting_a_workspace_takes_its_name_and_leaves_nothing(agent, outsider):
    agent.record("zebra", insights={"knowledge_cards": ["zebra"], "action_items": ["zebra"]})
    outsider.record("Not theirs")
    assert agent.browser().post("/workspace", {"confirm": "wrong"}).status_code == 400
    admin = agent.colleague("admin").browser()
    assert admin.post("/workspace", {"confirm": "owner"}).status_code == 403
    landed = agent.browser().post("/workspace", {"confirm": "owner"}, follow=True)
    assert "Create the workspace" in landed.text
    assert not re.search(f"zebra|{agent.caller.workspace_id}", whole_database())
    assert outsider.contents() == ["Not theirs"]


def test_an_owner_opens_another_workspace_and_links_work_across_them(agent):
    browser = agent.browser()
    assert (
        "Workspace: Second" in browser.post("/workspace/new", {"name": "Second"}, follow=True).text
    )
    assert "Workspace: owner" in browser.get(f"/memories/{agent.memory_id}").text
    assert "Workspace: owner" in browser.get("/keys").text


def test_an_invitation_is_withdrawn_a_member_leaves_and_both_are_audited(agent):
    browser, leaver = agent.browser(), agent.colleague("viewer")
    invitation = secret_on(browser.post("/members/invite", {"role": "member"}))
    browser.post(re.search(r"/members/invitations/[\w-]+", browser.get("/members").text)[0])
    assert browser.get(invitation).status_code == 404
    leaver.browser().post(f"/members/{leaver.caller.member_id}", {"remove": ""})
    assert leaver.send("GET", "").status_code == 401
    log = browser.get("/audit").text
    assert all(
        each in log for each in ("invitation.withdraw", "member.remove", "viewer@example.com")
    )
