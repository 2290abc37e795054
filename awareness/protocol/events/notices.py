"""What a recall's reply says of how the request was read."""

from collections.abc import Iterator
from datetime import time, timedelta

from awareness.core.text import clip, one_spaced
from memories.events.filters import EventFilter
from memories.models import Scope
from memories.search.dates import FIRST_YEAR, When, Window
from memories.search.recall import Recalled

_KEYWORDS_ONLY = "Searched by keywords only: the embedding model is not available."
_EMPTY_RANGE = (
    "Nothing can match, because since is not before until. "
    "until is left out of the range, so for one day give the next day."
)
_SCOPES = "Use timeline, conversations, knowledge, insights or all."


def on_filter(chosen: EventFilter) -> Iterator[str]:
    if chosen.since and chosen.until and chosen.since >= chosen.until:
        yield _EMPTY_RANGE
    scopes = (scope for name, values in chosen.matches if name == "scope" for scope in values)
    if unknown := [str(scope) for scope in scopes if scope not in Scope.values]:
        yield f"The scope “{clip(one_spaced(unknown[0]), 40)}” is unknown. {_SCOPES}"


def on_search(recalled: Recalled) -> Iterator[str]:
    yield from on_time(recalled)
    yield from on_models(recalled)


def on_time(recalled: Recalled) -> Iterator[str]:
    if when := recalled.when:
        yield f"Read “{when.phrase}” as {_meaning(when)}."
        times = [hit.event.occurred_at for hit in recalled.hits]
        if when.window and not any(when.window.start <= each < when.window.end for each in times):
            yield "No hit is from that time."


def on_models(recalled: Recalled) -> Iterator[str]:
    if recalled.keywords_only:
        yield _KEYWORDS_ONLY
    if recalled.not_deep:
        yield f"This search was not deep, because {recalled.not_deep}."


def _meaning(when: When) -> str:
    if when.window is None:
        return "the newest first"
    return f"{_stretch(when.window)} ({when.window.end.tzinfo})"


def _stretch(window: Window) -> str:
    start, end = window.start, window.end
    if start.time() != time() or end.time() != time():
        return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"
    first, last = start.date(), end.date() - timedelta(days=1)
    if first.year == FIRST_YEAR:
        return f"up to {last}"
    return str(first) if first == last else f"{first} to {last}"
