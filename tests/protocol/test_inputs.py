"""An input is declared once, and parsed into attributes."""

import pytest

from awareness.core.errors import Invalid, TooLarge
from awareness.protocol.fields import Count, Flag, Input, Object, Score, Strings, Text, Time


class NoteInput(Input):
    aliases = {"title": ("name",)}

    title = Text(required=True)
    topic = Text()
    limit = Count(1, 10, default=5)
    tags = Strings(3)
    metadata = Object(1024)
    at = Time()
    weight = Score()
    pinned = Flag().or_none()


class ShortNoteInput(NoteInput):
    limit = Count(1, 2, default=1)


def test_what_was_not_sent_is_its_default_or_empty():
    given = NoteInput.parse({"title": "A", "topic": None, "tags": "", "unknown": 1})

    assert (given.title, given.topic, given.limit) == ("A", "", 5)
    assert (given.tags, given.metadata, given.at, given.pinned) == ([], {}, None, None)
    assert [name for name in NoteInput.fields if given.sent(name)] == ["title"]


def test_what_was_sent_is_converted():
    given = NoteInput.parse({"name": " A ", "limit": "99", "tags": "a, b", "pinned": "no"})

    assert (given.title, given.limit, given.tags, given.pinned) == ("A", 10, ["a", "b"], False)
    assert given.sent("title")
    assert given.sent("pinned")


def test_a_word_for_a_score_counts_as_not_sent():
    assert not NoteInput.parse({"title": "A", "weight": "high"}).sent("weight")


def test_parsed_inputs_share_no_empty_list():
    NoteInput.parse({"title": "A"}).tags.append("a")

    assert NoteInput.parse({"title": "B"}).tags == []


def test_asking_after_a_field_that_is_not_declared_is_a_bug():
    with pytest.raises(KeyError):
        NoteInput.parse({"title": "A"}).sent("titel")


def test_a_subclass_replaces_a_field_in_its_place():
    assert list(ShortNoteInput.fields) == list(NoteInput.fields)
    assert ShortNoteInput.parse({"title": "A", "limit": 9}).limit == 2


@pytest.mark.parametrize(
    ("body", "refusal", "message"),
    [
        ([], Invalid, "notes[0].body: must be a JSON object."),
        ({"limit": "x"}, Invalid, "notes[0].title: required."),
        (
            {"at": "x", "limit": "x", "title": "A"},
            Invalid,
            "notes[0].limit: must be a whole number.",
        ),
        (
            {"title": "A", "metadata": {"a": "x" * 2000}},
            TooLarge,
            "notes[0].metadata: larger than 1 KiB. Send less.",
        ),
    ],
)
def test_the_first_wrong_field_is_named(body, refusal, message):
    with pytest.raises(refusal) as raised:
        NoteInput.parse(body, within="notes[0].")

    assert raised.value.message == message
