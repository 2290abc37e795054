import math
import random

import numpy as np
import pytest

from memories.models import Memory, Passage, SearchState, UnpackedPassage
from memories.search import arrays, keywords
from memories.search.index import packing, postings
from memories.search.index.state import read_state


@pytest.fixture
def corpus(agent):
    noise = random.Random(1)
    words = [f"w{n}" for n in range(40)]
    texts = [
        " ".join(noise.choices(words, range(40, 0, -1), k=noise.randint(2, 30))) for _ in range(300)
    ]
    return [{"content": text, "session_id": f"s{n % 17}"} for n, text in enumerate(texts)]


def memory_of(agent):
    return Memory.across_tenants.get(id=agent.memory_id)


def served_scores(agent, query):
    found = postings.read(memory_of(agent), query)
    totals = read_state(memory_of(agent)).totals
    ids = Passage.across_tenants.filter(memory=agent.memory_id).order_by("id").values_list("id")
    scores = keywords.KeywordScores(dict.fromkeys(query, 1.0), found, totals)
    return scores.raw(np.array(ids).ravel())


def textbook_bm25(texts, query):
    # The month and the year are indexed with every passage.
    documents = [[*text.split(), "month", "year"] for text in texts]
    usual = sum(map(len, documents)) / len(documents)

    def gain(document, word):
        holders = sum(word in each for each in documents)
        idf = math.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))
        count, k1, b = document.count(word), keywords.K1, keywords.B
        return idf * count * (k1 + 1) / (count + k1 * (1 - b + b * len(document) / usual))

    return [sum(gain(document, word) for word in query) for document in documents]


def test_scores_are_true_bm25_through_packing_and_deletion(agent, outsider, corpus):
    query = ["w1", "w20", "w39", "absent"]
    outsider.record_all(["w39 w39"] * 50, skip_duplicates=False)

    def check(events):
        expected = textbook_bm25([event["content"] for event in events], query)
        assert served_scores(agent, query) == pytest.approx(expected)

    agent.record_all(corpus[:140])
    check(corpus[:140])
    packing.pack_where_due()
    assert not memory_of(agent).rows(UnpackedPassage).exists()
    check(corpus[:140])
    agent.record_all(corpus[140:280])
    packing.pack_where_due()
    agent.record_all(corpus[280:])
    check(corpus)
    agent.ok("POST", "content/delete", {"session_id": "s3"})
    check([event for event in corpus if event["session_id"] != "s3"])


def test_a_long_query_keeps_its_rarest_words(agent, corpus, monkeypatch):
    monkeypatch.setattr(postings, "ENTRIES_PER_QUERY", 100)
    agent.record_all(corpus)
    found = postings.read(memory_of(agent), [f"w{n}" for n in range(40)])
    kept = [found.frequency[word] for word in found.entries]
    dropped = [count for word, count in found.frequency.items() if word not in found.entries]
    assert sum(kept) - max(kept) < 100
    assert max(kept) <= min(dropped)


def test_a_word_too_common_to_read_whole_gives_its_newest_blocks(agent, monkeypatch):
    monkeypatch.setattr(postings, "ENTRIES_PER_QUERY", 50)
    for block in range(3):
        agent.record_all(f"common {block}x{n}" for n in range(40))
        packing.pack(memory_of(agent))
        SearchState.across_tenants.update(packed=(block + 1) * packing.BLOCK_PASSAGES)
    found = postings.read(memory_of(agent), ["common"])
    newest = Passage.across_tenants.order_by("-id").values_list("id", flat=True)[:80]
    assert found.frequency == {"common": 120}
    assert set(arrays.passages_of(found.entries["common"])) == set(newest)
