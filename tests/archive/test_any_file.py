"""Whatever a file holds, an importer gives records and named problems, in bounded memory."""

import json
import sqlite3
import struct
import tempfile
import tracemalloc
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.archive import layout
from awareness.client.importers import reading
from awareness.client.importers.dates import moment
from awareness.client.importers.records import Problem, Record
from awareness.client.importers.sources import find_sources
from awareness.runtime.errors import CommandError
from tests.support.seeded import seeded

MANIFEST = json.dumps({"format": layout.FORMAT, "version": layout.VERSION})
EVENTS = layout.FILES["event"]
LIMIT = 2**18
HUGE = 2**24


def read(path):
    return [each for source in find_sources(path, "UTC") for each in source.read()]


def read_as(name, data, *, named=False):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        found = read(path if named else Path(folder))
    for each in found:
        assert each.where.startswith(folder)
        assert json.dumps(each.fields) if isinstance(each, Record) else each.cause
    return found


def turn(text, **fields):
    return {"type": "user", "timestamp": "2026-03-01", "message": {"content": text}, **fields}


def lines(objects):
    return "".join(f"{json.dumps(each)}\n" for each in objects).encode()


def export(path, rows, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr(zipfile.ZipInfo(layout.MANIFEST), MANIFEST, compression)
        archive.writestr(zipfile.ZipInfo(EVENTS), rows, compression)
    return path


SCALARS = st.one_of(
    st.sampled_from([None, True, "user", "text", "once", "2026-03-01", "\ud83d", "\0", "1e999"]),
    st.integers(),
    st.floats(),
    st.text(max_size=10),
)
KEYS = st.sampled_from(
    [
        *("type", "message", "content", "text", "timestamp", "uuid", "sessionId", "cwd", "isMeta"),
        *("topic", "metadata", "intent", "source", "id", "expression", "payload", "root"),
    ]
)
INNER = st.dictionaries(KEYS, SCALARS, max_size=3)
ODD_FIELDS = st.dictionaries(
    KEYS, SCALARS | INNER | st.lists(SCALARS | INNER, max_size=2), max_size=3
)
SOUND = {
    "a.jsonl": turn("Why?"),
    "journal/a.jsonl": {"timestamp": "2026-03-01", "topic": "a", "content": "b"},
}


@pytest.mark.parametrize("name", SOUND)
@seeded(60)
@given(odd=st.lists(ODD_FIELDS, max_size=4), noise=st.binary(max_size=20))
def test_no_line_costs_the_one_after_it(name, odd, noise):
    last = SOUND[name] | {"content": "The end", "message": {"content": "The end"}, "uuid": "last"}
    data = (
        lines([SOUND[name], *(SOUND[name] | each for each in odd)]) + noise + b"\n" + lines([last])
    )
    assert read_as(name, data)[-1].fields["content"] == "The end"


@pytest.mark.parametrize("name", ["reminders/a.json", "config.json"])
@seeded(40)
@given(odd=ODD_FIELDS)
def test_any_object_is_one_schedule_or_problem_or_is_passed_over(name, odd):
    assert len(read_as(name, lines([odd]))) == (name != "config.json")


PIECES = [
    *("---\n", "date: ", "tags: ", "title: ", "note_id: ", "2026-03-01", "[", "]", "{", "}", ", "),
    *("&a ", "*a", "- ", ": ", "\n", "\r", " ", "# ", "#tag", "```", '"', '"\\ud83d"', "a", "記"),
]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize("name", ["a.md", "entities/people/a.md"])
@seeded(80)
@given(front=MARKDOWN, body=MARKDOWN)
def test_any_note_becomes_one_card_that_ends_as_it_does(name, front, body):
    found = read_as(name, f"---\n{front}\n---\n{body}\n\nThe end".encode())
    (card,) = (each for each in found if isinstance(each, Record))
    assert card.fields["summary"].endswith("The end")


@seeded(60)
@given(
    texts=st.lists(st.text(st.characters(codec="utf-8"), min_size=1), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_what_was_typed_arrives_however_it_was_saved(texts, encoding, end):
    said = [json.dumps(turn(x, uuid=f"u{n}"), ensure_ascii=False) for n, x in enumerate(texts)]
    found = read_as("a.jsonl", end.join(said).encode(encoding))
    assert [each.fields["content"] for each in found] == [x.strip() for x in texts if x.strip()]


@seeded(200)
@given(
    st.lists(st.sampled_from([*"0129-:/.+ TZhm", "2026", "May", "pm", "9" * 40, "²"]), max_size=12)
)
def test_a_date_is_read_or_refused(pieces):
    try:
        assert datetime.fromisoformat(moment("".join(pieces))).tzinfo == UTC
    except ValueError as error:
        assert "date" in str(error)


@seeded(200)
@given(place=st.integers(0, 400), byte=st.integers(0, 255))
def test_a_damaged_export_gives_no_other_row_than_its_own(tmp_path_factory, place, byte):
    data = bytearray(export(tmp_path_factory.getbasetemp() / "a.zip", '{"id": 1}').read_bytes())
    data[4 + place % (len(data) - 4)] = byte
    try:
        found = read_as("a.zip", data, named=True)
    except CommandError as error:
        assert "a.zip" in str(error)
    else:
        assert [each.fields for each in found if isinstance(each, Record)] in ([], [{"id": 1}])


@pytest.fixture
def frugally(monkeypatch):
    """Read a path under a small limit, and fail if that takes nearly as much memory as HUGE."""
    monkeypatch.setattr(reading, "MOST_AT_ONCE", LIMIT)

    def run(path):
        tracemalloc.start()
        try:
            found = read(path)
            assert tracemalloc.get_traced_memory()[1] < HUGE / 2
        finally:
            tracemalloc.stop()
        return [x.cause if isinstance(x, Problem) else x.fields.get("content") for x in found]

    return run


def test_a_huge_line_is_passed_over(frugally, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines([turn("a" * HUGE), turn("Next")]))
    assert frugally(tmp_path) == [reading.TOO_LARGE, "Next"]


def test_a_line_at_the_limit_does_not_take_the_next_with_it(frugally, tmp_path):
    first = json.dumps(turn("First")).ljust(LIMIT - 1)
    (tmp_path / "a.jsonl").write_bytes(f"{first}\n".encode() + lines([turn("Next")]))
    assert frugally(tmp_path) == ["First", "Next"]


@pytest.mark.parametrize("name", ["a.md", "state/today.md", "state/flags.md", "reminders/a.json"])
def test_a_huge_file_is_not_read(frugally, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"a" * HUGE)
    assert frugally(tmp_path) == [reading.TOO_LARGE]


def test_front_matter_cannot_multiply_itself(frugally, tmp_path):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 8)}]" for n in range(1, 8)]
    front = "\n".join(["l0: &l0 padding", *levels, "date: *l7", "note_id: *l7"])
    (tmp_path / "a.md").write_text(f"---\n{front}\n---\nText")
    assert len(frugally(tmp_path)) == 1


def test_a_huge_part_of_opencodes_costs_only_its_session(frugally, tmp_path):
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as database, database:
        database.executescript("""
            CREATE TABLE project (id, worktree);
            CREATE TABLE session (id, project_id, parent_id, title, directory, time_created);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, time_created, data);
            CREATE INDEX by_message ON part (message_id);
        """)
        for n, text in enumerate(["a" * HUGE, "Next"]):
            part = json.dumps({"type": "text", "text": text})
            database.execute("INSERT INTO session VALUES (?, '', '', '', '', ?)", [n, n])
            database.execute(
                """INSERT INTO message VALUES (?, ?, '2026-03-01', '{"role":"user"}')""", [n, n]
            )
            database.execute("INSERT INTO part VALUES (?, ?, 1, ?)", [n, n, part])
    assert frugally(tmp_path) == [f"a part is {reading.TOO_LARGE}", "Next"]


def test_a_huge_row_of_an_export_is_passed_over(frugally, tmp_path):
    path = export(tmp_path / "a.zip", lines([{"content": "a" * HUGE}, {"content": "Next"}]))
    assert frugally(path) == [reading.TOO_LARGE, "Next"]


def claiming(path, size):
    """Make the last member's entry in the directory give this as its unpacked size."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    path.write_bytes(data)
    return path


def test_a_member_that_says_it_inflates_hugely_is_not_opened(tmp_path):
    with pytest.raises(CommandError, match="too large"):
        find_sources(claiming(export(tmp_path / "a.zip", "{}"), 2**30), "UTC")


def test_a_member_that_hides_its_size_is_not_inflated(frugally, tmp_path):
    (cause,) = frugally(claiming(export(tmp_path / "a.zip", b" " * HUGE), 100))
    assert "CRC" in cause


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_that_cannot_be_undone_bit_by_bit_is_refused(tmp_path, compression):
    with pytest.raises(CommandError, match="Deflate"):
        find_sources(export(tmp_path / "a.zip", "{}", compression), "UTC")
