"""The timeline."""

import html
import re

from tests.support.history_pages import (
    get,
    words,
)


def test_the_timeline_has_the_viewers_days(agent):
    agent.record("Late.", timestamp="2025-03-01T23:30:00Z")
    agent.record("Early.", timestamp="2025-03-02T01:00:00Z")
    assert "Late." not in get(agent, "timeline")
    for zone, day, time in (("Asia/Kolkata", 2, "05:00"), ("America/New_York", 1, "18:30")):
        page = words(get(agent, "timeline", zone))
        assert re.search(
            rf"{day} Mar 2025 2 events .* {day} March 2025 .*Early. {time} .*Late.", page
        )


def test_the_list_of_days_leads_to_every_day(agent):
    days = [f"{2020 + n}-06-01" for n in range(6)] + [f"2019-01-{n + 1:02}" for n in range(20)]
    agent.record_all({"content": day, "timestamp": f"{day}T10:00Z"} for day in days)
    seen, path = set(), "timeline"
    while path:
        page = get(agent, path)
        seen |= {*re.findall(r"day=([\d-]+)", page)}
        path = (more := re.search(r'href="([^"]+)">Earlier days', page)) and f"timeline{more[1]}"
    assert (seen, "Later days" in page) == ({*days}, True)
    assert "Nothing happened on 1 May 2020" in get(agent, "timeline?day=2020-05-01")
    assert "1 January 2019" in get(agent, "timeline?day=1000-01-01", "Pacific/Auckland")


def test_a_long_day_pages_on_and_has_each_entry_once(agent):
    notes = [{"content": f"Note {n}."} for n in range(70)]
    spoken = [{"content": f"Turn {n}.", "session_id": "s"} for n in range(2)]
    events = [spoken[0], *notes, spoken[1]]
    agent.record_all(
        each | {"timestamp": f"2026-03-01T10:{n // 60:02}:{n % 60:02}Z"}
        for n, each in enumerate(events)
    )
    first = get(agent, "timeline")
    onward = html.unescape(re.search(r'href="([^"]+)" rel="next"', first)[1])
    both = first + get(agent, f"timeline{onward}")
    assert re.findall(r"(?:Note|Turn) \d+", both) == [
        "Turn 0",
        *(f"Note {69 - n}" for n in range(70)),
    ]


def test_a_journal_entry_shows_its_text_on_the_timeline(agent):
    agent.ok("POST", "journal", {"topic": "deploys", "content": "Edit __init__.py first."})
    assert "deploys: Edit __init__.py first." in words(get(agent, "timeline"))


def test_the_timeline_does_not_open_on_a_day_that_a_wrong_clock_gave(agent):
    agent.record("From the future.", timestamp="2999-01-01T10:00Z")
    assert "From the future." in get(agent, "timeline")
    agent.record("Of today.")
    page = get(agent, "timeline")
    assert ("Of today." in page, "?day=2999-01-01" in page) == (True, True)
