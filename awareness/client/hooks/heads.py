"""Give turns the commit and the branch that hooks saw. A hook may run long before its sender."""

from collections.abc import Sequence
from typing import NamedTuple

from awareness.client.git.place import Head
from awareness.client.hooks.notes import Note
from awareness.client.hosts.base import Host, Moment, Role
from awareness.client.importers.transcripts import Turn, squeezed
from awareness.core.ids import digest


class Asked(NamedTuple):
    """What a prompt's hook saw. It may be kept until the transcript has that prompt."""

    at: float
    words: str
    commit: str
    branch: str


def prompts_in(notes: Sequence[Note]) -> list[Asked]:
    prompted = (each for each in notes if each.event.moment == Moment.PROMPTED)
    return [Asked(each.at, _words(each.event.text), *each.head) for each in prompted]


def heads_of(
    host: Host, turns: Sequence[Turn], prompts: Sequence[Asked], notes: Sequence[Note]
) -> dict[int, Head]:
    """By the turn's index. Of several hooks that could be a turn's, the nearest in time counts."""
    seen = [(_prompt(x, turns), x.at, Head(x.commit, x.branch)) for x in prompts]
    answered = (each for each in notes if each.event.moment == Moment.ANSWERED)
    seen += [(_answer(host, x, turns), x.at, x.head) for x in answered]
    found = [(abs(at - turns[n].seconds), n, x) for n, at, x in seen if n is not None and any(x)]
    return {n: head for _, n, head in sorted(found, reverse=True)}


def _prompt(asked: Asked, turns: Sequence[Turn]) -> int | None:
    prompts = ((n, x) for n, x in enumerate(turns) if x.role == Role.USER)
    alike = (n for n, turn in prompts if _words(turn.text) == asked.words)

    def distance(n: int) -> tuple[bool, float]:
        # As with a second "yes".
        was_answered = any(each.seconds < asked.at for each in turns[n + 1 : n + 2])
        return was_answered, abs(asked.at - turns[n].seconds)

    return min(alike, key=distance, default=None)


def _answer(host: Host, note: Note, turns: Sequence[Turn]) -> int | None:
    earlier = [n for n, x in enumerate(turns) if x.role != Role.SUMMARY and x.seconds <= note.at]
    answers = [n for n in earlier if turns[n].role == Role.ASSISTANT]
    words = squeezed(note.event.text)
    if words and (alike := [n for n in answers if squeezed(turns[n].text).endswith(words)]):
        return alike[-1]
    is_written = answers and answers[-1] == earlier[-1] and not (words and host.writes_late)
    return answers[-1] if is_written else None


def _words(text: str) -> str:
    return digest(squeezed(text))[:16]
