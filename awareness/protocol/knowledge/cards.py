"""Cards, risks and flags as clients send and read them."""

from dataclasses import replace
from typing import Any, NotRequired, TypedDict

from awareness.core import limits
from awareness.core.marks import Citation
from awareness.core.text import clip
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.protocol.code.fields import Citations, PlaceInput
from awareness.protocol.fields import (
    Anything,
    Choice,
    Flag,
    Identifier,
    Input,
    Label,
    Number,
    Object,
    Score,
    Strings,
    Text,
    Time,
)
from awareness.protocol.listing import ListInput
from memories.knowledge import card_queries
from memories.knowledge.card_queries import CardFilter
from memories.knowledge.cards import Draft
from memories.knowledge.origin import NOBODY, Origin
from memories.models import Card, CardVersion, Kind
from memories.models.events import PAGE

LEVELS = ("high", "medium", "low")
LEVEL_ALIASES = {
    word: level
    for level, words in {
        "high": "highest very_high critical urgent blocker major severe important p0 p1",
        "medium": "normal moderate med mid p2",
        "low": "lowest very_low minor trivial p3 p4",
    }.items()
    for word in words.split()
}
_CATEGORY_ALIASES = {"preference": "personal_preference", "skill": "workflow", "bug": "pitfall"}
# Clients give these as categories.
_OTHER_KINDS = (Kind.RISK, Kind.FLAG)
_SETTABLE = [each for each in Card.Status.values if each != Card.Status.DROPPED]
# A list shows this much of a card's text. Reading the one card gives all of it.
LISTED_CHARS = 2000


class OriginInput(Input):
    session_id = Identifier(help_text="The conversation that it comes from, and is deleted with.")
    user_id = Identifier(help_text="The end user whom it concerns.")
    agent_role = Text(help_text="The role of the agent that writes.")

    def origin(self, otherwise: Origin = NOBODY) -> Origin:
        return replace(
            otherwise,
            session_id=self.session_id if self.sent("session_id") else otherwise.session_id,
            user_id=self.user_id if self.sent("user_id") else otherwise.user_id,
            agent_role=self.agent_role if self.sent("agent_role") else otherwise.agent_role,
        )


class CardInput(OriginInput, PlaceInput):
    aliases = {
        "summary": ("content", "detail", "description", "text"),
        "level": ("severity",),
        "effective_at": ("timestamp", "source_date"),
        "version": ("base_version", "expected_version"),
    }

    title = Text(max_length=limits.TITLE_CHARS, help_text="A short heading.").or_none()
    summary = Text(max_length=limits.CARD_CHARS, help_text="What is true, and why.").or_none()
    category = Label(
        [*card_queries.TECHNICAL, *card_queries.PERSONAL, Kind.RISK.value, Kind.FLAG.value, PAGE],
        otherwise="key_point",
        aliases=_CATEGORY_ALIASES,
        help_text="A flag is shown at every start until it is acknowledged.",
    ).or_none()
    tags = Strings(limits.TAGS).or_none()
    key = Identifier(
        help_text="Replaces the card that has this key. The keys identity, human, today and "
        "workspace are state sections, shown at every start."
    )
    pinned = Flag(help_text="Show it at every start.").or_none()
    expires_at = Time(help_text="When it stops being true. An explicit null takes that back.")
    effective_at = Time(help_text="Since when it has been true, if not now.")
    status = Choice(_SETTABLE).or_none()
    supersedes = Text(help_text="The id of a card that this one retires.")
    version = Number(help_text="The version that you read. The change fails if it has moved on.")
    external_id = Identifier()
    metadata = Object(limits.METADATA_BYTES).or_none()
    confidence = Score()
    novelty_score = Score(help_text="Under 0.4, the card is dropped.")
    durability_score = Score(help_text="Under 0.4, the card is dropped.")
    specificity_score = Score()
    salience_reason = Text(max_length=limits.TITLE_CHARS)
    actionable_rule = Text(max_length=LISTED_CHARS)
    evidence = Anything(limits.METADATA_BYTES)
    methods = Anything(limits.METADATA_BYTES)
    level = Label(LEVELS, otherwise="medium", aliases=LEVEL_ALIASES, help_text="Of a risk.")
    mitigation = Text(max_length=LISTED_CHARS, help_text="Of a risk.")
    citations = Citations(help_text="The lines that it is about, as `awareness record` cites them.")

    def draft(self, updates: str = "", kind: str = Kind.CARD) -> Draft:
        """Of a new card, or of a change to the one with the id `updates`."""
        if self.category and self.category in _OTHER_KINDS and not updates:
            kind = self.category
        return Draft(
            kind=kind,
            title=self.title,
            summary=self.summary,
            category=self.category if kind == Kind.CARD else kind,
            tags=self.tags,
            details=self.details(),
            metadata=self.metadata,
            effective_at=self.effective_at,
            status=self.status,
            pinned=self.pinned,
            expires_at=self.expires_at,
            never_expires=self._raw.get("expires_at", "") is None,
            key=self.key,
            external_id=self.external_id,
            updates=updates,
            version=self.version,
            supersedes=self.supersedes,
        )

    def details(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DETAILS if self.sent(name)}


class InsightCardInput(CardInput):
    status = Label(_SETTABLE, otherwise=Card.Status.ACTIVE.value).or_none()


class CardListInput(ListInput):
    query = Text(max_length=limits.REQUEST_BYTES, help_text="Search, instead of listing by date.")
    status = Choice([*Card.Status.values, "all"], required=False, help_text="Current, by default.")
    category = Text()
    level = Choice(LEVELS, required=False, aliases=LEVEL_ALIASES)
    key = Identifier()
    user_id = Identifier()
    pinned = Flag().or_none()

    def card_filter(self, kind: str = Kind.CARD) -> CardFilter:
        names_a_kind = self.category in _OTHER_KINDS
        return CardFilter(
            kind=self.category if names_a_kind else kind,
            status=self.status,
            category="" if names_a_kind else self.category,
            level=self.level,
            key=self.key,
            user_id=self.user_id,
            pinned=self.pinned,
            query=self.query,
        )


class Part(TypedDict):
    value: float
    reason: str


class Details(TypedDict, total=False):
    """What a writer may say of a card, beyond its text."""

    confidence: float
    novelty_score: float
    durability_score: float
    specificity_score: float
    salience_reason: str
    actionable_rule: str
    evidence: Any
    methods: Any
    level: str
    mitigation: str
    files: list[str]
    commit: str
    branch: str
    citations: list[Citation]


DETAILS = tuple(Details.__annotations__)


class CardReply(Details):
    id: str
    title: str
    summary: str
    category: str
    tags: list[str]
    status: str
    version: int
    created_at: str
    updated_at: str
    salience_score: float
    truncated: NotRequired[bool]
    key: NotRequired[str]
    pinned: NotRequired[bool]
    expires_at: NotRequired[str]
    superseded_by: NotRequired[str]
    user_id: NotRequired[str]
    agent_role: NotRequired[str]
    external_id: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]
    # A risk's summary again.
    detail: NotRequired[str]
    forget_reason: NotRequired[str]


class WholeCardReply(CardReply):
    effective_at: str
    source_event_id: str | None
    salience: float
    salience_parts: dict[str, Part]
    scored_at: str | None


class VersionReply(TypedDict):
    id: str
    version: int
    title: str
    summary: str
    category: str
    tags: list[str]
    effective_at: str
    recorded_at: str
    source_event_id: str | None
    agent_role: str


def parse_card(record: object) -> Draft:
    return CardInput.parse(record).draft()


def parse_origin(body: object) -> Origin:
    return OriginInput.parse(body).origin()


def describe_card(card: Card, chars: int = LISTED_CHARS) -> CardReply:
    summary = card.summary or card.title
    optional: dict[str, Any] = {
        "truncated": len(summary) > chars,
        "key": card.key,
        "pinned": card.pinned,
        "expires_at": timestamp_or_none(card.expires_at),
        "superseded_by": card.superseded_by_id and str(card.superseded_by_id),
        "user_id": card.user_id,
        "agent_role": card.agent_role,
        "external_id": card.external_id,
        "metadata": card.metadata,
        "detail": card.kind == Kind.RISK and clip(card.summary, chars),
    }
    further: Any = card.details | {name: value for name, value in optional.items() if value}
    reply = CardReply(
        id=str(card.id),
        title=card.title,
        summary=clip(summary, chars),
        category=card.category,
        tags=card.tags,
        status=card.status,
        version=card.version,
        created_at=timestamp(card.created_at),
        updated_at=timestamp(card.updated_at),
        # The protocol's scale is 0.5 to 2.
        salience_score=round(0.5 + 1.5 * card.salience, 2),
    )
    reply.update(further)
    return reply


def describe_whole(card: Card) -> WholeCardReply:
    return {
        **describe_card(card, 2 * limits.CARD_CHARS),
        "effective_at": timestamp(card.effective_at),
        "source_event_id": str(card.source_event_id) if card.source_event_id else None,
        "salience": card.salience,
        "salience_parts": card.salience_parts,
        "scored_at": timestamp_or_none(card.scored_at),
    }


def describe_version(version: CardVersion) -> VersionReply:
    return VersionReply(
        id=str(version.id),
        version=version.number,
        title=version.title,
        summary=version.summary,
        category=version.category,
        tags=version.tags,
        effective_at=timestamp(version.effective_at),
        recorded_at=timestamp(version.created_at),
        source_event_id=str(version.source_event_id) if version.source_event_id else None,
        agent_role=version.agent_role,
    )


class CardBrief(TypedDict):
    id: str
    title: str
    summary: str
    category: str


def brief_card(card: Card, chars: int = 150) -> CardBrief:
    return CardBrief(
        id=str(card.id),
        title=clip(card.title, 120),
        summary=clip(card.summary or card.title, chars),
        category=card.category,
    )
