"""Find the cards that resemble a text, and guess how they stand to it. A guess changes nothing."""

import math
import re
from dataclasses import dataclass

from memories.events.filters import EventFilter
from memories.knowledge import card_queries
from memories.models import Card, Memory, Review
from memories.search.analysis import analyse
from memories.search.recall import Query, recall

NEIGHBOURS = 6
# On the gauge's scale, where a good answer to a question is 1 and the same text is about 1.8.
SAME_TOPIC = 1.0
SAME_MEANING = 1.6
_READ_CHARS = 1000

_REJECTED = re.compile(
    r"""(?:\b(?:not|never|no\ longer|no\ more|instead\ of|rather\ than|avoid|stop(?:ped)?
        |dropp?(?:ed)?|(?:switch|mov|migrat)\w*\ (?:away\ )?from|replac\w+)|n['’]t)
        \ ((?:[^\s,;:]*[^\s,;:.!?]\ ?){1,3})""",
    re.IGNORECASE | re.VERBOSE,
)
_FILLER = frozenset(analyse("use using used not never no longer more instead rather stop avoid"))
_VALUE = re.compile(r"v?\d.*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|true|fals|enabl|disabl")
# In these, two cards that differ in one word usually make different choices on one matter.
_CHOICES = ("decision", "personal_preference", "activity_preference")


@dataclass(frozen=True)
class Neighbour:
    card: Card
    # By meaning, or by shared words where either text has no vector.
    closeness: float
    # The share of the shorter text's words that the other has too.
    overlap: float


def neighbours(
    memory: Memory, text: str, *, user_id: str, besides: object = None
) -> list[Neighbour]:
    """Among the cards of this user and of nobody, the closest first."""
    text = text[:_READ_CHARS]
    among = EventFilter(kinds=card_queries.CARD_KINDS, matches=[("user_id", [user_id, ""])])
    hits = recall(memory, Query(text, NEIGHBOURS + 1, chosen=among)).hits
    similarity = {hit.event.id: hit.explanation["similarity"] for hit in hits}
    words, found = _words(text), []
    for card in card_queries.current_cards(memory).filter(id__in=similarity.keys() - {besides}):
        theirs = _words(card.text)
        shared, closeness = len(words & theirs), similarity[card.id]
        if math.isnan(closeness):
            closeness = 1.8 * shared / max(math.sqrt(len(words) * len(theirs)), 1)
        found.append(Neighbour(card, closeness, shared / max(min(len(words), len(theirs)), 1)))
    return sorted(found, key=lambda each: -each.closeness)


def doubt(card: Card, near: Neighbour) -> str | None:
    """Why a person might not want both of these cards."""
    if card.kind != near.card.kind:
        return None
    if contradicts(card.text, near, choice=card.category in _CHOICES):
        return Review.Reason.CONTRADICTION
    if near.closeness >= SAME_MEANING or (near.overlap >= 0.9 and near.closeness >= 1.4):
        return Review.Reason.DUPLICATE
    return None


def contradicts(text: str, near: Neighbour, *, choice: bool = False) -> bool:
    if near.closeness < SAME_TOPIC and near.overlap < 0.6:
        return False
    if _rejects(text, near.card.text) or _rejects(near.card.text, text):
        return True
    ours, theirs = _words(text), _words(near.card.text)
    only_ours, only_theirs = ours - theirs, theirs - ours
    if not (only_ours and only_theirs) or near.overlap < 0.5:
        return False
    # The same sentence, with another value in it.
    values = [[word for word in own if _VALUE.fullmatch(word)] for own in (only_ours, only_theirs)]
    other_words = len(only_ours) + len(only_theirs) - sum(map(len, values))
    if all(values) and other_words <= len(ours & theirs) // 3:
        return True
    return choice and near.card.category in _CHOICES and len(only_ours) == len(only_theirs) == 1


def _rejects(text: str, other: str) -> bool:
    """Whether the text turns down something that the other affirms."""
    affirmed = _words(_REJECTED.sub(" ", other[:_READ_CHARS]))
    also_rejected = _words(" ".join(_REJECTED.findall(other[:_READ_CHARS])))
    for phrase in _REJECTED.findall(text[:_READ_CHARS]):
        subject = next((word for word in analyse(phrase) if word not in _FILLER), None)
        if subject in affirmed - also_rejected:
            return True
    return False


def _words(text: str) -> set[str]:
    return set(analyse(text[:_READ_CHARS])) - _FILLER
