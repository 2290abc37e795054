"""What one Markdown file becomes."""

import pytest

from awareness.client.importers.records import Record
from awareness.client.importers.sources import find_sources
from memories.models import Entity, Relation
from tests.support.api import CARDS, whole_database
from tests.support.folders import BACKUPS, DEPLOYS, cards_of, outcomes, write

NOTE = """---
title: "Billing: retry rules"
aliases: [Dunning, Late fees]
tags: [billing, money]
date: 2025-03-01
status: Accepted
---
Try again after one hour. See [[Stripe]].
"""
SAVED_AS = {
    "UTF-16 and CRLF": NOTE.replace("\n", "\r\n").encode("utf-16"),
    "a mark and CR": NOTE.replace("\n", "\r").encode("utf-8-sig"),
    "a bare colon": NOTE.replace('"', ""),
    "no-break spaces": NOTE.replace(": ", ":\xa0"),
    "no spaces": NOTE.replace(": ", ":").replace("g:r", "g: r"),
    "other case": NOTE.replace("title", "Title").replace("tags", "TAGS").replace("ases", "as"),
    "lists in rows": NOTE.replace("[Dunning, Late fees]", "\n- Dunning\n\n- Late fees"),
    "tabs": NOTE.replace("[Dunning, Late fees]", "\n\t- Dunning\n\t- Late fees"),
    "no brackets": NOTE.replace("[Dunning, Late fees]", "Dunning, Late fees"),
    "hashes": NOTE.replace("[billing, money]", "#billing #money"),
    "hashes in a list": NOTE.replace("[billing, money]", "[#billing, #money]"),
    "hashes in rows": NOTE.replace("[billing, money]", "\n  - #billing\n  - #money"),
    "a spelt date": NOTE.replace("2025-03-01", "March 1st, 2025"),
    "blank lines": "\n\n" + NOTE.replace("\n", " \n\n", 6),
    "a heading too": NOTE.replace("Try", "# Billing: retry rules\n\nTry"),
    "TOML": '+++\ntitle = "Billing: retry rules"\naliases = ["Dunning", "Late fees"]\n'
    'tags = ["billing", "money"]\ndate = 2025-03-01\nstatus = "Accepted"\n+++'
    + NOTE.rpartition("---")[2],
}


def read(folder, text, name="Retries.md"):
    (record,) = next(iter(find_sources(write(folder, {name: text}), "UTC"))).read()
    assert isinstance(record, Record)
    return record


def links(agent):
    relations = Relation.objects.of(agent.caller.workspace_id)
    return set(relations.values_list("source__name", "target__name"))


@pytest.mark.parametrize("form", SAVED_AS)
def test_front_matter_is_read_however_it_was_typed(tmp_path, form):
    record = read(tmp_path / "notes", SAVED_AS[form])
    assert record.links == ["Stripe"]
    assert record.fields == {
        "key": "notes/notes/retries",
        "title": "Billing: retry rules",
        "summary": "Try again after one hour. See [[Stripe]].",
        "category": "page",
        "tags": ["billing", "money"],
        "pinned": False,
        "status": "active",
        "effective_at": "2025-03-01T00:00:00+00:00",
        "metadata": {"note": "Retries", "aliases": ["Dunning", "Late fees"], "status": "Accepted"},
    }


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("## Steps\n\nPack.", "Retries"),
        ("Pack first.\nThen go.", "Retries"),
        ("# Packing\n\nPack.", "Packing"),
        ("Packing\n=======\n\nPack.", "Packing"),
        ("---\ntitle: Issue #12\n---\nPack.", "Issue #12"),
        ("---\ntitle: [WIP] Packing\n---\nPack.", "[WIP] Packing"),
        ("---\ntitle:\n---\nPack.", "Retries"),
    ],
)
def test_a_title(tmp_path, text, title):
    assert read(tmp_path, text).fields["title"] == title


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("---\nstatus: Superseded by ADR-0002\n---\nx", "superseded"),
        ("---\nStatus: [DEPRECATED]\n---\nx", "archived"),
        ("---\nsuperseded_by: 2\n---\nx", "superseded"),
        ("---\nstatus: accepted, supersedes ADR-1\nsuperseded_by: null\n---\nx", "active"),
        ("# A\n\n## Status\n\nSuperceded by [2. B](0002-b.md)\n\n## Decision\n\nx", "superseded"),
        ("# A\n\n* **Status:** rejected\n\nx", "archived"),
        ("# A\n\n## Status\n\n## Rejected options\n\nx", "active"),
    ],
)
def test_a_decision_records_status(tmp_path, text, status):
    assert read(tmp_path, text, "adr/0001-a.md").fields["status"] == status


def test_a_note_is_found_by_its_name_and_its_aliases(agent, bring, tmp_path):
    files = {
        "Zanzibar.md": "---\naliases: [Spice]\n---\n## Steps\n\nBook the ferry.",
        "Kigali.md": "# The second office\n\nIt opens in May.",
        "Ada.md": "---\nrole: Mathematician\nteams: [Engines, Looms]\n---\n",
    }
    assert outcomes(bring(write(tmp_path, files))) == {"added": 3}
    found = [agent.recall(x)[0]["title"] for x in ("Zanzibar", "Spice", "Kigali", "Ada", "looms")]
    assert found == ["Zanzibar", "Zanzibar", "The second office", "Ada", "Ada"]


@pytest.mark.parametrize("sign", ["Entities/People/Ada.md", "State/Today.md"])
def test_a_folder_that_looks_like_macrodatas_loses_no_note(agent, bring, tmp_path, sign):
    bring(write(tmp_path, {sign: "Counts.", "Deploys.md": DEPLOYS, "a/Backups.md": BACKUPS}))
    assert cards_of(agent).keys() == {"Counts.", DEPLOYS, BACKUPS}


@pytest.mark.parametrize("by", ["ADR-0002", "[2. Redis](0002-redis.md)", "[[0002-redis]]"])
def test_a_superseded_decision_points_to_the_next(agent, bring, tmp_path, by):
    old = "---\nstatus: {}\n---\nQueue in Postgres."
    bring(write(tmp_path, {"adr/0001-postgres.md": old.format("accepted")}))
    files = {"adr/0001-postgres.md": old.format(f"superseded by {by}")}
    bring(write(tmp_path, files | {"adr/0002-redis.md": "Queue in Redis."}))
    cards = cards_of(agent, "all")
    assert cards["Queue in Postgres."]["superseded_by"] == cards["Queue in Redis."]["id"]
    assert agent.recalled("queue") == ["0002-redis: Queue in Redis."]
    bring(write(tmp_path, {"adr/0001-postgres.md": old.format("accepted")}))
    assert len(cards_of(agent)) == 2


def test_links_become_relations_and_go_again(agent, bring, tmp_path):
    text = "[[b/Backups.md#When|dumps]], [[Cold]], ![[a.png]], `[[Code]]`, [[Deploys]], [[ -f x ]]"
    files = {
        "Deploys.md": f"---\nowner: [[Ada]]\n---\n{text}",
        "b/Backups.md": "Kept in [[the bucket]].",
        "Bucket.md": "---\nalias: The bucket\n---\nIt is cold.",
    }
    bring(write(tmp_path, files))
    of_deploys = {("Deploys", name) for name in ("Ada", "Backups", "Cold")}
    assert links(agent) == of_deploys | {("Backups", "Bucket")}

    agent.submit(relations=[{"source": "Deploys", "predicate": "links_to", "target": "Ada"}])
    bring(write(tmp_path, {"Deploys.md": "Only [[Backups]]."}))
    assert links(agent) == {("Deploys", "Ada"), ("Deploys", "Backups"), ("Backups", "Bucket")}

    (tmp_path / "b/Backups.md").unlink()
    bring(tmp_path)
    agent.ok("DELETE", f"{CARDS}/{cards_of(agent)['Only [[Backups]].']['id']}")
    assert links(agent) == {("Deploys", "Ada")}
    assert {x.name for x in Entity.objects.of(agent.caller.workspace_id)} == {"Deploys", "Ada"}


def test_a_secret_in_a_name_or_a_link_is_not_stored_and_changes_nothing(agent, bring, tmp_path):
    secret = "ghp_q7zr2mxv9kpl4tn8byc1hsj5wd3fg6ae0uoi"
    write(tmp_path, {f"{secret}.md": f"---\naliases: {secret}\n---\nUse [[{secret}]] or [[B]]."})
    assert [outcomes(bring(tmp_path)) for _ in range(2)] == [{"added": 1}, {"known": 1}]
    assert secret[4:] not in whole_database()
