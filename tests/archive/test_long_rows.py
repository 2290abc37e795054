"""A history of any length goes out and comes back whole, and nothing is left out in silence."""

import json
import zipfile
from datetime import timedelta

import pytest
from django.utils import timezone

from awareness.archive import layout, stored
from awareness.client.connections import Refused
from awareness.client.importers import archived_rows, reading, sending
from awareness.client.importers.sources import find_sources
from awareness.core import limits
from awareness.runtime.errors import CommandError
from squads.schedules.firing import fire_due
from tests.archive.conftest import InProcess
from tests.archive.test_export import contents, exported, furnish, rewritten
from tests.support.api import CARDS

AWKWARD = 'with "versions":[ and \\" ]} , 支付\\'


@pytest.fixture
def in_small_parts(monkeypatch):
    """Every row counts as long, and each change of its history goes in a request of its own."""
    monkeypatch.setattr(reading, "_PIECE_CHARS", 37)
    monkeypatch.setattr(archived_rows, "PART_CHARS", 1)
    monkeypatch.setattr(sending, "BATCH_RECORDS", 1)
    monkeypatch.setattr(stored, "BATCH_BYTES", 1)


def page_with_history(agent):
    for n in range(4):
        fields = {"key": "page", "session_id": f"s{n}", "metadata": {"versions": [n]}}
        card = agent.card(f"Wording {n} {AWKWARD}", **fields)
    return card


def wordings(agent):
    (card,) = agent.ok("GET", CARDS)["cards"]
    rows = contents(agent)[layout.FILES["card"]]
    return card["summary"][:9], [each["summary"][:9] for each in json.loads(rows)["versions"]]


def test_a_history_larger_than_a_request_comes_back(agent, outsider, bring, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 700_000)
    for n in range(4):
        agent.ok("PUT", "pages/topics/long", {"content": f"{n} " + "." * 200_000})
    archive = exported(agent, tmp_path)
    assert zipfile.ZipFile(archive).getinfo(layout.FILES["card"]).file_size > limits.REQUEST_BYTES
    report = bring(archive, outsider)
    assert (report["added"], report["problems"]) == ({"card": 1}, [])
    assert contents(outsider) == contents(agent)


def test_every_kind_of_history_comes_back_in_parts(agent, outsider, bring, tmp_path, request):
    furnish(agent)
    page_with_history(agent)
    agent.submit(skills=[{"name": "Ship", "methods": ["Build", "Tag", "Push"]}])
    fire_due(timezone.now() + timedelta(days=2))
    original = contents(agent)
    request.getfixturevalue("in_small_parts")
    archive = exported(agent, tmp_path)
    read = (x for source in find_sources(archive, "UTC") for x in source.read())
    assert {x.fields["of"] for x in read if x.type == archived_rows.HISTORY} == {*layout.HISTORIES}

    assert bring(archive, outsider, dry_run=True)["problems"] == []
    first, second = bring(archive, outsider), bring(archive, outsider)
    assert (first["problems"], second["added"], second["updated"]) == ([], {}, {})
    assert (bring(archive)["updated"], contents(agent)) == ({}, original)
    assert contents(outsider) == original


def interrupted(monkeypatch, step):
    """Take this step just before the part that has a card's third version arrives, once."""
    call = InProcess.call

    def intercept(self, method, path, body=None, **options):
        if body["records"][0].get("after") == 2:
            monkeypatch.setattr(InProcess, "call", call)
            step()
        return call(self, method, path, body, **options)

    monkeypatch.setattr(InProcess, "call", intercept)


def test_an_import_that_was_cut_off_within_a_history_is_finished_by_the_next(
    agent, outsider, bring, tmp_path, monkeypatch, capsys, in_small_parts
):
    def fail():
        raise Refused(500, "It broke.")

    page_with_history(agent)
    archive = exported(agent, tmp_path)
    interrupted(monkeypatch, fail)
    with pytest.raises(CommandError, match="Run it again"):
        bring(archive, outsider)
    capsys.readouterr()
    report = bring(archive, outsider)
    assert (report["updated"], report["known"]) == ({"card": 1}, {"memory": 1})
    assert contents(outsider) == contents(agent)


def test_a_row_that_is_changed_while_its_history_arrives_is_reported(
    agent, outsider, bring, tmp_path, monkeypatch, in_small_parts
):
    page_with_history(agent)
    interrupted(monkeypatch, lambda: outsider.card("Wording X", key="page"))
    (problem,) = bring(exported(agent, tmp_path), outsider, status=1)["problems"]
    assert "the rest of its history is left out" in problem["cause"]
    assert wordings(outsider) == ("Wording X", ["Wording 0", "Wording 1", "Wording X"])


def test_a_version_that_was_deleted_does_not_come_back_in_a_part(
    agent, outsider, bring, tmp_path, in_small_parts
):
    page_with_history(agent)
    archive = exported(agent, tmp_path)
    bring(archive, outsider)
    for target in (agent, outsider):
        target.ok("POST", "content/delete", {"session_id": "s3"})
        assert bring(archive, target)["updated"] == {}
        assert wordings(target) == ("Wording 2", ["Wording 0", "Wording 1", "Wording 2"])


def test_a_part_reaches_no_other_memory_and_a_bad_one_is_refused(agent, outsider):
    page_with_history(agent)
    before = contents(agent)
    row = json.loads(before[layout.FILES["card"]])
    version = row["versions"][0] | {"id": "01900000-0001-7000-8000-000000000001", "number": 9}
    part = row | {"of": "card", "after": 4, "versions": [version]}

    def outcomes(sender, *records):
        reply = sender.ok("POST", "import", {"type": archived_rows.HISTORY, "records": records})
        return [each["outcome"] for each in reply["results"]]

    assert outcomes(outsider, part) == outcomes(agent.new_memory(), part) == ["known"]
    bad = [{"of": "event"}, {"of": []}, {"after": "4"}, {"id": 7}, {"versions": [7]}]
    assert outcomes(agent, *(part | each for each in bad)) == ["skipped"] * len(bad)
    assert contents(agent) == before
    assert outcomes(agent, part, part) == ["added", "known"]


def test_a_long_line_that_is_cut_short_costs_no_other(
    agent, outsider, bring, tmp_path, in_small_parts
):
    page_with_history(agent)
    name = layout.FILES["card"]
    archive = rewritten(
        exported(agent, tmp_path),
        lambda files: {name: "".join(f"{files[name][:n]}\n" for n in (50, 900)) + files[name]},
    )
    assert bring(archive, outsider, status=1)["skipped"] == 2
    assert contents(outsider) == contents(agent)


def test_a_file_that_the_manifest_counts_is_missed(agent, outsider, bring, tmp_path):
    agent.record("A note")
    agent.card("A card")
    with (
        zipfile.ZipFile(exported(agent, tmp_path)) as whole,
        zipfile.ZipFile(tmp_path / "less.zip", "w") as less,
    ):
        for name in {*whole.namelist()} - {layout.FILES["card"], layout.FILES["task"]}:
            less.writestr(name, whole.read(name))
    report = bring(tmp_path / "less.zip", outsider, status=1)
    assert [each["where"][-11:] for each in report["problems"]] == ["cards.jsonl"]
    assert outsider.contents() == ["A note"]


def test_rows_come_after_those_that_they_name_whichever_was_made_first(agent):
    tasks = agent.post_tasks([f"Task {n}" for n in range(6)])
    for n, needs in {0: [3], 1: [0, 4], 3: [4, 2], 4: [5], 2: [4]}.items():
        agent.move(tasks[n], depends_on=[tasks[x] for x in needs])
    cards = [agent.card(f"Card {n}")["id"] for n in range(5)]
    for old, new in [(4, 0), (0, 2), (2, 1), (1, 3)]:
        agent.ok("PATCH", f"{CARDS}/{cards[old]}/supersede", {"superseded_by": cards[new]})
    files = contents(agent)
    for kind, ids, order in [("task", tasks, [5, 4, 2, 3, 0, 1]), ("card", cards, [3, 1, 2, 0, 4])]:
        lines = files[layout.FILES[kind]].splitlines()
        assert [ids.index(json.loads(each)["id"]) for each in lines] == order
