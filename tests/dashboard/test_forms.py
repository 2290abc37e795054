"""What every form and refusal gets from the shared code."""

import json
from urllib.parse import urlencode

import pytest
from django.db import OperationalError
from django.http import QueryDict
from django.test import Client

from awareness.dashboard import forms
from awareness.dashboard.markup import markdown
from awareness.dashboard.paging import Page
from memories import catalog

SHOWN = {"title": "Old", "text": "One\nTwo", "pinned": False, "needs": ["a"]}
BY_SCRIPT = {"HX-Request": "true"}


def posted(seen=SHOWN, **typed):
    fields = {"title": "Old", "text": "One\r\nTwo", "needs": ["a"], **typed}
    return QueryDict(urlencode({**fields, "seen": forms.fingerprints(seen)}, doseq=True))


def test_only_what_the_person_changed_counts():
    now = SHOWN | {"pinned": True, "text": "Another's"}
    assert forms.changes(posted(), now, "ann") == {}
    assert forms.changes(posted(title="", needs=[]), now, "ann") == {"title": "", "needs": []}
    assert forms.changes(posted(text="Another's"), now, "ann") == {}


def test_a_clash_names_its_author_and_field_and_a_second_try_succeeds():
    now = SHOWN | {"pinned": True, "text": "Another's"}
    with pytest.raises(forms.Stale, match="ann changed") as raised:
        forms.changes(posted(text="Mine"), now, lambda _: "ann")
    assert raised.value.fields == {"text": "Another's"}
    assert json.loads(raised.value.seen).keys() == {"text"}
    again = posted(SHOWN | {"text": "Another's"}, text="Mine")
    assert forms.changes(again, now, "ann") == {"text": "Mine"}


def test_a_button_applies_only_to_the_state_that_was_shown():
    forms.expect(posted({"stage": "review"}), {"stage": "review"}, "ann", "")
    with pytest.raises(forms.Stale, match="ann changed its stage in the meantime"):
        forms.expect(posted({"stage": "review"}), {"stage": "merged"}, "ann", "")


def test_a_form_that_is_sent_twice_is_done_once_and_answered_alike(agent):
    browser, form = agent.browser(), {"name": "Twice", "once": "a" * 32}
    first, second = (browser.post("/memories", form) for _ in range(2))
    assert (first.status_code, first["Location"]) == (second.status_code, second["Location"])
    browser.post("/memories", form | {"name": "Other words"})
    names = [each["name"] for each in agent.ok("GET", "/api/v1/memories")]
    assert sorted(names) == ["Default", "Other words", "Twice"]


def test_a_redaction_is_told(agent):
    form = {"topic": "keys", "content": f"The token is ghp_{'a1B2' * 9}"}
    page = agent.browser().post(f"/memories/{agent.memory_id}/journal", form, follow=True)
    assert "redacted" in page.text.partition('id="toasts"')[2]


def test_without_a_sign_in_a_form_leads_back_to_its_page_and_a_script_is_told(agent):
    home = f"/memories/{agent.memory_id}"
    for stranger in (Client(), Client(enforce_csrf_checks=True)):
        answer = stranger.post(f"{home}/export", headers={"Referer": f"http://x{home}/settings"})
        assert answer.url == f"/accounts/login/?next={home}/settings"
        assert stranger.post(f"{home}/journal", headers=BY_SCRIPT).status_code == 401
        assert stranger.get(f"{home}/board/columns", headers=BY_SCRIPT).status_code == 401


def test_signing_out_too_late_does_not_lead_back_to_signing_out(db):
    here = "/accounts/logout/"
    answer = Client(enforce_csrf_checks=True).post(here, headers={"Referer": f"http://x{here}"})
    assert answer.url == "/accounts/login/?next=/"


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(OperationalError, 503, "briefly unavailable"), (ZeroDivisionError, 500, "The server failed")],
)
def test_an_outage_or_a_fault_is_a_page_for_people(agent, monkeypatch, error, status, words):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(catalog, "create_memory", fail)
    browser = agent.browser(raise_request_exception=False, headers={"Accept": "text/html"})
    for headers in ({}, BY_SCRIPT):
        page = browser.post("/memories", {"name": "x"}, headers=headers)
        assert (page.status_code, page["Content-Type"][:9]) == (status, "text/html")
        assert words in page.text


def test_an_unknown_memory_is_explained_without_routes(agent):
    page = agent.browser().get("/memories/nothing")
    assert "There is no such memory" in page.text
    assert "/api/v1" not in page.text


def test_a_page_links_on_only_if_there_is_more():
    pages = [Page(range(6), "offset", start, 3) for start in (0, 3)]
    assert [(x, x.previous, x.next) for x in pages] == [([0, 1, 2], None, 3), ([3, 4, 5], 0, None)]


@pytest.mark.parametrize(
    "code",
    [
        "Edit __init__.py and __main__.py",
        "Override __eq__ too",
        "Skip src/**/*.ts and lib/**/*.js",
        "Take *.py, src/*",
        "It is 2*3*4",
        r"See C:\code\_build\.env",
    ],
)
def test_code_in_prose_is_not_read_as_markdown(code):
    assert f"<p>{code}</p>" in markdown(code)


def test_prose_still_has_its_emphasis():
    assert "<strong>a</strong>, <em>b</em> (<em>c</em>)." in markdown("**a**, *b* (_c_).")
