"""Conversations, deletions, the timeline and the preview, through Django's client."""

import html
import json
import re
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.db.models import F

from memories.events import exchanges
from memories.models import Card, Injection
from tests.support.api import CARDS, embed_everything, whole_database
from tests.support.chats import Chat
from tests.support.statements import statements

CENTS = "We decided to store invoice totals as integer cents in Postgres."
DECIMALS = "We store invoice totals as decimals in Postgres."
QUESTION = "How do we store invoice totals?"
OWN_CARDS = f"/api/v1/memories/personal/{CARDS}"


def chat(agent, session="s", **options):
    return Chat(partial(agent.ok, "POST"), session, **options)


def get(agent, path, zone="UTC"):
    browser = agent.browser()
    browser.cookies["awareness_zone"] = zone
    response = browser.get(f"/memories/{agent.memory_id}/{path}")
    assert response.status_code == 200, response.text
    return response.text.partition("<main")[2].partition("</main>")[0]


def post(agent, path, **form):
    return agent.browser().post(f"/memories/{agent.memory_id}/{path}", form, follow=True)


def words(markup):
    markup = re.sub(r"(?s)<form.*?</form>", "", markup)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def exchanges_in(page):
    return [*map(words, page.split('<div class="exchange">')[1:])]


def told_now(agent):
    embed_everything()
    return chat(agent, uuid4().hex).ask(prompt=QUESTION, record="nothing")["text"]


@pytest.fixture
def card(agent):
    made = agent.card(CENTS, category="decision")["id"]
    embed_everything()
    return made


@pytest.fixture
def event(agent):
    (made,) = agent.record(CENTS, session_id="earlier", actor="assistant")["ids"]
    embed_everything()
    return made


def test_the_list_is_newest_first_and_pages_on(agent):
    assert "No conversations yet" in get(agent, "conversations")
    for n in range(21):
        agent.record(f"Older {n}", session_id=f"old{n}", timestamp=f"2026-01-{n + 1:02}T10:00Z")
    talk = chat(agent, "a/b?c", host="claude-code")
    talk.exchange("Mend <b>it</b>", "Done.", files=["src/a b.py"], branch="fix/vat")
    page = get(agent, "conversations")
    assert re.match(
        r".*Conversations Mend <b>it</b> Claude Code Branch fix/vat 2 turns .* src/a b.py Older 20",
        words(page),
    )
    assert ("?id=a%2Fb%3Fc" in page, "?path=src/a%20b.py" in page) == (True, True)
    assert ("Older 1 " in words(page), "offset=20" in page) == (False, True)
    assert re.findall(r"Older \d+", get(agent, "conversations?offset=20")) == ["Older 1", "Older 0"]


def test_each_prompt_has_what_it_was_told_and_nothing_differs_from_no_record(agent, card):
    agent.card("Deploys wait.", pinned=True)
    talk = chat(agent)
    talk.ask(opening="start", token_budget=250)
    talk.told = {}
    talk.exchange("continue", "One.")
    talk.prompt(QUESTION)
    agent.card("Never round twice.", category="pitfall", files=["money.py"])
    talk.ask(files=["money.py"])
    talk.ask(files=["nothing.py"])
    talk.say("assistant", "In cents.")
    talk.say("user", "continue")
    page = get(agent, "session?id=s")
    before = words(page.partition('<div class="exchange">')[0])
    assert re.search(r"kept for 30 days.* Told at the start .* Pinned Deploys wait", before)
    first, second, third = exchanges_in(page)
    assert "Told nothing for this prompt." in first
    assert re.search(rf"Matched the prompt · score [01]\.\d\d {CENTS}", second)
    assert re.search("Told on opening a file .* Never round twice", second)
    assert second.count("opening a file") == 1
    assert "No record of what was told for this prompt." in third


@pytest.mark.parametrize(
    "prompt",
    [
        pytest.param(f"{QUESTION} password=hunter2hunter2 <private>x</private>", id="redacted"),
        pytest.param(f"{QUESTION} {'and so on ' * 900}", id="long"),
    ],
)
def test_a_prompt_finds_its_record_by_its_words_whatever_the_clocks_say(agent, prompt):
    talk = chat(agent)
    talk.ask(prompt=prompt[:3000] + " " + prompt[3000:][-3000:])
    talk.at -= timedelta(days=1)
    talk.say("user", prompt)
    (only,) = exchanges_in(page := get(agent, "session?id=s"))
    assert ("Told nothing" in only, "not stored here" in page) == (True, False)


def test_a_record_whose_prompt_is_not_stored_stands_apart(agent):
    talk = chat(agent)
    talk.say("user", "Hello.")
    talk.ask(prompt="/review")
    assert re.search("No record of what .* not stored here", words(get(agent, "session?id=s")))


def test_the_same_words_on_two_pages_each_keep_their_own_record(agent):
    talk = chat(agent)
    talk.ask(opening="start")
    talk.say("assistant", "Hello.")
    for n in range(27):
        talk.prompt("continue") if n % 2 == 0 else talk.say("user", "continue")
        talk.say("assistant", f"Answer {n}.")
    pages = [get(agent, f"session?id=s&offset={n}") for n in (0, 50)]
    recorded = ["Told no" in x for page in pages for x in exchanges_in(page) if "User" in x]
    assert recorded == [n % 2 == 0 for n in range(27)]
    assert [page.count("at the start") for page in pages] == [1, 0]
    assert sum(len(re.findall("Told no[a-z ]+ for this prompt", x)) for x in pages) == 14


def test_a_page_says_so_if_it_cannot_hold_every_record(agent, monkeypatch):
    monkeypatch.setattr(exchanges, "MOST_RECORDS", 1)
    talk = chat(agent)
    talk.prompt("yes"), talk.prompt("no")
    page = get(agent, "session?id=s")
    assert ("too much for this page" in page, "No record of" in page) == (True, False)


def test_a_record_that_is_too_old_is_not_shown_even_before_it_is_purged(agent, card, settings):
    settings.INJECTION_DAYS = 7
    chat(agent).prompt(QUESTION)
    Injection.across_tenants.update(created_at=F("created_at") - timedelta(days=8))
    page = words(get(agent, "session?id=s"))
    assert ("There is no record" in page, "for 7 days" in page, CENTS in page) == (
        True,
        True,
        False,
    )


def test_an_item_says_what_has_become_of_it(agent, card):
    chat(agent).prompt(QUESTION)

    def shown():
        return exchanges_in(get(agent, "session?id=s"))[0]

    agent.ok("PATCH", f"{CARDS}/{card}", {"tags": ["money"], "pinned": True})
    assert "since" not in shown()
    agent.ok("PATCH", f"{CARDS}/{card}", {"summary": DECIMALS})
    assert f"Changed since {DECIMALS} It then said: {CENTS}" in shown()
    agent.card("Totals are floats.", supersedes=card)
    assert re.search("Outdated since .* What holds now: Totals are floats. Delete", shown())
    agent.ok("POST", "content/delete", {"ids": [card]})
    assert ("Deleted since" in shown(), "Postgres" in shown()) == (True, False)


def test_a_personal_preference_is_shown_and_put_right_by_its_owner_alone(agent):
    member = agent.colleague("member").narrowed(personal=True)
    own = member.ok("POST", OWN_CARDS, {"summary": "I like tabs."})["id"]
    talk = chat(member)
    talk.ask(opening="start")
    talk.say("user", "Hello.")
    theirs = get(agent, "session?id=s")
    assert ("only its owner sees" in theirs, "tabs" in theirs, own in theirs) == (
        True,
        False,
        False,
    )
    for route in ("correct", "outdate", "forget"):
        assert post(agent, route, id=own, summary="Spaces.").status_code == 404

    assert "I like tabs." in get(member, "session?id=s")
    post(member, "correct", id=own, summary="I like spaces.")
    assert member.ok("GET", f"{OWN_CARDS}/{own}")["summary"] == "I like spaces."
    assert "I like spaces." in get(member, f"forget?id={own}")
    post(member, "forget", id=own)
    assert "I like" not in whole_database()


def test_a_viewer_is_offered_nothing(agent, card, event):
    chat(agent).prompt(QUESTION)
    viewer = agent.colleague("viewer")
    for path in ("session?id=s", f"events/{event}", f"forget?id={card}"):
        assert not re.search("<form|/forget|Correct", get(viewer, path)), path


@pytest.mark.parametrize("wrong", ["card", "event"])
def test_what_is_corrected_is_told_in_its_new_words(agent, wrong, request):
    wrong = request.getfixturevalue(wrong)
    chat(agent).prompt(QUESTION)
    for text, advice in ((" ", "Say what is true"), (CENTS, "Change the text first")):
        assert advice in post(agent, "correct", id=wrong, summary=text).text
    assert post(agent, "correct", id=wrong, summary=DECIMALS).status_code == 200
    assert (DECIMALS in (told := told_now(agent)), "cents" in told) == (True, False)
    assert DECIMALS in exchanges_in(get(agent, "session?id=s"))[0]


@pytest.mark.parametrize("wrong", ["card", "event"])
def test_what_is_marked_outdated_is_kept_and_no_longer_told(agent, wrong, request):
    wrong = request.getfixturevalue(wrong)
    chat(agent).prompt(QUESTION)
    assert "Marked as outdated" in post(agent, "outdate", id=wrong).text
    assert told_now(agent) == ""
    assert f"Outdated since {CENTS}" in exchanges_in(get(agent, "session?id=s"))[0]
    for route in ("outdate", "correct"):
        late = post(agent, route, id=wrong, summary=DECIMALS)
        assert (late.status_code, "example.com outdated this" in words(late.text)) == (409, True)


def test_a_correction_says_what_was_redacted_and_what_agents_will_not_get(agent):
    card = agent.card("Deploys wait.", title="Deploys", pinned=True)["id"]
    said = post(agent, "correct", id=card, summary="Use ghp_" + "q7zr2mxv9kpl" * 3).text
    assert ("was redacted" in said, "q7zr2mxv9kpl" in whole_database()) == (True, False)
    assert "does not fit" in post(agent, "correct", id=card, summary="Wait. " * 3000).text


def test_an_outdated_event_can_be_brought_back_outdated_again_and_deleted(agent, event):
    post(agent, "outdate", id=event)
    post(agent, "forget", id=Card.across_tenants.get().id)
    assert CENTS in told_now(agent)
    post(agent, "outdate", id=event)
    assert told_now(agent) == ""
    post(agent, "forget", session="earlier")
    assert "integer cents" not in whole_database()


def test_a_skill_that_is_outdated_is_archived(agent):
    agent.submit(skills=[{"name": "Deploy", "methods": ["Run the playbook"]}])
    (skill,) = chat(agent).ask(opening="start")["ids"]
    post(agent, "outdate", id=skill)
    assert agent.ok("GET", f"skills/{skill}")["status"] == "archived"


def test_a_deletion_is_shown_beforehand_in_words_and_changes_nothing(agent):
    chat(agent).exchange("Count the zebras.", "Twelve.")
    agent.record("Hi.", session_id="s", insights=["Zebras are striped.", "Lions roar."])
    agent.record("Ho.", session_id="other", insights=["Lions roar."])
    checkpoint = {"external_id": "c", "session_id": "s"}
    agent.ok("POST", "import", {"type": "checkpoint", "records": [checkpoint]})
    agent.stay_signed_in()
    get(agent, "conversations")
    before = whole_database()
    going, staying = words(get(agent, "forget?session=s")).split("What will stay")
    assert whole_database() == before
    assert ("its 4 events" in going, "Card Zebras are striped." in going) == (True, True)
    assert "Card Lions roar. Another source said the same." in staying
    assert not re.search("[0-9a-f]{8}", going + staying)

    answer = agent.ok("GET", "content?actor=assistant&session_id=s")
    answer = next(each["id"] for each in answer if each["content"] == "Twelve.")
    assert "Checkpoint Objective: Count" in words(get(agent, f"forget?id={answer}"))


def test_what_may_have_come_from_a_conversation_is_listed_apart_and_pages_on(agent):
    agent.record("Hi.", session_id="s")
    agent.record_all(f"Note {n}." for n in range(60))
    page = get(agent, "forget?session=s")
    assert (words(page).count("does not say where it came from"), "doubts=0" in page) == (5, True)
    every = get(agent, "forget?session=s&doubts=0") + get(agent, "forget?session=s&doubts=50")
    assert len({*re.findall(r"Note \d+", every)}) == 60
    agent.record("Saved meanwhile, and no reason to refuse.")
    shown = re.search(r'name="foreseen" value="(\w+)"', page)[1]
    assert "is deleted" in post(agent, "forget", session="s", foreseen=shown).text


def test_deleting_a_card_says_that_its_source_stays(agent):
    (card,) = agent.record("Zebras, I hear.", insights=["Zebras are striped."])["card_ids"]
    staying = words(get(agent, f"forget?id={card}")).partition("What will stay")[2]
    assert "Event Zebras, I hear. The card was drawn from this" in staying


@pytest.mark.parametrize("meanwhile", ["a turn", "a card", "an edit"])
def test_a_deletion_that_has_changed_since_it_was_shown_is_refused(agent, meanwhile):
    (card,) = agent.record("Hi.", session_id="s", insights=["Zebras are striped."])["card_ids"]
    chosen = {"id": card} if meanwhile == "an edit" else {"session": "s"}

    def shown():
        page = get(agent, "forget?{}={}".format(*next(iter(chosen.items()))))
        return re.search(r'name="foreseen" value="(\w+)"', page)[1]

    first = shown()
    if meanwhile == "a turn":
        agent.record("More.", session_id="s")
    elif meanwhile == "a card":
        agent.card("Lions roar.", session_id="s")
    else:
        agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "Zebras are fast."})
    refused = post(agent, "forget", foreseen=first, **chosen)
    assert (refused.status_code, "has changed since you looked" in refused.text) == (409, True)
    assert agent.cards()
    assert "is deleted" in post(agent, "forget", foreseen=shown(), **chosen).text
    assert agent.cards() == []


@pytest.mark.parametrize(
    "onward", ["//example.com/", "https://example.com/", "javascript:x", "/\\example.com", ""]
)
def test_a_deletion_leads_to_no_other_site(agent, card, onward):
    assert "example.com" not in get(agent, f"forget?id={card}&next={onward}&back={onward}")
    done = post(agent, "forget", id=card, next=onward)
    assert done.redirect_chain == [(f"/memories/{agent.memory_id}/cards", 302)]


def test_a_line_break_in_the_way_on_is_no_reason_to_fail(agent, card):
    assert post(agent, "forget", id=card, next="/a\nb").redirect_chain == [("/a%0Ab", 302)]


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


def previewed(agent, query):
    return [
        *map(html.unescape, re.findall(r"(?s)<pre>(.*?)</pre>", get(agent, f"preview?{query}")))
    ]


def test_the_preview_is_what_hooks_are_told_and_leaves_no_record(agent, event):
    me = agent.narrowed(personal=True)
    me.ok("POST", OWN_CARDS, {"summary": "I like tabs."})
    agent.card("Use <b>tabs</b>.", pinned=True)
    agent.card("Alice pays late.", user_id="alice")
    embed_everything()
    both, for_alice = previewed(agent, f"query={QUESTION}"), previewed(agent, "user_id=alice")
    assert Injection.across_tenants.count() == 0
    talk = chat(me)
    assert both == [talk.ask(opening="start")["text"], talk.ask(prompt=QUESTION)["text"]]
    assert ("I like tabs." in both[0], CENTS in both[1]) == (True, True)
    bound = agent.narrowed(only_memory_id=agent.memory_id, only_user_id="alice")
    assert for_alice == [chat(bound, "t").ask(opening="start")["text"]]


def test_the_preview_is_also_what_an_agent_gets_that_asks(agent):
    agent.card("Use <b>tabs</b>.", pinned=True)
    rendered = agent.context("render=true&query=tabs")["rendered_context"]
    assert previewed(agent, "form=context&query=tabs") == [rendered]
    shown, given = json.loads(*previewed(agent, "form=json")), agent.tool("awareness_init")
    assert {name for name in given if given[name] != shown[name]} == {"generated_at", "session_id"}


@pytest.mark.parametrize("path", ["conversations", "session?id=s"])
def test_a_page_takes_no_more_statements_for_more_rows(agent, card, path):
    agent.stay_signed_in()

    def cost(sessions):
        for session in sessions:
            chat(agent, session).exchange(QUESTION, f"Answer {uuid4()}")
        get(agent, path)
        return len(statements(lambda: get(agent, path)))

    assert cost("s") == cost("sstuv")


@pytest.mark.parametrize(
    "path", ["conversations?", "session?id=s&", "forget?session=s&", "preview?"]
)
def test_odd_parameters_never_break_a_page(agent, path):
    agent.stay_signed_in()
    chat(agent).exchange("Hello.", "Hi.")
    for name in ("offset", "id", "going", "next", "query", "user_id"):
        for value in ("%00", "-1", "9" * 300):
            address = f"/memories/{agent.memory_id}/{path}{name}={value}"
            assert agent.browser().get(address).status_code in (200, 400, 404)


@pytest.mark.parametrize("route", ["outdate", "correct"])
def test_putting_an_event_right_names_the_card_that_still_tells_it(agent, event, route):
    assert "still told" not in post(agent, route, id=event, summary=DECIMALS).text
    drawn = {"knowledge_cards": [{"title": "Deploy day", "summary": "Deploys are on Fridays."}]}
    source = agent.record("We deploy on Fridays.", insights=drawn)["id"]
    said = post(agent, route, id=source, summary="We deploy on Mondays.").text
    assert "still told a card drawn from it: “Deploy day”." in said


def test_an_event_that_was_marked_outdated_is_shown_so_and_has_no_successor(agent):
    turn = {"session_id": "s", "actor": "assistant", "source": "codex", "files": ["money.py"]}
    event = agent.record(CENTS, **turn)["id"]
    assert "Outdated" not in get(agent, "files?path=money.py")
    post(agent, "outdate", id=event)
    assert "Conversation Codex Outdated" in words(get(agent, "files?path=money.py"))
    hits = get(agent, "search?q=invoice")
    assert ("nothing has replaced it" in hits, "See what replaced it" in hits) == (True, False)
    assert "To undo that, open its card" in words(get(agent, f"events/{event}"))


def test_the_timeline_does_not_open_on_a_day_that_a_wrong_clock_gave(agent):
    agent.record("From the future.", timestamp="2999-01-01T10:00Z")
    assert "From the future." in get(agent, "timeline")
    agent.record("Of today.")
    page = get(agent, "timeline")
    assert ("Of today." in page, "?day=2999-01-01" in page) == (True, True)
