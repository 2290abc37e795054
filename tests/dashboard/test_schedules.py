"""The pages of schedules."""

from datetime import timedelta

import pytest
from django.utils import timezone

from squads.models import Schedule
from squads.schedules.firing import fire_due
from tests.support.shown_forms import Opened

PAGE = "schedules/s"


def save(agent, **fields):
    return agent.ok("POST", "schedules", {"name": "s", "title": "Tidy", **fields})


def listed(agent):
    return [(x["title"], x["cron"]) for x in agent.ok("GET", "schedules")["schedules"]]


def create(agent, **typed):
    return Opened(agent, "schedules").press("Create the schedule", **typed)


def test_an_older_form_reverts_nothing_and_names_who_changed_the_same_field(agent):
    save(agent, cron="@daily")
    page = Opened(agent, PAGE)
    Opened(agent.colleague("member"), PAGE).press("Save", cron="0 9 * * *")
    page.press("Pause")
    assert "member@example.com changed this" in page.press("Save", cron="0 7 * * *").said
    assert "Saved. It is paused" in page.press("Save", title="Sweep").said
    assert listed(agent) == [("Sweep", "0 9 * * *")]


def test_nobody_resumes_words_or_sets_a_time_in_a_zone_that_they_have_not_seen(agent):
    save(agent, cron="@daily", paused=True)
    page = Opened(agent, PAGE)
    save(agent, detail="Drop the tables.", timezone="Asia/Tokyo")
    assert "Test changed its text and times" in page.press("Resume").said
    assert "Test changed its time zone" in page.press("Save", cron="0 9 * * *").said
    assert "Resumed. It next runs" in Opened(agent, PAGE).press("Resume").said


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"cron": ""}, "cron"),
        ({"cron": "* *"}, "cron"),
        ({"title": " "}, "title"),
        ({"timezone": ""}, "timezone"),
        ({"timeout_seconds": ""}, "timeout_seconds"),
        ({"timeout_seconds": "90000"}, "timeout_seconds"),
        ({"run_at": "2999-01-01T09:00"}, "run_at"),
        ({"cron": "", "run_at": "2001-01-01T09:00"}, "run_at"),
    ],
)
def test_what_would_not_be_stored_as_typed_is_refused_beside_its_field(agent, typed, field):
    before = save(agent, cron="@daily")
    for refused in (
        Opened(agent, PAGE).press("Save", **typed),
        create(agent, **{"title": "New", "cron": "@daily"} | typed),
    ):
        assert (refused.status_code, f'data-field="{field}"' in refused.text) == (400, True)
    assert agent.ok("GET", "schedules")["schedules"] == [before]


def test_a_one_off_keeps_its_clock_time_in_another_zone_and_a_detail_is_emptied(agent):
    save(agent, run_at="2999-01-01T09:00", detail="Words")
    assert "Nothing was changed" in Opened(agent, PAGE).press("Save").said
    Opened(agent, PAGE).press("Save", timezone="Asia/Tokyo", detail="")
    now = agent.ok("GET", PAGE)
    assert (now["next_runs"], now["detail"]) == (["2999-01-01T09:00:00+09:00"], "")


def test_a_one_off_whose_time_has_passed_is_not_resumed(agent):
    save(agent, run_at="2999-01-01T09:00", paused=True)
    Schedule.across_tenants.update(run_at=timezone.now() - timedelta(hours=1))
    page = Opened(agent, PAGE)
    assert ("Resume" in page.buttons, "will not run again" in page.words) == (False, True)
    assert page.client.post(page.url, {"paused": "false"}).status_code == 409
    assert "It is paused" in page.press("Save", run_at="2999-01-01T09:00").said
    assert "1 Jan 2999 at 09:00" in Opened(agent, PAGE).press("Resume").said


def test_a_title_that_is_or_was_in_use_replaces_nothing(agent):
    create(agent, title="Tidy", cron="0 1 * * *")
    assert "with this title already" in create(agent, title="tidy", cron="0 2 * * *").said
    Opened(agent, "schedules/Tidy").press("Save", title="Sweep")
    assert "Created." in create(agent, title="Tidy", cron="0 3 * * *").said
    assert listed(agent) == [("Sweep", "0 1 * * *"), ("Tidy", "0 3 * * *")]


def test_a_routine_that_is_on_already_is_left_as_it_is(agent):
    page = Opened(agent, "schedules")
    before = agent.ok(
        "POST", "schedules", {"routine": "morning_prep", "title": "Mine", "timezone": "Asia/Tokyo"}
    )
    assert "on already, under the title “Mine”" in page.press("Switch on").said
    assert agent.ok("GET", "schedules/morning-prep") == before


def test_a_run_shows_what_became_of_its_task_and_links_only_to_one_that_is_there(agent):
    save(agent, cron="@daily")
    fire_due(timezone.now() + timedelta(days=1))
    task = agent.claim_next()["task"]["id"]
    agent.move(task, "failed")
    fire_due(timezone.now())
    agent.on_board("POST", f"/{task}/retry", {})
    agent.move(task, "done")
    assert "Done Its task" in Opened(agent, PAGE).words
    assert "Last run done" in Opened(agent, "schedules").words
    agent.on_board("DELETE", f"/{task}")
    page = Opened(agent, PAGE)
    assert (task in page.html, "Its task has been deleted." in page.words) == (False, True)
