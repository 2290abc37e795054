"""How much a card deserves a place in the start-of-session context, from 0 to 1.

    salience = (novelty, specificity and durability, weighted) x use x age x dispute

Every part is stored with its reason, so that a score can be explained.
"""

import math
import re
from datetime import datetime
from functools import lru_cache

import numpy as np
from django.utils import timezone

from memories.embedding.base import Embedder, Floats, Refused
from memories.models import Card
from memories.search.analysis import analyse, find_names

WEIGHTS = {"novelty": 0.2, "specificity": 0.25, "durability": 0.55}
DISPUTED = 0.5
# A passing remark halves in a month, and a lasting rule in a year.
HALF_LIFE_DAYS = (30, 365)
_READ_CHARS = 2000

_LASTING = re.compile(
    r"""\b(always|never|must|should|cannot|only|every|each|because|since|so\ that|otherwise|unless
    |instead\ of|rather\ than|avoid|prefers?|requires?|do\ not|don't|root\ cause|caused\ by
    |convention|policy|by\ default)\b""",
    re.VERBOSE,
)
_PASSING = re.compile(
    r"""\b(today|yesterday|tomorrow|tonight|now|just|currently|at\ the\ moment|so\ far|yet|wip
    |this\ (?:morning|afternoon|evening|session|time)|in\ progress|temporary|waiting|thanks|i|me
    |user\ (?:said|asked)|ran|looked|checked|opened|started|finished|done|passed)\b""",
    re.VERBOSE,
)
# Model-written. A card's meaning is compared with both groups, which catches what no word marks.
_KNOWLEDGE = (
    "We chose this design over the alternative because of a constraint that still applies.",
    "This fails in production under certain conditions; the cause, and the way to avoid it.",
    "The system requires this rule to hold, or data is lost or corrupted.",
    "The external service has a limit and a behaviour that clients must handle.",
    "The standard procedure for deploying, migrating or recovering the service.",
    "The customer, the contract or the law requires that it is done this way.",
)
_ACTIVITY = (
    "I ran a command and it finished successfully.",
    "I opened, read and searched some files.",
    "Made a small edit, tidied up and committed it.",
    "Status update: still working on it, and will continue later.",
    "The user and the assistant chatted.",
    "Everything looks good, and there is nothing to report.",
)


def estimate(card: Card) -> None:
    """From its words alone, so that a card has a place before any worker has seen it."""
    judge(card, None, "not yet compared with other cards", None)
    card.scored_at = None


def judge(card: Card, novelty: float | None, why: str, embedder: Embedder | None) -> None:
    text = card.text[:_READ_CHARS]
    parts = {
        "novelty": (0.7 if novelty is None else novelty, why),
        "specificity": _specificity(text),
        "durability": _durability(text, embedder),
    }
    card.salience_parts = {}
    for name, (value, reason) in parts.items():
        if (own := card.details.get(f"{name}_score")) is not None:
            # Models flatter their own cards.
            value, reason = 0.7 * value + 0.3 * own, f"{reason}; the writer gave {own:g}"
        card.salience_parts[name] = {"value": round(value, 2), "reason": reason}
    card.scored_at = timezone.now()
    weigh(card, card.scored_at, disputed=False)


def weigh(card: Card, now: datetime, *, disputed: bool) -> None:
    """Apply what changes over time."""
    parts = card.salience_parts
    days = max((now - max(card.effective_at, card.last_used_at or card.effective_at)).days, 0)
    half_life = np.interp(parts["durability"]["value"], (0.2, 0.8), HALF_LIFE_DAYS)
    factors = {
        "use": (min(1 + 0.1 * math.log2(1 + card.use_count), 1.5), f"recalled {card.use_count}x"),
        "age": (0.5 ** (days / half_life), f"last written or recalled {days} days ago"),
        "dispute": (DISPUTED, "a newer card seems to say otherwise") if disputed else (1, "none"),
    }
    parts |= {name: {"value": round(x, 2), "reason": why} for name, (x, why) in factors.items()}
    worth = sum(weight * parts[name]["value"] for name, weight in WEIGHTS.items())
    # Rounded, so that small drifts do not reorder the context and spoil prompt caches.
    card.salience = round(min(worth * math.prod(parts[name]["value"] for name in factors), 1), 2)


def _specificity(text: str) -> tuple[float, str]:
    words = len(set(analyse(text)))
    particulars = len({*find_names(text), *re.findall(r"\b\d[\d.,]*|(?<=[a-z,] )[A-Z]\w+", text)})
    value = 0.7 * min(words / 18, 1) + 0.3 * min(particulars / 2, 1)
    return value, f"{words} distinct words; {particulars} names, paths or numbers"


def _durability(text: str, embedder: Embedder | None) -> tuple[float, str]:
    lasting, passing = (sorted(set(cue.findall(text.lower()))) for cue in (_LASTING, _PASSING))
    evidence = 0.6 * min(len(lasting), 2) - 0.8 * min(len(passing), 2)
    cues = {"lasting words": lasting, "passing words": passing}
    reasons = [f"{name}: {', '.join(found[:4])}" for name, found in cues.items() if found]
    if embedder:
        vector = embedder.embed_query(text)
        knowledge, activity = (np.sort(group @ vector)[-2:].mean() for group in _poles(embedder))
        evidence += 5 * (knowledge - activity) / embedder.gauge.span
        reasons.append(f"reads like {'knowledge' if knowledge > activity else 'routine activity'}")
    return 1 / (1 + math.exp(-evidence)), "; ".join(reasons) or "no sign either way"


@lru_cache(maxsize=1)
def _poles(embedder: Embedder) -> list[Floats]:
    groups = map(embedder.try_passages, (_KNOWLEDGE, _ACTIVITY))
    return [np.array([x for x in group if not isinstance(x, Refused)]) for group in groups]
