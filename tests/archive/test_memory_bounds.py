"""An export holds little however large the memory is, and an import little more than its file."""

import json
import tracemalloc
import zipfile
from collections import Counter
from contextlib import contextmanager

import pytest
import zstandard

from awareness.archive import layout
from awareness.client.importers import reading
from awareness.client.importers.reading import TOO_LARGE
from awareness.client.importers.records import Problem
from awareness.client.importers.sources import find_sources
from awareness.client.importers.transcripts import squeezed
from memories.models import CardVersion, Event
from tests.archive.test_any_file import MANIFEST, export, lines, turn
from tests.support.transcripts import claude

MIB = 2**20


@contextmanager
def holding_at_most(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def outline(path):
    """How many records of each type and problems of each cause it gives. None is kept."""
    read = (each for source in find_sources(path, "UTC") for each in source.read())
    return Counter(each.cause if isinstance(each, Problem) else each.type for each in read)


@pytest.mark.parametrize("large", ["events", "history"])
def test_an_export_holds_a_few_rows_at_a_time(agent, large):
    # Put in directly, since indexing them would take far longer than the export.
    if large == "events":
        agent.record_all(f"Note {n}" for n in range(32))
        Event.across_tenants.update(content="a" * MIB)
    else:
        agent.submit(knowledge_cards=[{"key": "page", "summary": f"No. {n}"} for n in range(32)])
        CardVersion.across_tenants.update(summary="a" * MIB)
    pieces = agent.send("POST", "export").streaming_content
    with holding_at_most(16 * MIB):
        packed = b"".join(pieces)
    assert 64 * MIB / 1000 < len(packed) < MIB


@pytest.mark.parametrize("kind", ["event", "card"])
def test_a_row_of_countless_small_values_is_not_parsed(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(reading, "_LEAST_VALUES", 1000)
    many = f'"tags": [{"{}," * (MIB // 2)} 0]'
    rows = [f'{{{many}, "versions": []}}', f'{{"versions": [{{{many}}}]}}', "{}"]
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(layout.MANIFEST, MANIFEST)
        archive.writestr(layout.FILES[kind], "\n".join(rows))
    with holding_at_most(16 * MIB):
        assert outline(tmp_path / "a.zip") == {TOO_LARGE: 2, f"archived_{kind}": 1}


def test_text_that_looks_like_countless_values_is_read(tmp_path):
    rows = lines([{"content": '{},"\\' * (MIB // 5)}, {"content": "\x01" * MIB}])
    assert outline(export(tmp_path / "a.zip", rows)) == {"archived_event": 2}


@pytest.mark.parametrize("escaped", [True, False])
def test_an_emoji_does_not_widen_more_text_than_a_row_can_have(tmp_path, escaped):
    texts = ["a" * 5 * MIB + "😀", "\x01" * (MIB - 4) + "😀", '"' * (MIB - 4) + "😀"]
    rows = "\n".join(json.dumps({"content": x}, ensure_ascii=escaped) for x in texts)
    assert outline(export(tmp_path / "a.zip", rows)) == {TOO_LARGE: 1, "archived_event": 2}


def test_a_long_history_is_read_a_part_at_a_time(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(layout.MANIFEST, MANIFEST)
        row = {"versions": [{"summary": "a" * 200_000}] * 100}
        archive.writestr(layout.FILES["card"], json.dumps(row))
    with holding_at_most(4 * MIB):
        assert outline(tmp_path / "a.zip") == {"archived_card": 1, "archived_history": 49}


def test_an_export_of_very_repetitive_text_is_not_taken_for_a_trap(tmp_path):
    path = export(tmp_path / "a.zip", '{"content": "a"}')
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("markdown/cards.md", "w") as file:
            file.writelines([b"a" * MIB] * 260)
        assert archive.infolist()[-1].file_size > 200 * path.stat().st_size
    assert outline(path) == {"archived_event": 1}


def test_a_compressed_transcript_is_held_to_its_size_on_disk(tmp_path):
    said = [turn("a" * 24 * MIB), turn("Why?", junk=[{}] * (MIB // 2)), turn("Next")]
    (tmp_path / "a.jsonl.zst").write_bytes(zstandard.compress(lines(said)))
    with holding_at_most(16 * MIB):
        assert outline(tmp_path) == {TOO_LARGE: 2, "turn": 1}


def test_an_endless_answer_goes_on_as_another(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LEAST_AT_ONCE", 25_000)
    said = [claude(n, "assistant", "a" * 10_000) for n in range(6)]
    (tmp_path / "a.jsonl.zst").write_bytes(zstandard.compress(lines(said)))
    assert outline(tmp_path) == {"turn": 3}


def test_a_run_of_faulty_lines_is_not_kept(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines([turn("Why?")]) + b"x\n" * 20_000)
    with holding_at_most(2 * MIB):
        found = outline(tmp_path)
    assert found["turn"] == found["unreadable, like other lines before it that are not listed"] == 1


def test_a_turn_of_short_words_is_not_held_as_a_list_of_them():
    text = "ab\n" * (MIB // 2)
    with holding_at_most(3 * len(text)):
        assert squeezed(text) == "ab" * (MIB // 2)


def test_long_front_matter_is_kept_as_text(tmp_path):
    (tmp_path / "a.md").write_text(f"---\ntags: [{'a,' * 50_000}]\n---\nText")
    with holding_at_most(4 * MIB):
        found = outline(tmp_path)
    assert found == {"its front matter is too long, so it is kept as text": 1, "card": 1}
