"""`awareness redact`, on what was stored while the rules caught nothing."""

import json
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from django.apps import apps
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Sum

from awareness.accounts.members import rename_workspace
from awareness.cli import importing, redacting
from awareness.core.models import IdempotencyRecord
from awareness.core.redaction import Redactor
from awareness.workflows.redacting import columns, sweep
from billing.models import Usage
from memories.models import Card, Event, Memory, Passage, Thread, Vector
from memories.search.index import packing
from tests.archive.conftest import InProcess
from tests.support.api import CARDS, embed_everything, whole_database
from tests.support.furnishing import furnish

VALUE = "q7zr2mxv9kpl4tn8byc1hsj5wd3fg6ae0uoi"
SECRET, OTHER = f"ghp_{VALUE}", f"ghp_{VALUE[:20]}{VALUE[:16]}"
IDS = {"session_id": SECRET, "user_id": SECRET}


@contextmanager
def in_the_past():
    with patch.object(Redactor, "_redact", lambda self, text, mark: text):
        yield


@pytest.fixture
def redact(capsys):
    def run(memory_id=None, *, dry_run=False):
        redacting.redact(memory_id, dry_run=dry_run, as_json=True)
        printed = capsys.readouterr().out
        assert VALUE[:12] not in printed
        return json.loads(printed)

    return run


def is_stored():
    """The rows that hold it, so that a failure shows them."""
    return [row for row in whole_database().lower().splitlines() if VALUE[:12] in row]


def write_everywhere(agent):
    said = f"The deploy uses {SECRET} today"
    event = {"title": said, "tags": [SECRET], "metadata": {SECRET: said}, "actor": SECRET}
    agent.record(said, external_id=SECRET, **event, **IDS)
    agent.record(f"Said again: {said}", **IDS)
    for summary in (said, f"{'Long ' * 12}{SECRET} and more"):
        agent.card(summary, key=SECRET, tags=[SECRET], **IDS)
    for session in ("one", "two"):
        agent.submit(
            skills=[{"name": SECRET, "summary": said, "methods": [f"{session} {said}"]}],
            relations=[{"source": x, "predicate": x, "target": "CI"} for x in (SECRET, OTHER)],
            action_items=[{"title": said, "detail": said}],
            session_id=session,
        )
    agent.move(agent.post_task(f"Second: {said}"), status="blocked", reason=said)
    agent.ok("POST", "schedules", {"name": SECRET, "title": said, "cron": "@daily"})
    agent.ok("PUT", f"pages/people/{SECRET}", {"content": said})
    agent.ok("PATCH", "", {"name": SECRET, "config": {"note": said}})
    agent.ok("POST", "/v3/documents", {"content": said, "containerTag": SECRET})
    assert agent.upload(f"{SECRET}.md", f"{said}\n".encode()).status_code < 300
    agent.ok("POST", "/api/v1/apikeys", {"name": SECRET})
    rename_workspace(agent.caller, SECRET)


@pytest.fixture
def lived(agent):
    with in_the_past():
        write_everywhere(agent)
    embed_everything()
    for memory in Memory.across_tenants.all():
        packing.pack(memory)
    assert is_stored()
    return agent


def test_the_secret_leaves_every_table_and_the_rest_is_still_found(lived, redact):
    report = redact()
    assert not is_stored()
    tables = {table for memory in report["memories"] for table in memory["rows"]}
    assert tables >= {"events", "cards", "card versions", "skills", "tasks", "entries", "entities"}
    assert "The deploy uses [REDACTED] today" in lived.recalled("deploy today")
    assert not any(VALUE in text for text in lived.recalled(SECRET))
    assert lived.cards(f"key={SECRET}") == [f"{'Long ' * 12}[REDACTED] and more"]
    assert len(lived.contents(f"session_id={SECRET}")) == 2
    assert lived.ok("GET", "graph/entities")["total"] == 3
    assert redact()["rows_changed"] == 0


def test_a_dry_run_changes_nothing_and_reports_the_same(lived, redact):
    before = whole_database()
    foreseen = redact(dry_run=True)
    assert whole_database() == before
    assert foreseen["rows_changed"] > 0
    assert foreseen | {"dry_run": False} == redact()


def test_sizes_are_right_and_the_vectors_are_made_again(lived, redact):
    redact()
    events = Event.across_tenants.all()
    assert all(event.size == len(event.content.encode()) for event in events)
    charged = Usage.across_tenants.aggregate(bytes=Sum("growth"))["bytes"]
    assert charged == sum(event.size for event in events)
    changed = events.filter(content__contains="[REDACTED]")
    vectors = Vector.across_tenants.filter(passage__event__in=[each.id for each in changed])
    assert {each.model for each in vectors} == {""}


def test_sending_it_all_again_makes_no_double(lived, redact):
    def counts():
        kinds = (
            Event,
            Card,
            Thread,
            Memory,
            *map(
                apps.get_model,
                (
                    "memories.Skill",
                    "memories.Entity",
                    "memories.Relation",
                    "squads.Task",
                    "squads.Schedule",
                ),
            ),
        )
        return {each.__name__: each.across_tenants.count() for each in kinds}

    redact()
    before = counts()
    write_everywhere(lived)
    assert counts() == before
    assert not is_stored()


def test_what_was_sent_again_before_the_command_ran_loses_nothing(lived, redact):
    write_everywhere(lived)
    events = Event.across_tenants.filter(kind="event").count()
    redact()
    assert not is_stored()
    assert Event.across_tenants.filter(kind="event").count() == events
    assert len(lived.cards(f"key={SECRET}")) == 1
    assert redact()["rows_changed"] == 0


def test_an_export_from_before_brings_no_secret_back(lived, redact, tmp_path, monkeypatch, capsys):
    archive = tmp_path / "export.zip"
    archive.write_bytes(b"".join(lived.send("POST", "export").streaming_content))
    redact()
    for target, adds in ((lived, False), (lived.new_memory(), True)):
        monkeypatch.setattr(importing, "current_connection", lambda x=target: InProcess(x))
        importing.import_path(archive, "UTC", dry_run=False, as_json=True)
        report = json.loads(capsys.readouterr().out)
        assert (bool(report["added"]), report["problems"]) == (adds, [])
        assert target.ok("GET", "graph/entities")["total"] == 3
    assert not is_stored()


def test_turns_keep_their_places_and_their_repeats(agent, redact):
    turns = ["first", f"try {SECRET}", "no", f"try {SECRET}", f"try {OTHER}", "last"]
    with in_the_past():
        agent.record_all(turns, session_id="talk")
    places = Passage.across_tenants.order_by("position").values_list("position", "event")
    before = list(places.all())
    redact()
    assert list(places.all()) == before
    agent.record_all(turns[:4], session_id="talk")
    assert len(agent.contents()) == len(turns)


def test_a_kept_reply_is_dropped(agent, redact):
    with in_the_past():
        agent.ok("POST", CARDS, {"summary": f"Use {SECRET}"}, Idempotency_Key="once")
    redact()
    assert not IdempotencyRecord.across_tenants.filter(reply__isnull=False)
    retry = agent.send("POST", CARDS, {"summary": f"Use {SECRET}"}, Idempotency_Key="once")
    assert VALUE not in retry.text


def test_a_memory_that_keeps_secrets_and_one_that_is_not_named_are_left(agent, redact):
    keeping, unnamed = agent.new_memory("Keeping"), agent.new_memory("Unnamed")
    keeping.ok("PATCH", "", {"redact_secrets": False})
    with in_the_past():
        for each in (agent, keeping, unnamed):
            each.record(SECRET)
    redact(agent.memory_id)
    assert [x.contents() for x in (agent, unnamed)] == [["[REDACTED]"], [SECRET]]
    redact()
    assert [x.contents() for x in (keeping, unnamed)] == [[SECRET], ["[REDACTED]"]]


def test_a_row_that_changes_after_it_was_read_keeps_the_change(agent, redact, monkeypatch):
    with in_the_past():
        card = agent.card(f"Use {SECRET}")["id"]
    redact_row = sweep._redact_row

    def after_an_edit(memory, chosen, secrets):
        if chosen.model is Card:
            agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "Use the vault"})
        redact_row(memory, chosen, secrets)

    monkeypatch.setattr(sweep, "_redact_row", after_an_edit)
    redact()
    assert agent.cards() == ["Use the vault"]
    assert not is_stored()


def test_every_text_column_of_a_memory_is_reached(agent, redact):
    """The secret is put there by SQL, so it does not matter whether a route can write to it."""
    furnish(agent, "own")
    agent.submit(skills=[{"name": "release key rotation", "summary": "revised"}], session_id="b")
    memory = Memory.across_tenants.get()
    for model in columns.tables_of_a_memory():
        rows = memory.rows(model).filter(**({"kind": "event"} if model is Event else {}))
        for row in rows:
            names = columns.text_columns(model)
            spoilt = {x: _spoilt(model._meta.get_field(x), getattr(row, x), row.pk) for x in names}
            rows.filter(pk=row.pk).update(**spoilt)
    assert is_stored()
    redact()
    assert not is_stored()


def _spoilt(field, value, pk):
    secret = f"{SECRET}{str(pk)[-12:]}"
    if isinstance(field, ArrayField):
        return [*value, secret]
    if isinstance(field, models.JSONField):
        return value | {secret: secret} if isinstance(value, dict) else value
    return secret if (field.max_length or 100) >= len(secret) else value


# The tables with text that the command does not read, none of which holds what users say.
UNREAD = {
    "accounts.AccountEntry": "ids and fixed words",
    "accounts.AuditEntry": "ids and fixed words",
    "accounts.DeviceGrant": "redacted when it is written, and gone in minutes",
    "core.IdempotencyRecord": "digests, ids, and sealed replies, which are dropped",
    "core.FailedJob": "the names of jobs and of errors",
    "memories.ActiveModel": "the operator's setting",
    **dict.fromkeys(
        (f"accounts.{x}" for x in ("User", "Invitation", "LoginLink")), "addresses and digests"
    ),
}


def test_a_table_with_text_is_read_or_made_again_or_listed():
    own = [
        x
        for x in apps.get_models()
        if x._meta.app_label in ("accounts", "core", "memories", "squads")
    ]
    covered = {*columns.tables_of_a_memory(), *columns.DERIVED_TABLES, Memory}
    rest = {x._meta.label for x in own if x not in covered and columns.text_columns(x)}
    assert rest == {*UNREAD, "accounts.Workspace", "accounts.ApiKey"}
