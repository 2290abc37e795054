import html
import re
from datetime import datetime, time, timedelta
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

import pytest

from tests.memories.test_deep import FAVOURED, PLAINLY_BEST, QUERY, folder  # noqa: F401
from tests.support.api import CARDS
from tests.support.isolation_cases import CITED

AUCKLAND = ZoneInfo("Pacific/Auckland")


def ask(agent, headers=None, **query):
    browser = agent.browser(headers=headers)
    browser.cookies["awareness_zone"] = AUCKLAND.key
    return browser.get(f"/memories/{agent.memory_id}/search", query)


def page(agent, **query):
    return html.unescape(ask(agent, **query).text)


def hits(agent, **query):
    found = re.findall(r'(?s)class="title plain"[^>]*>(.*?)</a>', page(agent, **query))
    return [re.sub("</?mark>", "", each) for each in found]


def test_deep_search_changes_the_order_and_says_that_it_was_deep(agent, folder):  # noqa: F811
    assert hits(agent, q=QUERY)[0] == PLAINLY_BEST
    assert hits(agent, q=QUERY, effort="deep")[0] == FAVOURED
    assert "by deep search" in page(agent, q=QUERY, effort="deep")
    assert "by deep search" not in page(agent, q=QUERY)


def test_without_its_model_a_deep_search_says_that_it_was_plain(agent, settings, tmp_path):
    settings.RERANK_MODEL = str(tmp_path)
    agent.record(PLAINLY_BEST)
    shown = page(agent, q=QUERY, effort="deep")
    assert ("This search was not deep" in shown, "by deep search" in shown) == (True, False)
    assert "1 hit for" in shown


def test_days_are_the_viewers(agent):
    day = datetime.now(AUCKLAND).date() - timedelta(days=40)
    midnight = datetime.combine(day, time(), AUCKLAND)
    for name, minutes in (("before", -1), ("within", 1), ("after", 26 * 60)):
        agent.record(f"Deploy {name}", timestamp=str(midnight + timedelta(minutes=minutes)))
    assert hits(agent, q="deploy", since=day, until=day + timedelta(days=1)) == ["Deploy within"]
    assert hits(agent, q=f"deploy on {day}")[0] == "Deploy within"
    assert f"as {day} (Pacific/Auckland)" in page(agent, q=f"deploy on {day}")
    assert "(Asia/Tokyo)" in page(agent, q="deploy yesterday", timezone="Asia/Tokyo")


def test_hits_show_tags_files_and_branch_and_are_filtered_by_file(agent):
    files = [f"src/pay/a&{n}.py" for n in range(6)]
    agent.record("Retry the charge", files=files, tags=["money"], branch="fix/tries")
    agent.record("Retry the payroll", files=["src/payroll.py"])
    shown = page(agent, q="retry", file="src/pay/")
    told = ("#money", "tags=money", "fix/tries", "files?path=src/pay/a%260.py", "and 2 more")
    assert all(each in shown for each in told)
    assert hits(agent, q="retry", file="src/pay/") == ["Retry the charge"]
    assert hits(agent, q="retry", file="src/payroll.py") == ["Retry the payroll"]
    agent.record("Retry them all", files=[f"src/pay/more/{n}.py" for n in range(60)])
    assert sorted(hits(agent, q="retry", file="src/pay")) == ["Retry the charge", "Retry them all"]
    assert "clear the filters" in page(agent, q="retry", file="docs")


@pytest.mark.parametrize("tag", ["Smith, J", '"quoted"', 'a 5" disk, or two', '["json"]'])
def test_a_click_on_any_tag_finds_its_hits(agent, tag):
    agent.record("Retry the charge", tags=[tag])
    agent.record("Retry the payroll")
    (link,) = re.findall(r'href="\?([^"]*tags=[^"]*)"', page(agent, q="retry"))
    assert hits(agent, **dict(parse_qsl(link))) == ["Retry the charge"]


def test_a_hit_that_no_longer_holds_leads_to_what_replaced_it(agent):
    said = {"knowledge_cards": [{"summary": "The cache lives for five minutes.", "key": "cache"}]}
    agent.record("We agreed that the cache lives for five minutes.", insights=said)
    card = agent.ok("GET", CARDS)["cards"][0]["id"]
    agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "The cache lives for an hour."})
    assert f'cards/{card}">See what replaced it' in page(agent, q="how long does the cache live")

    agent.record("We use Jest for tests.", timestamp="2026-01-01T00:00:00Z")
    newer = agent.record("We moved from Jest to Vitest.")["id"]
    assert f'events/{newer}">See the newer one' in page(agent, q="what do we use for tests?")

    cites = agent.card("Never raise the limit.", citations=[CITED])["id"]
    finding = {"card_id": cites, "fingerprint": "a" * 32, "found": CITED | {"state": "gone"}}
    assert "Code changed" not in page(agent, q="raise the limit")
    agent.ok("POST", "citations", {"findings": [finding]})
    assert "Code changed" in page(agent, q="raise the limit")


def test_there_is_a_way_past_the_first_hits_and_the_end_is_told(agent):
    agent.record_all(f"Zebra number {n} grazes" for n in range(110))
    assert (len(hits(agent, q="zebra")), "limit=40#hit-21" in page(agent, q="zebra")) == (20, True)
    assert len(set(hits(agent, q="zebra", limit=40))) == 40
    last = page(agent, q="zebra", limit=1000)
    assert ("The best 100 hits" in last, "goes no further" in last) == (True, True)
    assert "Show more" not in last


@pytest.mark.parametrize(
    ("field", "query"),
    [
        ("file", {"file": "/home/ada/a.py"}),
        ("since", {"since": "0002-01-01"}),
        ("until", {"until": "soon"}),
        ("until", {"since": "2026-03-01", "until": "2026-03-01"}),
        ("tags", {"tags": "x" * 300}),
        ("role", {"role": "x" * 20_000}),
        ("user_id", {"user_id": "x" * 300}),
        ("scope", {"scope": "all of it"}),
    ],
)
def test_a_bad_filter_is_explained_at_its_field(agent, field, query):
    typing = ask(agent, {"HX-Request": "true"}, q="zebra", **query)
    assert (typing.status_code, f'data-field="{field}"' in typing.text) == (400, True)
    assert "ISO" not in typing.text
    linked = ask(agent, q="zebra", **query)
    assert (linked.status_code, f'name="{field}"' in linked.text) == (400, True)
    assert "This search was not made." in linked.text
