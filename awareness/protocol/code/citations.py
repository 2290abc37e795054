"""The citations that `awareness verify` reads, and what it reports of them."""

from typing import Any, TypedDict

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.core.ids import parse_id
from awareness.core.marks import Citation
from awareness.core.text import clip
from awareness.protocol.code.fields import CitationInput
from awareness.protocol.fields import Count, Events, Input, Object, Text
from memories.knowledge.citations import Finding
from memories.models import Card

_FINDINGS = 200 * limits.CITATIONS


class CitedListInput(Input):
    after = Text(help_text="The id of the last card of the page before.")
    limit = Count(1, 200, default=200)


class CitedReply(TypedDict):
    id: str
    title: str
    branch: str
    commit: str
    citations: list[Citation]


class CitedListReply(TypedDict):
    cards: list[CitedReply]


class _FindingInput(Input):
    card_id = Text(required=True)
    fingerprint = Text(required=True)
    found = Object()


class FindingsInput(Input):
    findings = Events(
        help_text="Each has a `card_id`, the `fingerprint` of one of its citations, and what was "
        "`found`: that citation with its state, its place and the fingerprint of what is there."
    )

    def read(self) -> list[Finding]:
        if len(self.findings) > _FINDINGS:
            raise Invalid(f"findings: more than {_FINDINGS}. Send them in several requests.")
        return [_finding(x, f"findings[{number}].") for number, x in enumerate(self.findings)]


class FindingsReply(TypedDict):
    # Of the cards that were reported on, those that are now on the review list.
    stale: list[str]


def describe_cited(card: Card) -> CitedReply:
    return CitedReply(
        id=str(card.id),
        title=clip(card.title, 200),
        branch=card.branch,
        commit=card.commit,
        citations=card.citations,
    )


def _finding(entry: Any, within: str) -> Finding:
    given = _FindingInput.parse(entry, within=within)
    found = CitationInput.parse(given.found, within=f"{within}found.")
    if not found.state:
        raise Invalid(f"{within}found.state: required.")
    now = found.citation(f"{within}found.")
    return Finding(parse_id(given.card_id), given.fingerprint, found.state, now)
