"""Does recall find the right memory, and does its score say so?"""

from collections import defaultdict
from hashlib import sha256
from itertools import cycle
from random import Random
from statistics import median
from time import perf_counter

from tests.benchmarks import metrics
from tests.benchmarks.metrics import Answer
from tests.benchmarks.peer import Peer
from tests.benchmarks.report import table, track
from tests.benchmarks.service import as_event, kept_server, loaded, tenant, wait_until_indexed

# Enough hits to hold five distinct sessions, with none cut by the budget.
UNCUT = {"limit": 100, "token_budget": 1_000_000}
ABLATIONS = {"Keyword only": "keyword", "Vector only": "vector", "RRF": "rrf"}
UNRELATED_QUESTIONS = 100
TIMED = 40


def run(sets, *, ablation, peer):
    with kept_server("quality", cache_vectors=True) as server:
        owner = tenant(server, "quality")
        memories = {name: _load(owner, name, corpora) for name, corpora in sets.items()}
        methods = {"Default": {}}
        if ablation:
            methods |= {method: {"fusion": fusion} for method, fusion in ABLATIONS.items()}
        ranking, default_calls, calibration = [], [], []
        for name, corpora in sets.items():
            asked = _questions(memories[name], corpora)
            row = {"Set": name, "Questions": len(asked)}
            for method, options in methods.items():
                answers = _ask(asked, f"{name}, {method}", **UNCUT, **options)
                ranking.append(row | {"Method": method} | metrics.ranking(answers))
            if peer:
                answers = [each for corpus in track(corpora, name) for each in _ask_peer(corpus)]
                ranking.append(row | {"Method": "The peer"} | metrics.ranking(answers))
            answers = _ask(asked, f"{name}, default call")
            default_calls.append(row | metrics.default_call(answers))
            calibration.append({"Set": name} | metrics.calibration(answers))
        table("Ranking", ranking)
        table("A default call", default_calls)
        table("Hits from a gold session, by score", calibration)
        if len(sets) > 1:
            rows = [_unrelated(name, memories[name], sets) for name in sets]
            table("Questions from another set that get no hit of 0.5 or more", rows)


def run_deep(sets):
    """Plain and deep in turn, so that their times compare."""
    with kept_server("quality", cache_vectors=True) as server:
        owner, rows, calibration = tenant(server, "quality"), [], []
        for name, corpora in sets.items():
            asked = _questions(_load(owner, name, corpora), corpora)
            memory, question = asked[0]
            body = {"query": question.text, "effort": "deep"}
            reply = memory.call("POST", f"/memories/{memory.memory_id}/retrieve", body)
            assert "not deep" not in reply.get("notice", ""), reply["notice"]
            answers = _ask(asked, f"{name}, deep", **UNCUT, effort="deep")
            times = [[_seconds(*each, x) for x in ("plain", "deep")] for each in asked[:TIMED]]
            plain, deep = map(median, zip(*times, strict=True))
            speed = {"Deep, ms": f"{1000 * deep:.0f}", "Times plain": f"{deep / plain:.1f}"}
            rows.append({"Set": name} | metrics.ranking(answers) | speed)
            calibration.append({"Set": name} | metrics.calibration(answers))
        table("Deep search", rows)
        table("Hits of a deep search from a gold session, by score", calibration)


def _seconds(memory, question, effort):
    began = perf_counter()
    memory.recall(question.text, as_of=question.asked_at, effort=effort)
    return perf_counter() - began


def _questions(memories, corpora):
    pairs = zip(memories, corpora, strict=True)
    return [(memory, question) for memory, corpus in pairs for question in corpus.questions]


def _load(owner, name, corpora):
    memories = [
        loaded(owner, [as_event(turn) for turn in corpus.turns])
        for corpus in track(corpora, f"Loading {name}")
    ]
    for memory in track(memories, f"Indexing {name}"):
        wait_until_indexed(memory)
    return memories


def _ask(asked, label, **options):
    answers = []
    for memory, question in track(asked, label):
        hits = memory.recall(question.text, as_of=question.asked_at, **options)
        answers.append(
            Answer(
                question,
                [hit["session_id"] for hit in hits],
                [hit["metadata"].get("turn") for hit in hits],
                [hit["score"] for hit in hits],
            )
        )
    return answers


def _unrelated(name, memories, sets):
    row = {"Memory": name}
    for other, corpora in sets.items():
        questions = [each for corpus in corpora for each in corpus.questions if other != name]
        sample = Random(0).sample(questions, min(len(questions), UNRELATED_QUESTIONS))
        answers = _ask(zip(cycle(memories), sample), f"{other} asked of {name}")
        row[other] = metrics.percent(max(each.scores, default=0) < 0.5 for each in answers)
    return row


def _ask_peer(corpus):
    """It knows nothing of sessions, so it is given whole ones unless turns are asked for."""
    by_turn = any(question.gold_turns for question in corpus.questions)
    grouped = defaultdict(list)
    for turn in corpus.turns:
        grouped[turn.session, turn.id if by_turn else None].append(f"{turn.actor}: {turn.text}")
    texts = ["\n".join(lines) for lines in grouped.values()]
    with Peer(sha256("".join(texts).encode()).hexdigest()[:16]) as peer:
        origin = dict(zip(peer.load(texts), grouped, strict=True))
        for question in corpus.questions:
            # Its server refuses a longer URL.
            hits = peer.search(question.text[:4000], limit=100, budget=1_000_000)
            found = [origin[hit["id"]] for hit in hits if hit["id"] in origin]
            yield Answer(question, [each[0] for each in found], [each[1] for each in found], [])
