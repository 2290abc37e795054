"""Cut an event into passages, and analyse each."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, takewhile

from memories.models import Event, Kind
from memories.models.events import PAGE
from memories.search.analysis import analyse, date_lexemes
from memories.search.splitting import sections, split

# The last position that a tsvector can hold.
_MAX_LEXEMES = 16_383
# Of a page's title and tags, how much is repeated in each of what may be thousands of sections.
_REPEATED_CHARS = 150


@dataclass(frozen=True)
class Draft:
    """A passage that is analysed but not yet stored."""

    # Empty where it is the event's whole text, which is then stored only once.
    text: str
    lexemes: str
    length: int
    draw: int


def draft_passages(event: Event) -> list[Draft]:
    everywhere = analyse(event.actor) + date_lexemes(event.occurred_at)
    heading = analyse(" ".join([event.title, *_other_names(event), *event.tags]))
    drafts = []
    is_page = event.kind == Kind.CARD and event.event_type == PAGE
    parts = sections(event.content) if is_page else [event.content]
    for text in (text for part in parts if event.indexed for text in split(part)):
        lexemes = (analyse(text) + everywhere + heading)[:_MAX_LEXEMES]
        own_text = "" if text == event.content else text
        drafts.append(Draft(own_text, _tsvector(lexemes), len(lexemes), _draw(text)))
        # Every section of a page is about its subject.
        heading = _leading(heading) if is_page else []
    return drafts


def text_digest(event: Event) -> int:
    text = f"{event.title}\0{event.content}".encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def _other_names(event: Event) -> list[str]:
    """An imported note is also found by its file's name and its aliases."""
    name, aliases = event.metadata.get("note"), event.metadata.get("aliases")
    if event.kind != Kind.CARD or not isinstance(name, str):
        return []
    names = [name, *(aliases if isinstance(aliases, list) else [])]
    return [each for each in names if isinstance(each, str) and each != event.title]


def _leading(lexemes: list[str]) -> list[str]:
    fitting = takewhile(lambda chars: chars <= _REPEATED_CHARS, accumulate(map(len, lexemes)))
    return lexemes[: len(list(fitting))]


def _draw(text: str) -> int:
    return int(hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:3], 16)


def _tsvector(lexemes: list[str]) -> str:
    """Positions are kept only to count repeats, so a lexeme that comes once has none."""
    positions = defaultdict(list)
    for position, lexeme in enumerate(lexemes, 1):
        positions[lexeme].append(str(position))
    # The analyser lets no quote or backslash into a lexeme.
    return " ".join(
        f"'{lexeme}':{','.join(places)}" if len(places) > 1 else f"'{lexeme}'"
        for lexeme, places in positions.items()
    )
