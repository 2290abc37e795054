"""The readers and the metrics, on made-up records. Nothing here is timed."""

import json
import lzma

from tests.benchmarks.audit import audit
from tests.benchmarks.corpora import Question, Turn, find_sets, read_set
from tests.benchmarks.metrics import Answer, ranking
from tests.benchmarks.release import fields_of


def test_the_line_format(tmp_path):
    turns = [{"id": "s:0", "actor": "user", "text": "Hello"}]
    record = {
        "corpus": "c",
        "sessions": [{"id": "s", "time": "2026-01-01T00:00:00Z", "turns": turns}],
        "questions": [{"text": "Who?", "type": "any", "gold_sessions": ["s"]}],
    }
    (tmp_path / "mine.jsonl.xz").write_bytes(lzma.compress(f"{json.dumps(record)}\n".encode() * 3))
    (tmp_path / "README.md").touch()
    ((name, file),) = find_sets([tmp_path]).items()
    first, _ = read_set(file, 2)
    assert (name, first.questions) == ("mine", [Question("Who?", {"s"})])
    assert first.turns == [Turn("s:0", "s", "2026-01-01T00:00:00Z", "user", "Hello")]


def read(tmp_path, record):
    (tmp_path / "set.json").write_text(json.dumps([record]))
    return read_set(tmp_path / "set.json")[0]


def test_longmemeval_as_its_authors_write_it(tmp_path):
    record = {
        "question_id": "q",
        "question": "Where?",
        "question_date": "2023/05/30 (Tue) 20:42",
        "answer_session_ids": ["a"],
        "haystack_session_ids": ["a"],
        "haystack_dates": ["2023/05/20 (Sat) 06:13"],
        "haystack_sessions": [[{"role": "user", "content": "Here", "has_answer": True}]],
    }
    corpus = read(tmp_path, record)
    assert corpus.turns == [Turn("a:0", "a", "2023-05-20T06:13:00+00:00", "user", "Here")]
    assert corpus.questions == [Question("Where?", {"a"}, asked_at="2023-05-30T20:42:00+00:00")]


def test_locomo_as_its_authors_write_it(tmp_path):
    said = [
        {"speaker": "A", "dia_id": "D1:1", "text": "Look", "blip_caption": "a boat"},
        {"speaker": "B", "dia_id": "D1:2", "text": "Nice"},
    ]
    asked = [(["D1:1; D1:2", "D9:9"], 1), ([], 3), (["D1:1"], 5)]
    record = {
        "sample_id": "c",
        "conversation": {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": said},
        "qa": [{"question": "What?", "evidence": each, "category": kind} for each, kind in asked],
    }
    corpus = read(tmp_path, record)
    time = "2023-05-08T13:56:00+00:00"
    assert corpus.turns[0] == Turn("D1:1", "session_1", time, "A", "Look [photo: a boat]")
    assert corpus.questions == [Question("What?", {"session_1"}, {"D1:1", "D1:2"})]


def test_metrics_count_distinct_sessions():
    question = Question("?", frozenset("bf"), frozenset({"b1", "f1"}))
    sessions = [*"aaaaaaaaabcdef"]
    answer = Answer(question, sessions, [f"{each}1" for each in sessions], [])
    assert ranking([answer]) == {
        "any@1": "0.0",
        "any@5": "100.0",
        "all@5": "0.0",
        "turns@10": "50.0",
    }


def test_the_audit_of_a_board_sees_each_fault():
    def log(*steps):
        return [
            {"number": n, "task_id": task, "action": action, "agent_role": role}
            | {"claim": 1, "status": "done" if action == "finished" else "open"}
            for n, (action, task, role) in enumerate(map(str.split, steps), 1)
        ]

    def faults(entries):
        return [name for name, count in audit(entries, {"a": [], "b": ["a"]}).items() if count]

    first, second = ["claimed a x", "finished a x"], ["claimed b x", "finished b x"]
    assert faults(log("claimed a y", "lapsed a y", *first, *second)) == []
    assert faults(log("claimed a y", "handed_off a y", *first, *second)) == []
    assert faults(log("handed_off a y", *first, *second)) == ["Held twice"]
    assert faults(log("claimed a y", *first, *second)) == ["Held twice"]
    assert faults(log("claimed a y", "finished a x", *second)) == ["Held twice"]
    assert faults(log(*second, *first)) == ["Started early"]
    assert faults(log(*first)) == ["Lost"]
    assert faults(log("created a x", *first, *second)[1:]) == ["Gaps"]


def test_a_reply_that_has_been_hollowed_out_has_lost_fields():
    full = [{"hits": [{"id": "a"}, {"id": "b", "via": "tag"}], "total": 0}, {"notice": "Cut."}]
    assert fields_of(full) == {"hits.id", "hits.via", "total", "notice"}
    assert fields_of([{"hits": [], "total": 0, "notice": None}]) == {"total"}
