"""Read evaluation sets: our line format, and the authors' own LongMemEval and LoCoMo files."""

import json
import lzma
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

SUFFIXES = (".jsonl.xz", ".jsonl", ".json")


@dataclass(frozen=True)
class Turn:
    id: str
    session: str
    time: str
    actor: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    gold_sessions: frozenset[str]
    gold_turns: frozenset[str] = frozenset()
    asked_at: str | None = None


@dataclass(frozen=True)
class Corpus:
    name: str
    turns: list[Turn]
    questions: list[Question]


def find_sets(paths):
    """Files by the name of their set. A folder stands for the sets directly in it."""
    files = [
        file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    return {file.name.partition(".")[0]: file for file in files if file.name.endswith(SUFFIXES)}


def read_set(file: Path, first=None):
    if file.suffix == ".json":
        records = json.loads(file.read_bytes())[:first]
        return [_locomo(each) if "qa" in each else _longmemeval(each) for each in records]
    with (lzma.open if file.suffix == ".xz" else open)(file, "rb") as lines:
        return [_line(json.loads(line)) for line in islice(filter(bytes.strip, lines), first)]


def _line(record):
    turns = [
        Turn(turn["id"], session["id"], session["time"], turn["actor"], turn["text"])
        for session in record["sessions"]
        for turn in session["turns"]
    ]
    questions = [
        Question(
            each["text"],
            frozenset(each["gold_sessions"]),
            frozenset(each.get("gold_turns", ())),
            each.get("asked_at"),
        )
        for each in record["questions"]
    ]
    return Corpus(record["corpus"], turns, questions)


def _longmemeval(record):
    def when(text):
        return _iso(text, "%Y/%m/%d (%a) %H:%M")

    haystack = (record[f"haystack_{part}"] for part in ("session_ids", "dates", "sessions"))
    turns = [
        Turn(f"{session}:{number}", session, when(date), turn["role"], turn["content"])
        for session, date, said in zip(*haystack, strict=True)
        for number, turn in enumerate(said)
    ]
    gold = frozenset(record["answer_session_ids"])
    question = Question(record["question"], gold, asked_at=when(record["question_date"]))
    return Corpus(record["question_id"], turns, [question])


def _locomo(record):
    conversation, turns = record["conversation"], []
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        time = _iso(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            turns.append(Turn(turn["dia_id"], session, time, turn["speaker"], turn["text"] + photo))
    session_of = {turn.id: turn.session for turn in turns}
    questions = []
    for each in record["qa"]:
        # One entry of evidence can name several turns, or one that does not exist.
        gold = frozenset(re.findall(r"D\d+:\d+", " ".join(each["evidence"])) & session_of.keys())
        # Category 5 has no answer in the conversation.
        if gold and each["category"] != 5:
            questions.append(Question(each["question"], frozenset(map(session_of.get, gold)), gold))
    return Corpus(record["sample_id"], turns, questions)


def _iso(text, form):
    return datetime.strptime(text, form).replace(tzinfo=UTC).isoformat()
