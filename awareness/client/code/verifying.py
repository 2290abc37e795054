"""Check all of a project's citations and, on the default branch, tell the server what was found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from awareness.client.code.branches import Branches
from awareness.client.code.checking import Checker
from awareness.client.code.checkout import Checkout
from awareness.client.code.citing import citation_of
from awareness.client.code.recalling import branches_of
from awareness.client.connections import Connection, Refused
from awareness.client.git.reading import is_hash, read_git
from awareness.core import marks
from awareness.core.marks import Citation


@dataclass(frozen=True)
class Verified:
    # Each with `id`, `title` and its checked `citations`, and `in_review` if it was put there.
    cards: list[dict[str, Any]]
    default_branch: str
    # Why the review list was left as it is, if it was.
    unreported: str


def verify(server: Connection, checkout: Checkout) -> Verified:
    default, checker = Branches(checkout.top).default, Checker(checkout.top)
    is_detached = checkout.head.commit and not checkout.head.branch
    is_default = checkout.head.branch == default and not is_detached
    unreported = "" if is_default else _off_the_default(default)
    checked = []
    for cards in _pages(server):
        checkout.judge(branches_of(cards))
        here = [card for card in cards if not unreported and _is_here(checkout, card)]
        findings = [
            {"card_id": card["id"], "fingerprint": x["fingerprint"], "found": found}
            for card in here
            for x in card["citations"]
            if (found := _found(checker, x, checkout.head.commit))
        ]
        stale: list[str] = []
        try:
            if findings:
                stale = server.call("POST", _path(server), {"findings": findings})["stale"]
        except Refused as refusal:
            if refusal.status != 403:
                raise
            unreported = str(refusal)
        checked += [
            {
                "id": card["id"],
                "title": card["title"],
                "citations": [checker.check(x) for x in card["citations"]],
                "in_review": card["id"] in stale,
            }
            for card in cards
        ]
    return Verified(checked, default, unreported)


def _pages(server: Connection) -> Iterator[list[dict[str, Any]]]:
    after = ""
    while cards := server.call("GET", f"{_path(server)}?after={after}")["cards"]:
        yield cards
        after = cards[-1]["id"]


def _path(server: Connection) -> str:
    return f"{server.memory_path}/citations"


def _is_here(checkout: Checkout, card: dict[str, Any]) -> bool:
    """A note on code that this checkout has yet to get is not stale."""
    if card["branch"] in checkout.unmerged():
        return False
    if card["branch"] != checkout.head.branch or not is_hash(card["commit"]):
        return True
    (ahead,) = read_git(checkout.top, ("rev-list", "-1", "HEAD", "--not", card["commit"]))
    return bool(ahead) or (ahead == "" and checkout.head.commit.startswith(card["commit"]))


def _found(checker: Checker, cited: Citation, commit: str) -> Citation | None:
    """None where the server knows it already."""
    state, path, passage = checker.locate(cited)
    if state == marks.FRESH and "state" not in cited:
        return None
    lines = None if state == marks.GONE else checker.lines(path)
    return {**(citation_of(path, lines, passage, commit) if lines else cited), "state": state}


def _off_the_default(default: str) -> str:
    if default:
        return f"Only a check on {default}, the default branch, changes the review list."
    return "The default branch is not known. Name it with `git remote set-head origin --auto`."
