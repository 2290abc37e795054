from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memories.search.dates import read_time

# A Wednesday.
NOW = datetime.fromisoformat("2025-03-12T09:00-07:00")


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("today", "2025-03-12", "2025-03-13"),
        ("yesterday", "2025-03-11", "2025-03-12"),
        ("the day before yesterday", "2025-03-10", "2025-03-11"),
        ("last night", "2025-03-11", "2025-03-12T06:00"),
        ("three days ago", "2025-03-09", "2025-03-10"),
        ("2 weeks ago", "2025-02-24", "2025-03-01"),
        ("in the last 24 hours", "2025-03-11T09:00", "2025-03-12T09:00"),
        ("in the past two months", "2025-01-12", "2025-03-13"),
        ("last week", "2025-03-03", "2025-03-10"),
        ("in the last week", "2025-03-05", "2025-03-13"),
        ("this month", "2025-03-01", "2025-04-01"),
        ("last year", "2024-01-01", "2025-01-01"),
        ("last Friday", "2025-03-07", "2025-03-08"),
        ("last Wednesday", "2025-03-05", "2025-03-06"),
        ("last weekend", "2025-03-08", "2025-03-10"),
        ("on March 8", "2025-03-08", "2025-03-09"),
        ("on SEPT 3rd", "2024-09-03", "2024-09-04"),
        ("on May 8, 2023", "2023-05-08", "2023-05-09"),
        ("on 8th of May 2023", "2023-05-08", "2023-05-09"),
        ("on 2023-05-08", "2023-05-08", "2023-05-09"),
        ("on 8.5.2023", "2023-05-08", "2023-05-09"),
        ("on 25/7/2024", "2024-07-25", "2024-07-26"),
        ("in May", "2024-05-01", "2024-06-01"),
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("in Q4", "2024-10-01", "2025-01-01"),
        ("in 2023", "2023-01-01", "2024-01-01"),
        ("March 3-8", "2025-03-03", "2025-03-09"),
        ("between March 3 and March 8, 2024", "2024-03-03", "2024-03-09"),
        ("from December 28 to January 3", "2024-12-28", "2025-01-04"),
        ("today and yesterday", "2025-03-11", "2025-03-13"),
        ("from March 10 to March 20", "2025-03-10", "2025-03-21"),
        ("March 10-20", "2025-03-10", "2025-03-21"),
        ("from February to April", "2025-02-01", "2025-05-01"),
        ("from March 3 until now", "2025-03-03", "2025-03-13"),
        ("on March 8 of 2023", "2023-03-08", "2023-03-09"),
        ("in March last year", "2024-03-01", "2024-04-01"),
        ("the week before last", "2025-02-24", "2025-03-03"),
        ("prior to March 2024", "1970-01-01", "2024-03-01"),
        ("since Monday", "2025-03-10", "2025-03-13"),
        ("before 2024", "1970-01-01", "2024-01-01"),
    ],
)
def test_a_time_is_read_in_the_askers_zone(phrase, start, end):
    window = read_time(f"What broke {phrase}?", NOW).window
    bounds = [datetime.fromisoformat(each).replace(tzinfo=NOW.tzinfo) for each in (start, end)]
    assert [window.start, window.end] == bounds


def test_a_day_on_which_the_clocks_change_keeps_its_midnights():
    window = read_time("yesterday", datetime(2025, 3, 31, 9, tzinfo=ZoneInfo("Europe/Rome"))).window
    assert (window.start.isoformat(), window.end.isoformat()) == (
        "2025-03-30T00:00:00+01:00",
        "2025-03-31T00:00:00+02:00",
    )


@pytest.mark.parametrize(
    "query",
    [
        "may I deploy?",
        "error 8 may occur",
        "2023-02-31",
        "the last line",
        "what do we do on the last day of the month?",
        "deploys go out on Fridays",
        "port 2025",
        "it times out in 2000 ms",
        "see logs/2025-03-01.log",
        "the image node:latest on ubuntu-latest",
        "999 years ago",
        "1,000 days ago",
        "twenty two days ago",
        "what is due next Friday?",
        "what did I say to Jan?",
        "3 dayſ ago",
    ],
)
def test_what_names_no_time(query):
    assert read_time(query, NOW) is None


@pytest.mark.parametrize(
    ("query", "has_subject"),
    [
        ("what is the latest crash?", True),
        ("what did we last deploy?", True),
        ("what have we done recently?", False),
        ("latest", False),
    ],
)
def test_what_asks_for_the_newest(query, has_subject):
    when = read_time(query, NOW)
    assert (when.window, when.has_subject) == (None, has_subject)
