"""The pages of cards, risks, flags and reviews."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memories.models import Card
from tests.support.api import CARDS, embed_everything
from tests.support.isolation_cases import CITED
from tests.support.shown_forms import Opened


def stored(agent, card):
    return agent.ok("GET", f"{CARDS}/{card}")


def expire(card):
    Card.across_tenants.filter(id=card).update(expires_at=timezone.now() - timedelta(minutes=1))


def clash(agent, **first):
    older = agent.card("The export job takes 2 days.", **first)["id"]
    embed_everything()
    return older, agent.card("The export job takes 3 days.")["id"]


def test_an_older_form_changes_only_what_was_typed_and_names_who_got_there_first(agent):
    card, colleague = agent.card("Use tabs.")["id"], agent.colleague("member")
    first, second = (Opened(agent, f"cards/{card}/edit") for _ in range(2))
    Opened(colleague, f"cards/{card}/edit").press("Save", summary="Use spaces.")
    agent.ok("PATCH", f"{CARDS}/{card}", {"pinned": True})
    assert "Saved. Agents see it at every start." in first.press("Save", tags="style").said
    refused = second.press("Save", summary="Use both.")
    assert refused.status_code == 409
    assert (
        "member@example.com changed this while you were editing. It is now: Use sp" in refused.said
    )
    now = stored(agent, card)
    assert (now["summary"], now["tags"], now["pinned"]) == ("Use spaces.", ["style"], True)


@pytest.mark.parametrize("button", ["Pin", "Resolve"])
@pytest.mark.parametrize("change", [{"summary": "Other words."}, {"status": "archived"}])
def test_a_button_applies_only_to_what_was_shown(agent, button, change):
    card = agent.card("The disk may fill.", category="risk")["id"]
    page = Opened(agent, f"cards/{card}")
    before = agent.ok("PATCH", f"{CARDS}/{card}", change)
    refused = page.press(button)
    assert (refused.status_code, "Test changed its" in refused.said) == (409, True)
    assert stored(agent, card)["updated_at"] == before["updated_at"]


def test_a_flag_that_says_something_new_is_not_acknowledged_unread(agent):
    flag = agent.card("The import failed.", category="flag", key="night")["id"]
    page = Opened(agent, f"cards/{flag}")
    agent.card("The backup failed.", category="flag", key="night")
    assert page.press("Acknowledge").status_code == 409
    assert "no longer see it" in Opened(agent, f"cards/{flag}").press("Acknowledge").said


def test_an_edit_of_a_card_that_was_retired_meanwhile_is_held_up(agent):
    card = agent.card("Use tabs.")["id"]
    form = Opened(agent, f"cards/{card}/edit")
    agent.ok("PATCH", f"{CARDS}/{card}/supersede")
    assert "Test marked it as superseded" in form.press("Save", summary="Use spaces.").said
    said = Opened(agent, f"cards/{card}/edit").press("Save", summary="Use spaces.").said
    assert "Saved. Agents do not see this." in said


def test_a_save_says_what_happened(agent):
    card = agent.card("Use tabs.")["id"]

    def save(**typed):
        return Opened(agent, f"cards/{card}/edit").press("Save", **typed)

    assert "Nothing was changed" in save().said
    assert "Nothing was changed" in save(tags=" , ").said
    emptied = save(summary=" ")
    assert (emptied.status_code, 'data-field="summary"' in emptied.text) == (400, True)
    assert "redacted" in save(summary="Use <private>my</private> tabs.").said
    assert "Saved." in save(title="Tabs", summary="").said
    assert Card.across_tenants.get(id=card).summary == ""


def test_a_new_card_never_changes_the_one_that_it_repeats(agent):
    card = agent.card("Use tabs.", pinned=True, tags=["style"])["id"]
    refused = Opened(agent, "cards/new").press("Save", summary="Use tabs.", tags="other")
    assert (refused.status_code, "says exactly this already" in refused.said) == (409, True)
    assert Opened(agent, f"cards/new?supersedes={card}").press("Save").status_code == 409
    now = stored(agent, card)
    assert (now["tags"], now["pinned"], now["version"]) == (["style"], True, 1)


@pytest.mark.parametrize(("key", "said"), [("", "The old card is kept"), ("k", "a new version")])
def test_superseding_keeps_the_pin_and_says_where_the_old_words_are(agent, key, said):
    card = agent.card("Use tabs.", pinned=True, key=key)["id"]
    form = Opened(agent, f"cards/new?supersedes={card}")
    assert said in form.press("Save", summary="Indent by four.").said
    assert agent.cards("pinned=true") == agent.cards() == ["Indent by four."]
    assert form.press("Save", summary="Indent by two.").status_code == 409


def test_an_expired_card_looks_so_and_cannot_be_pinned(agent):
    card = agent.card("Use tabs.", pinned=True, expires_at="2999-01-01")["id"]
    assert "Expires 1 Jan 2999" in Opened(agent, "cards").words
    expire(card)
    page = Opened(agent, f"cards/{card}")
    assert "It has expired, so agents do not see it." in page.words
    assert ("Pinned" in page.words, "Unpin" in page.buttons) == (False, False)
    lists = (Opened(agent, f"cards?status={x}").words for x in ("", "all", "expired"))
    assert ["Use tabs. Key point Expired" in each for each in lists] == [False, True, True]
    assert page.client.post(f"{page.url}/change", {"action": "pin"}).status_code == 409
    assert "no longer expires. Agents see it at every start." in page.press("Restore").said


def test_a_pin_says_when_it_does_not_fit_or_crowds_another_out(agent):
    older, middle, newer = (agent.card(f"{x} " * 3500)["id"] for x in "abc")
    assert "at every start" in Opened(agent, f"cards/{middle}").press("Pin").said
    assert "with only its title" in Opened(agent, f"cards/{newer}").press("Pin").said
    assert "only the title of 1 of the other" in Opened(agent, f"cards/{older}").press("Pin").said


def test_a_resolved_risk_does_not_look_pinned(agent):
    risk = agent.card("The disk may fill.", category="risk", pinned=True)["id"]
    assert "no longer start with it" in Opened(agent, f"cards/{risk}").press("Resolve").said
    assert "Pinned" not in Opened(agent, f"cards/{risk}").words
    found = ["disk" in Opened(agent, f"risks?status={x}").words for x in ("active", "resolved")]
    assert found == [False, True]


def test_the_history_pages_on_names_its_authors_and_loses_a_version(agent):
    card = agent.card("Step 1")["id"]
    for number in range(2, 22):
        agent.ok("PATCH", f"{CARDS}/{card}", {"summary": f"Step {number}"})
    Opened(agent.colleague("member"), f"cards/{card}/edit").press("Save", summary="Step 22")
    page = Opened(agent, f"cards/{card}")
    assert "Version 22 Current by member@example.com" in page.words
    assert "<del>2</del><ins>3</ins>" in page.html
    rest = Opened(agent, f"cards/{card}" + re.search(r'href="(\?[^"]+)" rel="next"', page.html)[1])
    assert re.findall(r"Version (\d+) by Test", rest.words) == ["2", "1"]
    assert "Version 1 is deleted." in rest.press("Delete", -1).said
    assert "says again what it said before" in page.press("Delete", -20).said
    assert agent.cards() == ["Step 21"]


def test_a_card_shows_its_code_its_doubts_and_what_it_replaced(agent):
    old = agent.card("Exports are instant.")["id"]
    older, newer = clash(agent, citations=[CITED], files=["docs/export.md"], supersedes=old)
    words = Opened(agent, f"cards/{older}").words
    place = f"{CITED['path']}:{CITED['from']}-{CITED['to']}"
    for shown in (f"{place} No change found", "docs/export.md", "takes 3 days", "are instant"):
        assert shown in words
    assert "takes 2 days. took its place" in Opened(agent, f"cards/{old}").words
    gone = {"citations": [{**CITED, "state": "gone"}]}
    Card.across_tenants.filter(id=newer).update(details=gone)
    assert f"{place} Gone" in Opened(agent, f"cards/{newer}").words
    assert "Its code has changed" in Opened(agent, "cards").words


def test_keep_only_this_hands_on_the_pin_and_the_loser_of_a_race_is_told(agent):
    clash(agent, pinned=True)
    mine, theirs = Opened(agent, "reviews"), Opened(agent.colleague("member"), "reviews")
    assert "has its pin" in theirs.press("Keep only this", 1).said
    for button in ("Keep only this", "Keep both"):
        assert "member@example.com retired “The export job takes 2" in mine.press(button).said
    assert agent.cards("pinned=true") == agent.cards() == ["The export job takes 3 days."]


def test_a_review_of_words_that_have_changed_settles_nothing(agent):
    _, newer = clash(agent)
    page = Opened(agent, "reviews")
    agent.ok("PATCH", f"{CARDS}/{newer}", {"summary": "Lunch is at noon."})
    assert "Test changed “Lunch is at noon.”" in page.press("Keep only this").said
    assert len(agent.cards()) == 2


def test_whoever_rewrites_or_confirms_a_stale_card_first_is_not_undone(agent):
    card = agent.card("The parser is recursive.", citations=[CITED])["id"]
    found = CITED | {"state": "gone"}
    gone = {"card_id": card, "fingerprint": CITED["fingerprint"], "found": found}
    agent.ok("POST", "citations", {"findings": [gone]})
    page = Opened(agent, "needs-you")
    agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "The parser is a loop."})
    assert "Test changed “The parser is a loop.”" in page.press("Retire it").said

    agent.ok("POST", "citations", {"findings": [gone]})
    mine, theirs = Opened(agent, "needs-you"), Opened(agent, "needs-you")
    theirs.press("It still holds")
    assert "Someone settled this" in mine.press("Retire it").said
    assert agent.cards() == ["The parser is a loop."]


def test_a_key_that_is_taken_is_explained_without_ids(agent):
    card = agent.card("Use tabs.", key="style", status="archived")["id"]
    agent.card("Use spaces.", key="style")
    said = Opened(agent, f"cards/{card}").press("Restore").said
    assert "“Use spaces.” has the key style now." in said


def test_a_viewer_is_offered_nothing(agent):
    card, _ = clash(agent)
    agent.ok("PATCH", f"{CARDS}/{card}", {"tags": ["second version"]})
    agent.card("Now", key="today")
    skills = [{"name": "Ship", "summary": "x"}]
    (skill,) = agent.submit(skills=skills, relations=[{"source": "a", "target": "b"}])["skill_ids"]
    agent.ok("POST", "schedules", {"name": "s", "title": "Tidy", "cron": "@daily"})
    viewer = agent.colleague("viewer")
    lists = ("cards", "risks", "reviews", "state", "pages", "journal", "graph", "schedules")
    forms = ("cards/new", f"cards/{card}/edit")
    for path in (*lists, *forms, f"cards/{card}", f"skills/{skill}", "schedules/s"):
        offered = re.findall(r'method="post"|/new\b|/edit\b|/forget\b', Opened(viewer, path).html)
        assert offered == [], path


def test_a_tag_with_a_comma_outlasts_an_edit_and_a_successor(agent):
    card = agent.card("Use tabs.", tags=["Smith, J"])["id"]
    Opened(agent, f"cards/{card}/edit").press("Save", tags='"Smith, J", style')
    assert stored(agent, card)["tags"] == ["Smith, J", "style"]
    Opened(agent, f"cards/new?supersedes={card}").press("Save", summary="Use spaces.")
    assert [x["tags"] for x in agent.ok("GET", CARDS)["cards"]] == [["Smith, J", "style"]]
