from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.search.analysis import analyse
from memories.search.dates import mentioned_window
from memories.search.splitting import PASSAGE_CHARS, split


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


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_a_lexeme_is_always_safe_in_a_tsvector(text):
    assert all(lexeme and not set(lexeme) & set("'\\\0") for lexeme in analyse(text))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "\n", "\n\n", "x" * 700, "。", ". ", "\n# H"]), max_size=300)
)
def test_splitting_loses_nothing(pieces):
    text = "".join(pieces)
    passages = split(text)
    assert all(0 < len(passage) <= PASSAGE_CHARS and passage in text for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_splitting_prefers_headings():
    sections = [
        f"# Part {n}\n\n" + "Some words here. " * 18 + "\n\n" + "More of them. " * 20
        for n in range(4)
    ]
    assert [passage[:8] for passage in split("\n".join(sections))] == [
        f"# Part {n}" for n in range(4)
    ]


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("yesterday", "2025-03-11", "2025-03-12"),
        ("three days ago", "2025-03-09", "2025-03-11"),
        ("2 weeks ago", "2025-02-27", "2025-03-08"),
        ("last Friday", "2025-03-07", "2025-03-08"),
        ("last Wednesday", "2025-03-05", "2025-03-12"),
        ("last weekend", "2025-03-09", "2025-03-10"),
        ("in the past two months", "2025-01-20", "2024-12-20"),
        ("in May 2023", "2023-05-31", "2023-06-01"),
        ("on May 8, 2023", "2023-05-08", "2023-05-09"),
        ("on 8th of May 2023", "2023-05-08", "2023-05-07"),
        ("on 2023-05-08", "2023-05-08", "2023-05-09"),
    ],
)
def test_dates_in_a_query(query, inside, outside):
    window = mentioned_window(f"What broke {query}?", datetime(2025, 3, 12, 9, tzinfo=UTC))
    noons = [datetime.fromisoformat(f"{day}T12:00Z") for day in (inside, outside)]
    assert [window.start <= noon < window.end for noon in noons] == [True, False]


@pytest.mark.parametrize("query", ["may I deploy?", "2023-02-31", "the last line"])
def test_what_is_no_date(query):
    assert mentioned_window(query, datetime(2025, 3, 12, tzinfo=UTC)) is None
