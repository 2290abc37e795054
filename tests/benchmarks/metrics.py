"""What is counted. docs/design/benchmarks.md defines each figure."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from tests.benchmarks.corpora import Question


@dataclass(frozen=True)
class Answer:
    """A question, and the session, turn and score of each hit."""

    question: Question
    sessions: list[str]
    turns: list[str]
    scores: list[float]

    def any_at(self, k):
        return bool(self.question.gold_sessions & self._first_sessions(k))

    def all_at(self, k):
        return self.question.gold_sessions <= self._first_sessions(k)

    def turns_at(self, k):
        gold = self.question.gold_turns
        return len(gold.intersection(self.turns[:k])) / len(gold) if gold else None

    def _first_sessions(self, k):
        return set(list(dict.fromkeys(self.sessions))[:k])


def percent(values):
    """The mean of the values that apply, or a dash if none does."""
    known = [value for value in values if value is not None]
    return f"{100 * fmean(known):.1f}" if known else "-"


def ranking(answers):
    return {
        "any@1": percent(each.any_at(1) for each in answers),
        "any@5": percent(each.any_at(5) for each in answers),
        "all@5": percent(each.all_at(5) for each in answers),
        "turns@10": percent(each.turns_at(10) for each in answers),
    }


def default_call(answers):
    return {
        "First hit right": percent(each.any_at(1) for each in answers),
        "Any gold session": percent(each.any_at(None) for each in answers),
        "Every gold session": percent(each.all_at(None) for each in answers),
        "Gold turns": percent(each.turns_at(None) for each in answers),
        "Right first hits scored 0.6 or more": percent(
            each.scores[0] >= 0.6 for each in answers if each.any_at(1)
        ),
    }


def calibration(answers, first=8):
    """For each band of scores, the share of hits that are right, and how many there are."""
    hits = [
        (score, session in each.question.gold_sessions)
        for each in answers
        for score, session in zip(each.scores[:first], each.sessions, strict=False)
    ]
    bands = {
        f"{low} to {high}": [right for score, right in hits if low <= score < high]
        for low, high in pairwise([0, 0.3, 0.5, 0.7, 0.9, 1])
    }
    return {band: f"{percent(rights)} ({len(rights)})" for band, rights in bands.items()}
