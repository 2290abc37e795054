"""What the operator does to people's access leaves a trace."""

import json

import pytest
from django.core.management import call_command

from awareness.cli import operator


@pytest.fixture
def logged(capsys, clean):
    def read():
        capsys.readouterr()
        operator.print_account_log(50, as_json=True)
        lines = json.loads(capsys.readouterr().out)[::-1]
        return [(x["action"].removeprefix("operator."), x["whose"]) for x in lines]

    return read


def test_staff_who_are_in_no_workspace_are_logged_once_for_each_change(logged):
    for is_staff in (True, False, False):
        operator.set_staff("Sam@example.com", is_staff=is_staff)
    actions = ["grant_staff", "login_link", "remove_staff"]
    assert logged() == [(each, "sam@example.com") for each in actions]


def test_their_workspaces_hear_of_it_and_no_other(agent, outsider):
    operator.set_staff("owner@example.com", is_staff=True)
    operator.create_workspace("Second", "owner@example.com", as_json=True)
    log = agent.browser().get(f"/w/{agent.caller.workspace_id}/audit").text
    assert all(x in log for x in ("Made someone staff", "Made a sign-in link", "s operator"))
    assert "Created a workspace for someone" not in log
    assert "s operator" not in outsider.browser().get("/audit").text


def test_every_other_command_that_gives_access_is_logged(logged, monkeypatch):
    email = "new@example.com"
    call_command("createsuperuser", email=email, interactive=False, verbosity=0)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a made-up phrase")
    call_command("changepassword", email)
    operator.create_workspace("Theirs", email, as_json=True)
    operator.print_login_link(email, reset_password=True)
    assert [action for action, _ in logged()] == [
        *("grant_staff", "set_password", "create_workspace", "login_link"),
        *("reset_password", "login_link"),
    ]
