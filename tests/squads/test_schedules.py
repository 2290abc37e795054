import sys
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from django.utils import timezone

from squads.models import Schedule
from squads.schedules.firing import fire_due
from squads.schedules.timing import runs_after
from tests.support.api import on_own_connection
from tests.support.board import at_once


def save(agent, **fields):
    return agent.ok("POST", "schedules", {"name": "s", "title": "Tidy up", **fields})


def outcomes(agent):
    return [run["outcome"] for run in agent.ok("GET", "schedules/s/runs")["runs"]][::-1]


def after(**span):
    return timezone.now() + timedelta(**span)


def finish(agent, status="done"):
    agent.move(agent.claim_next()["task"]["id"], status)


def test_the_reply_gives_the_next_runs_in_the_schedules_zone(agent):
    runs = save(agent, cron="30 9 * * MON", timezone="asia/kolkata")["next_runs"]
    assert [(datetime.fromisoformat(x).weekday(), x[10:]) for x in runs] == [
        (0, "T09:30:00+05:30")
    ] * 5
    assert save(agent, run_at="2999-01-01T08:00")["next_runs"] == ["2999-01-01T08:00:00+05:30"]
    assert save(agent, paused=True)["next_runs"] == []


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *(
            ({"cron": x}, "cron")
            for x in ("61 * * * *", "daily", "* * * * * *", "0 0 30 2 *", "*/0 * * * *")
        ),
        *(
            ({"cron": x}, "cron")
            for x in ("0 9 * * FRI-MON", "0 9 32W * *", "0 9 * * 1#6", "0 9 * * +", "0 9 * *")
        ),
        *(({"cron": x}, "cron") for x in ("? 0 9 * * * 2999", "0 0 9 * * * soon", "60 0 9 * * *")),
        ({"cron": "@daily", "timezone": "../Mars"}, "timezone"),
        ({"run_at": "2001-01-01T00:00Z"}, "run_at"),
        ({"run_at": "2999-01-01", "cron": "@daily"}, "run_at"),
        ({}, "cron"),
    ],
)
def test_a_bad_schedule_is_refused_when_it_is_saved(agent, fields, named):
    refusal = agent.send("POST", "schedules", {"title": "x", **fields})
    assert (refusal.status_code, refusal.json()["detail"].partition(":")[0]) == (400, named)


# 2027 begins on a Friday.
SPELLINGS = {
    "0 9 * * FRI-SUN": "01-01 01-02 01-03 01-08",
    "0 9 * * 5-0": "01-01 01-02 01-03 01-08",
    "0 9 * * wed,Sat-sun": "01-02 01-03 01-06 01-09",
    "0 9 * * MON-SUN/2": "01-01 01-03 01-04 01-06",
    "0 9 * * 0-0": "01-03 01-10",
    "0 9 ? * MON": "01-04 01-11",
    "0 9 1 feb-Mar ?": "02-01 03-01",
    "0 9 * * fri#l": "01-29 02-26",
    "0 9 * * FRIL": "01-29 02-26",
    "0 9 * * 5-6#L": "01-29 01-30 02-26",
    "0 9 * * SAT-SUN#2": "01-09 01-10 02-13",
    "0 9 L,15 * *": "01-15 01-31 02-15 02-28",
    "0 9 15W 4-8 *": "04-15 05-14 06-15 07-15 08-16",
    "0 9 1w,2 5 *": "05-02 05-03",
    "0 9 31W * *": "01-29 03-31 05-31 07-30",
    "0 9 1 * MON": "01-01 01-04",
    "0 9 1 * +MON": "02-01 03-01 11-01",
    "0 9 */2 * MON": "01-11 01-25",
    "@Weekly": "01-03 01-10",
}


def test_the_spellings_of_other_schedulers_run_on_the_right_days(agent):
    def days(cron, count):
        saved = Schedule(cron=save(agent, cron=cron)["cron"])
        runs = runs_after(saved, datetime(2027, 1, 1, tzinfo=UTC), count)
        return " ".join(f"{each:%m-%d}" for each in runs)

    assert {cron: days(cron, len(x.split())) for cron, x in SPELLINGS.items()} == SPELLINGS


def test_a_second_and_years_may_be_given(agent):
    year = timezone.now().year + 2
    saved = save(agent, cron=f"30 0 9 1 1 ? {year}-{year + 3}/2,{year + 9}")
    assert saved["next_runs"] == [f"{year + x}-01-01T09:00:30+00:00" for x in (0, 2, 9)]
    Schedule.across_tenants.update(cron="0 0 9 1 1 * 2020")
    assert save(agent, paused=True)["next_runs"] == []


@pytest.mark.django_db(transaction=True)
def test_several_beats_at_once_post_one_task(agent):
    save(agent, cron="@hourly")
    at_once([on_own_connection(partial(fire_due, after(hours=1)))] * 6)
    assert (agent.board()["total"], outcomes(agent)) == (1, ["posted"])


@pytest.mark.parametrize(
    "night", [datetime(2027, 3, 27, 23, tzinfo=UTC), datetime(2027, 10, 30, 23, tzinfo=UTC)]
)
@pytest.mark.parametrize("cron", ["30 2 * * *", "15 30 2 * * *"])
def test_it_runs_once_in_the_night_when_the_clocks_change(agent, night, cron):
    save(agent, cron=cron, timezone="Europe/Berlin")
    Schedule.across_tenants.update(next_run_at=night)
    for minutes in range(0, 5 * 60, 10):
        fire_due(night + timedelta(minutes=minutes))
        if agent.board("status=open")["total"]:
            finish(agent)
    # The first is the one that was set by hand.
    assert outcomes(agent) == ["done", "done"]


def test_downtime_is_caught_up_once_and_unfinished_tasks_do_not_pile_up(agent):
    save(agent, cron="*/5 * * * *")
    for _ in range(2):
        fire_due(after(days=3))
    fire_due(after(days=4))
    assert (agent.board()["total"], outcomes(agent)) == (1, ["posted", "skipped"])
    finish(agent)
    fire_due(after(days=5))
    assert outcomes(agent) == ["done", "skipped", "posted"]


def test_a_one_off_runs_once_and_a_paused_one_not_at_all(agent):
    save(agent, run_at=after(hours=1).isoformat())
    save(agent, name="paused", cron="@hourly", paused=True)
    for days in (0, 1, 2):
        fire_due(after(days=days))
    assert (agent.board()["total"], agent.ok("GET", "schedules/s")["next_runs"]) == (1, [])


def test_failures_raise_one_flag_for_the_next_session(agent):
    save(agent, cron="@daily")
    for days in (1, 2):
        fire_due(after(days=days))
        finish(agent, "failed")
        fire_due(after())
    (flag,) = agent.context()["user_preferences"]
    assert (flag["category"], "schedule s is failed" in flag["summary"]) == ("flag", True)
    assert outcomes(agent) == ["failed", "failed"]


def test_a_run_follows_its_task_through_a_retry(agent):
    save(agent, cron="@daily")
    fire_due(after(days=1))
    finish(agent, "failed")
    fire_due(after())
    task = agent.ok("GET", "schedules/s/runs")["runs"][0]["task_id"]
    agent.on_board("POST", f"/{task}/retry", {})
    assert outcomes(agent) == ["posted"]
    finish(agent)
    assert outcomes(agent) == ["done"]
    fire_due(after(days=2))
    agent.on_board("DELETE", f"/{task}")
    assert outcomes(agent) == ["done", "posted"]


def test_it_acts_for_the_key_that_saved_it_and_stops_with_that_key(agent):
    author = agent.narrowed()
    save(author, cron="@daily")
    fire_due(after(days=1))
    assert not agent.claim_next(only_from=[agent.key_id])["claimed"]
    finish(agent)
    agent.ok("DELETE", f"/api/v1/apikeys/{author.key_id}")
    fire_due(after(days=2))
    assert (agent.ok("GET", "schedules/s")["paused"], agent.board()["total"]) == (True, 1)
    assert agent.ok("PATCH", "schedules/s", {"paused": False})["next_runs"]


def test_a_routine_is_switched_on_over_mcp(agent):
    saved = agent.tool("awareness_schedule", routine="distil-and-maintain", cron="0 20 * * *")
    assert (saved["cron"], "type reviews" in saved["detail"]) == ("0 20 * * *", True)
    assert agent.tool("awareness_schedule", action="delete", name=saved["name"])["deleted"]
    assert agent.tool("awareness_schedule", action="list")["total"] == 0


@pytest.mark.slow
def test_a_schedule_fires_a_worker_runs_it_under_its_timeout_and_its_result_is_recalled(
    server, account
):
    for title, seconds in (("Count the zebras", 60), ("Hang", 1)):
        once = {"title": title, "run_at": after(seconds=2).isoformat(), "timeout_seconds": seconds}
        account.call("POST", f"/memories/{account.memory_id}/schedules", once)
    agent = (
        "import sys, time; time.sleep(600 * ('Task: Hang' in sys.stdin.read())); print('Eleven.')"
    )
    variables = {"BASE_URL": account.url, "API_KEY": account.key, "MEMORY_ID": account.memory_id}
    for _ in range(2):
        command = ("work", "--role", "w", "--once", "--", sys.executable, "-c", agent)
        server.run(*command, **{f"AWARENESS_{name}": value for name, value in variables.items()})
    assert account.recall("how many zebras")[0]["content"] == "Task done: Count the zebras\nEleven."
    assert account.board("status=failed")["action_items"][0]["reason"] == "Timed out at 1 s."


def test_a_secret_in_the_title_is_not_kept_in_the_name(agent):
    body = {"title": "Rotate <private>hunter2</private>", "cron": "@daily"}
    first, second = (agent.ok("POST", "schedules", body) for _ in range(2))
    assert ("hunter2" in str(first), first["id"]) == (False, second["id"])
