"""Each real host against a scripted model. What counts is what the model was sent."""

import json
from pathlib import Path

import pytest

from tests.hosts.model import Model, Say
from tests.hosts.programs import ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2, write
from tests.support.programs import npm_installed

pytestmark = pytest.mark.slow

PROGRAMS = [ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2]
DECISION = 'We decided to store invoice totals as integer "cents" in Postgres.'
QUESTION = "How do we store invoice totals?"
SKILLS = ("setup", "session-start", "recall", "save", "done", "squad")


@pytest.fixture
def model():
    with Model() as running:
        yield running


@pytest.fixture(params=PROGRAMS)
def host(request, user, model):
    return request.param(npm_installed(Path(__file__).parent), user.home, model)


@pytest.fixture
def shop(user, host):
    return user.project("shop", host.name)


def test_a_decision_reaches_a_later_conversation_of_its_project_alone(user, host, model, shop):
    model.script = [Say("Noted: no floats for money.")]
    host.ask(shop.folder, DECISION)
    first = shop.events()
    assert [(x["actor"], x["source"], x["content"]) for x in first] == [
        ("user", host.name, DECISION),
        ("assistant", host.name, "Noted: no floats for money."),
    ]
    assert first[0]["session_id"] == first[1]["session_id"]

    host.ask(shop.folder, "Rename the sidebar component to Rail.")
    assert "Where we left off" in model.sent()
    assert "no floats for money" in model.sent()
    assert all(f"awareness-{name}" in json.dumps(model.turns[-1]) for name in SKILLS)

    shop.events()
    shop.memory.wait_for_vectors()
    host.ask(shop.folder, QUESTION)
    assert model.sent().count('integer "cents"') == 1
    assert first[0]["id"] in model.sent()
    assert not any('integer \\"cents' in json.dumps(each) for each in model.asides[1:])
    assert shop.said()[2:] == [
        *("Rename the sidebar component to Rail.", "Understood."),
        *(QUESTION, "Understood."),
    ]

    blog = user.project("blog")
    for folder in (blog.folder, user.repository("never-connected")):
        host.ask(folder, QUESTION)
        assert "cents" not in model.sent()
    assert blog.said() == [QUESTION, "Understood."]

    report = user.json(shop.folder, "import", "--history")
    assert (report["added"], report["known"], report["problems"]) == ({}, {"event": 6}, [])
    status = shop.status(host.name)
    assert status["last_capture"] and status["last_injection"] and not status["last_error"]


def cites(shop, file, note):
    """As a step of the script, since a conversation's opening would tell of an earlier note."""
    return lambda: shop.user.run(shop.folder, "record", "--cite", f"{file}:1", note)


def test_an_agent_is_told_of_the_files_it_opens_and_its_edits_are_recorded(host, model, shop):
    source = shop.folder / "src"
    for name in ("read", "edited", "later"):
        write(source / f"{name}.py", "old\n")
    shop.git("checkout", "-b", "one")
    before = shop.commit()
    commit = "git checkout -qb two && git -c user.name=A -c user.email=a@example.com commit -qam A"
    model.script = [
        cites(shop, "src/edited.py", "Quince is rounded down."),
        cites(shop, "src/later.py", "Medlar is never cached."),
        host.read(source / "read.py"),
        host.read(source / "edited.py"),
        host.replace(source / "edited.py"),
        host.replace(source / "missing.py"),
        *host.delegate(host.edit(source / "added.py"), host.read(source / "later.py")),
        host.shell(f"cat later.py && {commit}"),
        Say("Done."),
    ]
    host.ask(source, "Go ahead.")

    assert [model.sent(n).count("Quince is rounded down.") for n in (1, 2, -1)] == [0, 1, 1]
    # The sub-agent is told for itself, and does not use up the telling.
    after_reading = -2 if isinstance(host, Codex) else -3
    assert [model.sent(n).count("Medlar is never") for n in (after_reading, -1)] == [1, 1]
    assert shop.places() == [
        ([], before, "one"),
        (["src/edited.py", "src/added.py"], shop.git("rev-parse", "two"), "two"),
    ]
    assert not shop.status(host.name)["last_error"]


def test_a_conversation_that_goes_on_keeps_its_prompts_and_is_told_nothing_twice(host, model, shop):
    shop.card("Deploys wait for the migration job.", pinned=True)
    host.ask(shop.folder, "Rename the sidebar component to Rail.")
    host.ask(shop.folder, "Now the footer.", again=True)
    assert "Rename the sidebar" in model.sent()
    assert model.sent().count("Deploys wait for the migration job.") == 1


def test_either_half_can_be_turned_off(host, model, shop):
    shop.card("Deploys wait for the migration job.", pinned=True)
    host.ask(shop.folder, "Off the record.", AWARENESS_CAPTURE="0")
    assert "Deploys wait" in model.sent()
    host.ask(shop.folder, "On the record.", AWARENESS_INJECT="0")
    assert "Deploys wait" not in model.sent()
    assert shop.said() == ["On the record.", "Understood."]


def test_the_model_can_call_a_lean_tool(host, model, shop):
    shop.memory.record("The staging queue is called marmalade.")
    model.awaited = "awareness_recall"
    model.script = [host.call_of("awareness_recall", {"query": "staging queue"}), Say("Found.")]
    host.ask(shop.folder, "Go ahead.")
    assert "marmalade" not in model.sent(0)
    assert "called marmalade" in model.sent()


def test_the_turn_after_a_compaction_gets_the_checkpoint_and_the_working_set(host, model, shop):
    shop.card("Deploys wait for the migration job.", pinned=True)
    shop.memory.post_task("Backfill old invoices")
    model.summary = host.summary.format("The host's own summary of the invoice work.")
    model.script = [host.edit(shop.folder / "money.py"), Say("Converted.")]
    host.ask(shop.folder, f"Move invoices to cents. {DECISION}")
    host.compact(shop.folder)
    shop.events()
    note = cites(shop, "money.py", "Quince is rounded.")
    model.script = [note, host.read(shop.folder / "money.py")]
    host.ask(shop.folder, "Carry on.", again=True)
    # The file was looked up before the compaction too.
    assert model.sent().count("Quince is rounded.") == 1

    checkpoint = shop.said("context_checkpoint")[-1]
    for part in ("Objective: Move invoices", "Decisions: We decided", "Backfill old", "money.py"):
        assert part in checkpoint
    assert "The host's own summary of the invoice work." in model.sent()
    assert model.sent().count("Objective: Move invoices to cents.") == 1
    assert model.sent().count("Deploys wait for the migration job.") == 1
    (summary,) = shop.said("compaction_summary")
    assert "own summary of the invoice work" in summary
    said = shop.said()
    assert [each for each in said if "Move invoices" in each or "own summary" in each] == said[:1]


def test_a_window_that_fills_gets_a_checkpoint(host, model, shop):
    model.script = [Say("Begun.", tokens=40_000), Say("Half way.", tokens=80_000)]
    host.ask(shop.folder, "Move invoices to cents.", AWARENESS_CONTEXT_WINDOW="100000")
    assert shop.said("context_checkpoint") == []
    host.ask(shop.folder, "Go on.", again=True, AWARENESS_CONTEXT_WINDOW="100000")
    assert shop.said("context_checkpoint") == ["Objective: Move invoices to cents."]
