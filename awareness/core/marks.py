"""What a text for a model says of a note's code and branch. Hooks import this.

The server has no working tree, so it writes marks that hold all it knows. The client that has one
checks them, and turns each into a label. For any other client the server does that itself, from
what `awareness verify` last found. A label is never longer than its marks, so budgets hold.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NotRequired, TypedDict

from awareness.core.blocks import inert

FRESH, MOVED, CHANGED, GONE = STATES = "fresh", "moved", "changed", "gone"
STALE = (CHANGED, GONE)
LABEL_BYTES = 120
_COMMIT_CHARS = 12
_NO_COMMIT = "0" * _COMMIT_CHARS
_CITES = r"⟦cites ([^\n⟦]+?):(\d{1,9})-(\d{1,9}) (\w+) ([0-9a-f]{12}) (\w*)⟧"
_SAID_ON = r" ⟦said on ([^\s⟦]+) ([0-9a-f]{12})⟧"

Citation = TypedDict(
    "Citation",
    {
        "path": str,
        "from": int,
        "to": int,
        # Hashes of the lines and of their neighbours, which only the client reads.
        "fingerprint": str,
        # What was checked out when the lines were there.
        "commit": NotRequired[str],
        "state": NotRequired[str],
    },
)
Check = Callable[[Citation], Citation]


def of(row: Any) -> str:
    """For a card or an event."""
    return written(row.citations or (), row.branch, row.commit)


def written(citations: Iterable[Citation], branch: str = "", commit: str = "") -> str:
    """It is empty, or starts with a space."""
    cited = "".join(
        f"⟦cites {place(x)} {x['fingerprint']} {_short(x.get('commit', ''))} {x.get('state', '')}⟧"
        for x in citations
    )
    said_on = branch and f" ⟦said on {branch} {_short(commit)}⟧"
    return inert(said_on + (cited and f" {cited}"))


def are_in(text: str) -> bool:
    return "⟦" in text


def branches_in(text: str) -> dict[str, str]:
    """Each with a commit at which something was said on it."""
    found = re.findall(_SAID_ON, text) if are_in(text) else []
    return {branch: _known(commit) for branch, commit in found}


def labelled(text: str, check: Check | None = None, unmerged: Collection[str] = ()) -> str:
    if not are_in(text):
        return text

    def of_branch(mark: re.Match[str]) -> str:
        return f" {unmerged_label(mark[1])}" if mark[1] in unmerged else ""

    def of_code(marks: re.Match[str]) -> str:
        cited = [*map(_read, re.findall(_CITES, marks[0]))]
        return label([*map(check, cited)] if check else cited, len(marks[0].encode()))

    return re.sub(f"(?:{_CITES})+", of_code, re.sub(_SAID_ON, of_branch, text))


def size_once_labelled(text: str, unmerged: Collection[str]) -> int:
    """In bytes, whatever a check may find."""
    if not are_in(text):
        return len(text.encode())
    widest = re.sub(f"(?:{_CITES})+", lambda x: "-" * min(len(x[0].encode()), LABEL_BYTES), text)
    return len(labelled(widest, unmerged=unmerged).encode())


def within(value: Any, change: Callable[[str], str] = labelled) -> Any:
    """A copy of some JSON, with each text changed."""
    if isinstance(value, dict):
        return {name: within(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [within(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def unmerged_label(branch: str) -> str:
    return f"[on the unmerged branch {inert(branch)}]"


def label(citations: Sequence[Citation], room: int = LABEL_BYTES) -> str:
    stale = [each for each in citations if each.get("state") in STALE]
    start = "cites"
    if stale:
        is_gone = all(each["state"] == GONE for each in stale)
        start = f"WARNING: its code {'is gone' if is_gone else 'has changed'} since, at"
    places = [inert(place(each)) for each in stale or citations]
    for count in range(len(places), 0, -1):
        more = f" and {len(places) - count} more" * (count < len(places))
        said = f"[{start} {', '.join(places[:count])}{more}]"
        if len(said.encode()) <= min(room, LABEL_BYTES):
            return said
    return f"[{start.removesuffix(', at')}]" if stale else "[cites code]"


def place(citation: Citation) -> str:
    return f"{citation['path']}:{citation['from']}-{citation['to']}"


def _read(parts: Sequence[str]) -> Citation:
    path, first, last, fingerprint, commit, state = parts
    where: Citation = {
        "path": path,
        "from": int(first),
        "to": int(last),
        "fingerprint": fingerprint,
    }
    where["commit"], where["state"] = _known(commit), state
    return where


def _short(commit: str) -> str:
    return commit[:_COMMIT_CHARS] if len(commit) >= _COMMIT_CHARS else _NO_COMMIT


def _known(commit: str) -> str:
    return "" if commit == _NO_COMMIT else commit
