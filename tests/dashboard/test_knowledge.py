"""The pages of skills, state, pages, the journal and the graph."""

import re

import pytest

from awareness.dashboard.knowledge.drawing import short_labels
from tests.support.api import whole_database
from tests.support.shown_forms import Opened

SECRET = "The code is <private>zebra\nstripes</private>."
TODAY = 2


def add_skill(agent, name="Ship"):
    return agent.ok("POST", "skills", {"name": name, "methods": ["Build"]})["id"]


def following(page, name):
    return re.search(rf'href="(\?[^"]*{name}=[1-9][^"]*)" rel="next"', page.html)[1]


def test_two_edits_of_a_skill_both_land_unless_they_clash(agent):
    skill = add_skill(agent)
    first, second, third = (Opened(agent, f"skills/{skill}") for _ in range(3))
    Opened(agent.colleague("member"), f"skills/{skill}").press("Save", lines="Build\nTag")
    assert "member@example.com changed this" in second.press("Save", lines="Other").said
    assert "member@example.com changed its text" in third.press("Archive").said
    assert "Saved." in first.press("Save", summary="To production", pitfalls="Fridays").said
    now = agent.ok("GET", f"skills/{skill}")
    assert (len(now["methods"]), now["pitfalls"], now["status"]) == (2, ["Fridays"], "active")


def test_a_skill_says_what_happened_and_is_refused_in_plain_words(agent):
    skill, _ = add_skill(agent), add_skill(agent, "Other")

    def press(button="Save", **typed):
        return Opened(agent, f"skills/{skill}").press(button, **typed).said

    assert "Nothing was changed" in press()
    assert "Fill this in." in press(name=" ")
    assert "Another skill has this name." in press(name="other")
    assert "List the steps, or give a summary." in press(lines="")
    assert "redacted" in press(lines=SECRET)
    assert "stripes" not in whole_database()
    assert "no longer see it" in press("Archive")
    assert "do not see it until" in press("Pin")


def test_a_section_is_saved_cut_emptied_and_written_again(agent):
    def save(text):
        return Opened(agent, "state").press("Save", TODAY, summary=text).said

    assert "Nothing was changed" in save("")
    assert "redacted" in save(SECRET)
    assert "only its first 4,000 bytes" in save("é" * 2001)
    assert "Too long" in Opened(agent, "state").words
    stale = Opened(agent.colleague("member"), "state")
    assert "is emptied" in save("")
    assert agent.cards() == []
    assert "@example.com emptied this" in stale.press("Save", TODAY, summary="Mine").said
    assert "“Today” is saved. Agents see it at every start." in save("Ship")


def test_a_section_that_was_empty_does_not_overwrite_what_came_meanwhile(agent):
    page = Opened(agent, "state")
    agent.card("By an agent", key="today")
    assert "Test changed this" in page.press("Save", TODAY, summary="Mine").said
    assert agent.cards() == ["By an agent"]


def test_a_new_page_never_overwrites_and_tells_of_redaction(agent):
    page = Opened(agent, "pages")
    assert "redacted" in page.press("Create the page", name="Sam", content=SECRET).said
    refused = page.press("Create the page", name=" sam", content="Other")
    assert (refused.status_code, 'data-field="name"' in refused.text) == (409, True)
    assert "The code is" in agent.ok("GET", "pages/people/sam")["summary"]
    assert ["Sam" in Opened(agent, f"pages?query={x}").words for x in ("SA", "x")] == [True, False]


def test_a_page_whose_title_is_emptied_goes_by_its_name(agent):
    page = agent.ok("PUT", "pages/people/sam", {"title": "Samuel", "content": "## Tools"})["id"]
    Opened(agent, f"cards/{page}/edit").press("Save", title="")
    assert agent.ok("GET", "pages/people/sam")["title"] == "sam"


def test_the_journal_tells_of_redaction_and_of_a_repeat(agent):
    member = agent.colleague("member")

    def add():
        return Opened(member, "journal").press("Add", topic="Ops", content=SECRET).said

    assert re.search("Added under “Ops”.*redacted", add())
    assert "not added again" in add()
    assert len(agent.contents()) == 1
    assert re.search(
        r"Ops member@example.com \d+ \w+ 20\d\d.* The code is", Opened(agent, "journal").words
    )


def test_every_topic_can_be_reached(agent):
    entries = [{"content": f"Entry {n}", "metadata": {"topic": f"t{n:02}"}} for n in range(35)]
    odd = [
        {"content": f"Odd {x}", "metadata": {"topic": x}} for x in ("T00", "long " * 900, None, 7)
    ]
    agent.record_all([*entries, *odd])

    def topics(page):
        return re.findall(
            r">(\w+)</a>", page.html.partition('aria-label="Topics"')[2].partition("</nav>")[0]
        )

    first = Opened(agent, "journal")
    second = Opened(agent, "journal" + following(first, "topics"))
    assert [x.lower() for x in topics(first) + topics(second)] == [
        "7",
        *(f"t{n:02}" for n in range(35)),
    ]
    assert topics(Opened(agent, "journal?find=34")) == ["t34"]
    assert Opened(agent, "journal?topic=t00").html.count('id="entry-') == 2


def test_every_entity_and_relation_can_be_reached_and_deleted(agent):
    agent.submit(relations=[{"source": "hub", "target": f"n{n:02}"} for n in range(35)])
    hub = Opened(agent, "graph/hub")
    rest = Opened(agent, "graph/hub" + following(hub, "offset"))
    assert [x.html.count('id="relation-') for x in (hub, rest)] == [20, 15]
    more = Opened(agent, "graph" + following(Opened(agent, "graph?entities=0"), "entities"))
    assert 'n34<span class="quiet">1</span>' in more.html

    assert "The relation is deleted." in rest.press("Delete", -1).said
    assert "changed its relations" in hub.press("Delete this entity").said
    assert "“hub” is deleted" in Opened(agent, "graph/hub").press("Delete this entity").said
    assert agent.ok("GET", "graph/entities")["total"] == 35


@pytest.mark.parametrize(
    "names",
    [
        [f"services/payments/src/handlers/{x}.py" for x in ("refund", "charge", "__init__")],
        [f"packages/{x}/src/components/forms/fields/index.ts" for x in ("web", "admin", "web2")],
        [f"The nightly job that exports the {x} ledger" for x in ("sales", "stock")],
        [f"com.example.shop.{x}.AbstractPaymentGatewayFactory" for x in ("eu", "us")],
        ["a" * length for length in (30, 31, 60)],
    ],
)
def test_long_names_get_short_labels_that_differ(names):
    labels = short_labels(names)
    assert len({*labels.values()}) == len(names)
    assert max(map(len, labels.values())) <= 23


def test_the_label_of_a_path_is_its_end():
    assert [*short_labels(["services/payments/src/refund.py"]).values()] == ["…/src/refund.py"]
