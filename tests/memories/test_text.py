import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.search.analysis import MAX_LEXEME_CHARS, analyse, matched_spans
from memories.search.splitting import PASSAGE_CHARS, sections, split
from tests.support.seeded import seeded


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("Deploying the Café", "deploy cafe"),
        ("STRASSE", "straße"),
        ("Ｒｅｄｉｓ", "redis"),
        ("PostgreSQL", "postgresql"),
        ("getHTTPResponse()", "http response"),
        ("svc/db/conn_pool.go", "conn_pool.go"),
        ("C:\\svc\\main.go", "svc/main.go"),
        ("настройками сервера", "настройки серверов"),
        ("支付回调超时", "回调"),
        ("ภาษาไทยง่าย", "ไทย"),
        ("서버에서", "서버"),
        ("to be or", "to be"),
    ],
)
def test_a_query_meets_the_text_that_it_means(stored, query):
    assert analyse(query)
    assert set(analyse(query)) <= set(analyse(stored))


def test_languages_that_differ_by_a_sign_stay_apart():
    assert len({*analyse("C C++ C#")}) == 3


@seeded(100)
@given(st.text())
def test_a_lexeme_is_always_safe_in_a_tsvector(text):
    assert all(lexeme and not set(lexeme) & set("'\\\0") for lexeme in analyse(text))


WORDS = st.lists(
    st.sampled_from(["pool", "Café", "HTTP", "7", "сервер", "支付", "서버", "x" * 60, *"_/.-:"]),
    max_size=8,
).map(lambda pieces: "".join(["db", *pieces]))


@seeded(100)
@given(WORDS, WORDS)
def test_a_word_has_the_same_short_lexemes_beside_any_other(first, second):
    lexemes = analyse(f"{first} {second}")
    assert lexemes == analyse(first) + analyse(second)
    assert 0 < max(map(len, lexemes)) <= MAX_LEXEME_CHARS


@seeded(100)
@given(st.text() | WORDS, st.sampled_from(["NFC", "NFD", "NFKC"]))
def test_the_form_of_unicode_makes_no_difference(text, form):
    assert analyse(unicodedata.normalize(form, text)) == analyse(text)


@seeded(100)
@given(st.text(), st.sampled_from(["Zebras", "回调", "svc/main.go"]), st.text())
def test_a_word_is_found_where_it_stands(before, word, after):
    spans = matched_spans(f"{before} {word} {after}", set(analyse(word)))
    assert (len(before) + 1, len(before) + 1 + len(word)) in spans


@seeded(100)
@given(st.text(), st.integers(10, 40))
def test_any_text_is_split_to_any_size(text, chars):
    passages = split(text * 5, chars)
    assert all(0 < len(passage) <= chars for passage in passages)
    assert "".join("".join(passages).split()) == "".join((text * 5).split())


@seeded(100)
@given(
    st.lists(st.sampled_from(["## a\n", "```\n", "b", "\n", "### c\n"]), max_size=20).map("".join)
)
def test_sections_lose_nothing_and_start_at_headings(text):
    parts = sections(text)
    assert all(part.startswith("## ") for part in parts[1:])
    assert "".join("".join(parts).split()) == "".join(text.split())


@seeded(100)
@given(
    st.lists(st.sampled_from(["word ", "\n", "\n\n", "x" * 700, "。", ". ", "\n# H"]), max_size=300)
)
def test_splitting_loses_nothing(pieces):
    text = "".join(pieces)
    passages = split(text)
    assert all(0 < len(passage) <= PASSAGE_CHARS and passage in text for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_splitting_prefers_headings():
    parts = [
        f"# Part {n}\n\n" + "Some words here. " * 18 + "\n\n" + "More of them. " * 20
        for n in range(4)
    ]
    assert [passage[:8] for passage in split("\n".join(parts))] == [f"# Part {n}" for n in range(4)]
