import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from awareness.dashboard.markup import difference, highlighted, markdown
from memories.search.analysis import analyse
from squads.schedules.firing import fire_due

LISTS = ["board", "search", "timeline", "cards", "risks", "flags", "skills", "reviews", "graph"]
LISTS += ["journal", "pages", "schedules"]


def get(agent, path):
    return agent.browser().get(f"/memories/{agent.memory_id}/{path}".rstrip("/"))


def post(agent, path, **form):
    return agent.browser().post(f"/memories/{agent.memory_id}/{path}", form)


@pytest.mark.parametrize("path", LISTS)
def test_an_empty_page_says_what_to_do(agent, path):
    assert re.search('class="empty"|No tasks yet', get(agent, path).text)


@pytest.mark.slow
@pytest.mark.parametrize("path", LISTS)
def test_odd_parameters_never_break_a_page(agent, path):
    agent.stay_signed_in()
    agent.record("note", insights={"knowledge_cards": ["card"], "entities": ["thing"]})
    names = ("q", "query", "day", "offset", "limit", "since", "status", "scope", "tags", "role")
    for name in names:
        for value in ("%00", "-1", "9" * 30):
            assert get(agent, f"{path}?q=x&{name}={value}").status_code in (200, 400)


def test_a_large_board_costs_what_a_small_one_does(agent):
    def cost():
        with CaptureQueriesContext(connection) as captured:
            page = browser.get(f"/memories/{agent.memory_id}/board/columns").text
        return len(captured), page.count('class="task"')

    browser = agent.browser()
    agent.post_tasks([f"Task {n}" for n in range(30)])
    cost()
    small = cost()
    agent.post_tasks([f"Later {n}" for n in range(1000)])
    assert cost() == small
    assert get(agent, "board?q=later 999").text.count('class="task"') == 1


def test_many_schedules_cost_what_one_does_and_each_shows_its_last_run(agent):
    def add_and_fire(name, days):
        agent.ok("POST", "schedules", {"title": name, "cron": "@daily"})
        fire_due(timezone.now() + timedelta(days=days))
        with CaptureQueriesContext(connection) as captured:
            page = get(agent, "schedules").text
        return len(captured), re.findall(r"Last run (\w+)", page)

    queries, shown = add_and_fire("a", 1)
    assert shown == ["posted"]
    assert add_and_fire("b", 2) == (queries, ["skipped", "posted"])


def test_the_graph_lists_the_best_connected_without_a_held_cursor(agent, monkeypatch):
    # Outside a transaction, such a cursor does not survive PgBouncer.
    monkeypatch.setattr(connection, "chunked_cursor", None)
    agent.submit(relations=[{"source": x, "target": y} for x, y in ("ab", "bc", "db", "cd")])
    listed = re.findall(r'>(\w)<span class="quiet">(\d)</span></a>', get(agent, "graph").text)
    assert listed == [("b", "3"), ("c", "2"), ("d", "2"), ("a", "1")]


def test_a_dropped_card_is_found_and_restored(agent):
    card = agent.card("Seemed trivial.", durability_score=0.1)["id"]
    assert ["trivial" in get(agent, x).text for x in ("cards", "cards?status=dropped")] == [
        False,
        True,
    ]
    post(agent, f"cards/{card}/change", action="restore")
    assert agent.cards() == ["Seemed trivial."]


def test_state_and_skills_are_edited_and_a_stale_form_is_refused(agent):
    post(agent, "state", key="today", summary="One\r\nTwo")
    agent.card("By an agent", key="today")
    assert post(agent, "state", key="today", summary="Stale", version=1).status_code == 409
    steps = [{"description": "Build", "tool_hint": "make"}]
    (skill,) = agent.submit(skills=[{"name": "Ship", "methods": steps}])["skill_ids"]
    post(agent, f"skills/{skill}", name="Release", lines="Build")
    assert agent.ok("GET", f"skills/{skill}")["methods"] == [{"step": 1, **steps[0]}]
    post(agent, f"skills/{skill}", lines="Build\r\nTag")
    assert [x.get("tool_hint") for x in agent.ok("GET", f"skills/{skill}")["methods"]] == [
        "make",
        None,
    ]
    assert post(agent, f"skills/{skill}", lines="Stale", revision="earlier").status_code == 409


def test_a_person_overrules_a_holder_only_on_purpose(agent):
    task = agent.post_task("Held")
    agent.claim(task, "worker-1")
    move = {"status": "failed", "expect_status": "claimed"}
    assert "worker-1 holds this task" in post(agent, f"tasks/{task}/change", **move).text
    post(agent, f"tasks/{task}/change", **move, force="true")
    assert agent.task(task)["status"] == "failed"


def test_a_post_needs_its_token_and_a_page_needs_a_sign_in(agent):
    strict = agent.browser(enforce_csrf_checks=True)
    assert strict.post(f"/memories/{agent.memory_id}/state", {"key": "today"}).status_code == 403
    assert (
        Client().get(f"/memories/{agent.memory_id}/board/stream").url.startswith("/accounts/login/")
    )
    assert "no such page" in Client().get("/nothing", headers={"Accept": "text/html"}).text
    assert (
        "Set a password first"
        in agent.browser().get("/accounts/2fa/totp/activate/", follow=True).text
    )


def test_markup():
    rendered = markdown("**b** <b>x</b> ![a](https://example.com/a.png) [j](javascript:x)")
    assert "<strong>b</strong> &lt;b&gt;x" in rendered
    assert not re.search('<img|href="javascript', rendered)
    marked = highlighted("<i> retries of 支付回调", analyse("retry 回调"))
    assert (
        re.sub("</mark><mark>", "", marked)
        == "&lt;i&gt; <mark>retries</mark> of 支付<mark>回调</mark>"
    )
    assert difference("a <b>", "a c") == "<span>a </span><del>&lt;b&gt;</del><ins>c</ins>"
    assert difference("a b\n" * 9000, "a c\n" * 9000).count("<del>") == 1


def test_a_form_saves_what_it_shows(agent):
    card = agent.card(
        "Use MySQL for all.", title="Use MySQL", tags=["a, b"], category="risk", mitigation="x"
    )["id"]
    form = get(agent, f"cards/{card}/edit").text
    assert 'name="title" value="Use MySQL"' in form
    assert 'name="tags" value="&quot;a, b&quot;"' in form
    typed = {"title": "", "summary": "Use Postgres.", "tags": '"a, b"', "mitigation": ""}
    post(agent, f"cards/{card}/edit", **typed)
    saved = agent.ok("GET", f"insights/knowledge-cards/{card}")
    assert (saved["title"], saved["tags"], saved["mitigation"]) == ("Use Postgres.", ["a, b"], "")

    section = agent.card("By an agent", key="human", tags=["kept"])["id"]
    assert post(agent, "state", key="human", summary="Unaware", version="").status_code == 409
    post(agent, "state", key="human", summary="Aware", version=1)
    assert agent.ok("GET", f"insights/knowledge-cards/{section}")["tags"] == ["kept"]
