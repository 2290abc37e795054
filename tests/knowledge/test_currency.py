"""What holds today comes first, and what it replaced stays findable."""

from pathlib import Path

import pytest

from memories.knowledge import upkeep
from memories.search.index import packing
from tests.support import decisions
from tests.support.api import CARDS, embed_everything
from tests.support.notes import PROJECT_NOTES

OLD, NEW = "2024-01-10T10:00", "2025-12-10T10:00"
JEST, VITEST = "We use Jest for unit tests.", "We moved the unit tests from Jest to Vitest."


def store(agent, older, newer, **fields):
    agent.record_all(PROJECT_NOTES, timestamp="2023-01-01")
    for said, time in ((older, OLD), (newer, NEW)):
        if isinstance(said, str):
            agent.record(said, timestamp=time, **fields)
        else:
            turns = [
                {"content": x, "actor": ("user", "assistant")[n % 2]} for n, x in enumerate(said)
            ]
            agent.record_all(turns, timestamp=time, session_id=time)
    embed_everything()


def told(agent, prompt):
    return agent.ok("POST", "inject", {"session_id": "now", "prompt": prompt})["text"]


@pytest.mark.parametrize(
    ("question", "older", "newer"),
    [
        (
            "When do deploys go out?",
            "Deploys go out on Fridays.",
            "Deploys no longer go out on Fridays.",
        ),
        ("What do we use for unit tests?", JEST, VITEST),
        ("What do we use for unit tests?", JEST, "Jest is too slow. Let's go with Vitest."),
        (
            "Which port is the mock server on?",
            "The mock server is on port 4010.",
            "Mock server port: 4455.",
        ),
        ("Can we force-push?", "Never force-push to a branch.", "You may force-push to a branch."),
    ],
)
@pytest.mark.parametrize("session_id", ["", "one"])
def test_the_newer_leads_and_the_older_is_marked(agent, question, older, newer, session_id):
    store(agent, older, newer, session_id=session_id)
    hits = agent.recall(question)
    assert [hit["content"] for hit in hits[:2]] == [newer, older]
    assert (hits[1]["disputed_by"], hits[0]["score"] >= 0.6) == (hits[0]["id"], True)
    assert agent.recalled(question, limit=1) == [newer]
    assert (newer in told(agent, question), older in told(agent, question)) == (True, False)


def test_a_turn_that_shares_no_word_with_the_question_is_found_among_many(agent):
    agent.record_all((f"Unit {n} of the course has no exam." for n in range(80)), timestamp=OLD)
    older = ["What shall we run the unit tests with?", "I've set up Jest to run the unit tests."]
    newer = ["Jest takes ten minutes.", "It does.", "Let's go with Vitest then.", "Done."]
    store(agent, older, newer)
    packing.pack_where_due()
    assert agent.recalled("What runs the unit tests?")[0] == newer[2]
    assert "Jest to run" not in told(agent, "What runs the unit tests?")


def test_a_change_that_was_changed_again_gives_way_too(agent):
    store(agent, JEST, "Jest is too slow. Let's go with Vitest.")
    agent.record("We replaced Vitest with Bun.")
    assert agent.recalled("What do we use for unit tests?")[0] == "We replaced Vitest with Bun."


def test_the_past_still_gets_the_older_first(agent):
    store(agent, JEST, VITEST)
    for question in (
        "What did we use for unit tests before?",
        "What did we use before for unit tests?",
        "Which runner of unit tests did we use before Vitest?",
        "unit tests in January 2024",
    ):
        assert agent.recalled(question)[0] == JEST
    first = agent.recall("What do we use for unit tests?", until="2025-01-01")[0]
    assert (first["content"], "disputed_by" in first) == (JEST, False)


def test_a_time_that_the_older_is_not_from_does_not_bring_it_back(agent):
    older, newer = "Deploys go out on Fridays.", "Deploys no longer go out on Fridays."
    store(agent, older, newer)
    for question in ("Can I deploy on Friday?", "It broke yesterday. When do deploys go out?"):
        assert agent.recalled(question)[0] == newer


def test_a_question_about_the_past_is_told_the_past(agent):
    store(agent, "The mock server is on port 4010.", "The mock server is on port 4455.")
    assert "4010" in told(agent, "Which port was the mock server on before?")


def test_going_back_to_the_very_words_makes_them_current_again(agent):
    first = "The mock server is on port 4010."
    store(agent, ["Which port is the mock server on?", first], "The mock server is on port 4455.")
    agent.record(first)
    embed_everything()
    hits = {hit["content"]: hit for hit in agent.recall("Which port is the mock server on?")}
    assert ["disputed_by" in hits[x] for x in (first, first.replace("4010", "4455"))] == [
        False,
        True,
    ]


def test_a_change_that_was_taken_back_disputes_nothing(agent):
    agent.record(JEST, timestamp=OLD)
    agent.record(VITEST, insights={"knowledge_cards": [{"summary": "Tests run on Vitest."}]})
    (card,) = agent.ok("GET", CARDS)["cards"]
    agent.ok("PATCH", f"{CARDS}/{card['id']}", {"status": "archived"})
    first = agent.recall("What do we use for unit tests?")[0]
    assert (first["content"], "disputed_by" in first) == (JEST, False)


def test_one_user_does_not_change_anothers_words(agent):
    agent.record("My editor is Vim.", timestamp=OLD, user_id="one")
    agent.record("My editor is Emacs.", timestamp=NEW, user_id="another")
    assert ["disputed_by" in hit for hit in agent.recall("Which editor is mine?")] == [False, False]


def test_the_context_labels_what_is_disputed(agent):
    store(agent, JEST, VITEST)
    block = agent.context("query=What do we use for unit tests?")["rendered_context"]
    assert block.index(f"10] {VITEST}") < block.index(f"perhaps changed since] {JEST}")


def test_a_change_that_the_filter_excludes_is_not_shown(agent):
    agent.record(JEST, timestamp=OLD, user_id="one")
    agent.record("Jest is too slow. Let's go with Vitest.", timestamp=NEW, user_id="another")
    (hit,) = agent.recall("What do we use for unit tests?", user_id="one")
    assert "disputed_by" not in hit


LOOK_ALIKES = [
    (
        "database port",
        "Staging's database is on port 5432.",
        "Production's database is on port 6432.",
    ),
    (
        "What is the billing service written in?",
        "The billing service is written in Kotlin.",
        "The search service is written in Rust.",
    ),
    (
        "What do we use for unit tests?",
        JEST,
        "Should we move the unit tests to Vitest? No, not worth it.",
    ),
]


@pytest.mark.parametrize(
    ("question", "older", "newer"),
    [
        *LOOK_ALIKES,
        ("What do we use for unit tests?", JEST, ["Do we use Mocha for unit tests?", "It's Jest."]),
        (
            "billing service",
            "The billing service keeps invoices in Postgres.",
            "The billing service sends mail through Postmark.",
        ),
        (
            "billing service",
            "The billing service is written in Kotlin.",
            "The billing service is owned by Finance.",
        ),
        ("crash", "Fixed a crash in Uploader.", "Fixed a crash in Exporter."),
    ],
)
def test_a_look_alike_marks_nothing(agent, question, older, newer):
    store(agent, older, newer)
    hits = agent.recall(question)
    assert (older in [x["content"] for x in hits], [x for x in hits if "disputed_by" in x]) == (
        True,
        [],
    )


@pytest.mark.parametrize(("question", "older", "newer"), LOOK_ALIKES)
def test_cards_that_both_hold_are_no_contradiction(agent, question, older, newer):
    for said in (older, newer):
        agent.submit(knowledge_cards=[{"summary": said, "category": "decision"}])
        embed_everything()
    hits = agent.recall(question)
    assert (len(hits), [hit for hit in hits if "disputed_by" in hit]) == (2, [])


@pytest.mark.parametrize("change", ["edit", "supersede"])
def test_an_event_follows_the_card_that_outdated_it_and_is_not_injected(agent, change):
    said, now = "We agreed that the limit is 100 a minute.", "The API allows 600 requests."
    agent.record(said, insights={"knowledge_cards": [{"summary": "The limit is 100 a minute."}]})
    (card,) = agent.ok("GET", CARDS)["cards"]
    if change == "edit":
        agent.ok("PATCH", f"{CARDS}/{card['id']}", {"summary": now})
    else:
        agent.card(now, supersedes=card["id"])
    embed_everything()
    current, former = agent.recall("What is the limit a minute?")
    assert (current["content"], former["outdated_by"]) == (now, current["id"])
    assert former["score"] < 0.5 <= current["score"]
    text = told(agent, "What is the limit a minute?")
    assert ("600" in text, "100 a minute" in text) == (True, False)
    assert agent.recalled("What was the limit a minute before?")[0] == said


@pytest.mark.slow
def test_the_projects_own_manual_disputes_nothing(agent):
    for page in sorted((Path(__file__).parents[2] / "docs").rglob("*.md")):
        agent.card(page.read_text(), title=page.stem, category="page")
    embed_everything()
    upkeep.score_new_cards()
    assert agent.recall("How do I restore a backup?")[0]["title"] == "backups"
    for question in [
        "Which port does the server use?",
        "How do I import notes?",
        "What is a card?",
    ]:
        assert [hit for hit in agent.recall(question) if "disputed_by" in hit] == []
    assert "contradiction" not in str(agent.ok("GET", "insights/reviews"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least_led"), [("tuning", 0.6), ("plain", 0.85)])
def test_the_cases_that_the_rules_were_tuned_on_get_no_worse(agent, name, least_led):
    cases = decisions.read_cases(decisions.FOLDER / f"{name}.txt")
    agent.record_all(event for case in cases for event in case.events)
    embed_everything()
    outcomes = [decisions.judge(case, agent.recall) for case in cases]
    changed = sum(case.is_changed for case in cases)
    assert sum(bool(x.newer_leads) for x in outcomes) >= least_led * changed
    assert sum(bool(x.is_wronged) for x in outcomes) < 0.03 * (len(cases) - changed)
