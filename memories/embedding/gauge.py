"""Learn a model's habits from a few questions and answers, so that no operator has to.

One model gives unrelated texts a cosine of 0.0 and another 0.7, and a reported score must mean
the same with both. A model that cannot read a script gives noise, which must count for little.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# A text that the model refuses has an error in its place.
Embed = Callable[[Sequence[str]], Sequence[NDArray[Any] | Exception]]

# Model-written. Each answer belongs to its own question and to no other.
_ENGLISH = {
    "Which database did we choose?": "We went with Postgres because of its partial indexes.",
    "What does my dog eat?": "Our puppy gets salmon kibble twice a day.",
    "When is the flight to Lisbon?": "The plane to Portugal leaves on Friday at noon.",
    "Why did the build fail?": "The compiler ran out of memory on the CI runner.",
    "How much is the rent?": "The landlord charges 900 a month for the flat.",
    "What instrument is she learning?": "My sister started violin lessons in March.",
    "Who won the match?": "The home team took the final by two goals.",
    "How do users sign in?": "Login is by a link sent to their email address.",
}
# In Chinese and in Russian, with no word shared between a question and its answer.
_OTHER_SCRIPTS = (
    {
        "宠物吃什么？": "小狗每天喂两次肉。",
        "航班几点？": "飞机周五中午出发。",
        "她学哪种乐器？": "妹妹开始练小提琴了。",
        "谁赢得比赛？": "主队以两球获胜。",
    },
    {
        "Что ест питомец?": "Щенку дают мясо дважды в день.",
        "Когда рейс?": "Самолёт вылетает в пятницу.",
        "На каком инструменте она играет?": "Сестра учится скрипке.",
        "Кто выиграл матч?": "Хозяева победили, забив два гола.",
    },
)
# Where wrong answers scatter widely, a good one must stand that much further above them.
_LEAST_SPAN_IN_DEVIATIONS = 10


@dataclass(frozen=True)
class Gauge:
    dimensions: int
    unrelated: float
    span: float
    multilingual: bool

    @classmethod
    def measure(cls, embed_questions: Embed, embed_answers: Embed) -> Self:
        pairs: Mapping[str, str] = _ENGLISH | _OTHER_SCRIPTS[0] | _OTHER_SCRIPTS[1]
        # Answers first: an endpoint that has to load its model is given longer for those.
        answers = embed_answers(list(pairs.values()))
        questions = embed_questions(list(pairs))
        both = {text: (questions[n], answers[n]) for n, text in enumerate(pairs)}
        errors = {text: x for text, pair in both.items() for x in pair if isinstance(x, Exception)}
        taken = [question for question in pairs if question not in errors]

        def is_measurable(group: Mapping[str, str]) -> bool:
            return len(group.keys() - errors) > 1

        if not is_measurable(_ENGLISH):
            raise next(iter(errors.values()))
        vectors = np.array([both[question] for question in taken])
        cosines = vectors[:, 0] @ vectors[:, 1].T

        def contrast(group: Mapping[str, str]) -> tuple[NDArray[Any], float]:
            """The cosines of wrong answers, and how far the right ones stand above them."""
            rows = [question in group for question in taken]
            block = cosines[np.ix_(rows, rows)]
            wrong = block[~np.eye(len(block), dtype=bool)]
            return wrong, float(block.diagonal().mean() - wrong.mean())

        wrong, span = contrast(_ENGLISH)
        span = max(span, _LEAST_SPAN_IN_DEVIATIONS * float(wrong.std()), 0.01)
        foreign_span = np.mean([contrast(x)[1] if is_measurable(x) else 0 for x in _OTHER_SCRIPTS])
        return cls(vectors.shape[2], float(wrong.mean()), span, bool(foreign_span > span / 3))

    def similarity(self, cosines: NDArray[Any]) -> NDArray[Any]:
        """About 0 for an unrelated text, and about 1 for a good answer."""
        return np.asarray((cosines - self.unrelated) / self.span)
