"""What a person saw when they filled a form in, and what they changed.

`{% form … shows=values %}` carries a fingerprint of each value. A name is either that of a field,
which `changes` reads, or of some state that no field is named for, which `expect` checks. The
browser leaves out each field of `shows` that was not changed, so read those through `changes`.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django.http import QueryDict

from awareness.core.cleaning import clean_text, parse_json
from awareness.core.errors import Conflict
from awareness.core.ids import digest

# A checkbox is a bool, a group of them a list, and all else is compared as text.
Values = Mapping[str, Any]
# Who changed it last. A function is called only on a conflict, with the names that clash.
Author = str | Callable[[Iterable[str]], str]

SEEN = "seen"


class Stale(Conflict):
    """Someone else got there first. It holds what a second try needs in order to succeed."""

    def __init__(self, message: str, moved: Values, *, author: str = "") -> None:
        super().__init__(message)
        self.seen = fingerprints(moved)
        self.author = author
        # With an author, each of these is shown beside its field.
        self.fields = {name: _in_words(value) for name, value in moved.items()} if author else {}


def fingerprints(values: Values) -> str:
    return json.dumps({name: _fingerprint(value) for name, value in values.items()})


def changes(posted: QueryDict, now: Values, by: Author) -> dict[str, Any]:
    seen = _seen(posted, now)
    typed = {name: _typed(posted, name, now[name]) for name in now if name in seen}
    changed = {
        name: value
        for name, value in typed.items()
        if value is not None and _fingerprint(value) not in (seen[name], _fingerprint(now[name]))
    }
    if clashes := {name: now[name] for name in changed if _fingerprint(now[name]) != seen[name]}:
        author = _named(by, clashes)
        message = f"{author} changed this while you were editing it. Nothing was saved."
        raise Stale(message, clashes, author=author)
    return changed


def expect(posted: QueryDict, now: Values, by: Author, what: str) -> None:
    seen = _seen(posted, now)
    moved = {x: value for x, value in now.items() if seen.get(x) not in (None, _fingerprint(value))}
    if moved:
        what = what or f"changed its {_listed([name.replace('_', ' ') for name in moved])}"
        advice = "Nothing was done. Look again, and repeat it if it still applies."
        raise Stale(f"{_named(by, moved)} {what} in the meantime. {advice}", moved)


def as_typed(text: object) -> str:
    # Browsers send a line break as CRLF, which would make every saved text differ.
    return clean_text(str(text)).replace("\r\n", "\n")


def _seen(posted: QueryDict, now: Values) -> dict[str, Any]:
    """A script that posts no fingerprints is taken to have seen the present state."""
    seen = parse_json(posted.get(SEEN) or fingerprints(now), SEEN)
    return seen if isinstance(seen, dict) else {}


def _typed(posted: QueryDict, name: str, like: object) -> Any:
    if isinstance(like, bool):
        return posted.get(name, "false") != "false"
    if isinstance(like, list | tuple):
        return [as_typed(each) for each in posted.getlist(name)]
    return as_typed(posted[name]) if name in posted else None


def _fingerprint(value: object) -> str:
    if isinstance(value, list | tuple):
        return digest(sorted(map(str, value)))[:32]
    return digest(as_typed("" if value is None else value).strip())[:32]


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "On" if value else "Off"
    if isinstance(value, list | tuple):
        return f"{len(value)} chosen"
    return "" if value is None else str(value)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _named(by: Author, clashing: Iterable[str]) -> str:
    return (by(clashing) if callable(by) else by) or "Someone"
