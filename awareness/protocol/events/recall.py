"""Recall as clients ask for it: by query, by ids, or with neither."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NotRequired, Self, TypedDict, cast
from uuid import UUID
from zoneinfo import ZoneInfo

from awareness.core import limits
from awareness.protocol.code.fields import CheckoutInput, Path
from awareness.protocol.events import notices
from awareness.protocol.events.filters import FilterInput, within_scope
from awareness.protocol.events.summaries import EventSummary, summarise
from awareness.protocol.fields import (
    Budget,
    Choice,
    Count,
    Flag,
    Object,
    Strings,
    Text,
    Time,
    without_empty,
)
from memories.events.filters import EventFilter
from memories.knowledge.card_queries import CARD_KINDS
from memories.search import budget
from memories.search.recall import Hit, Query, Recalled
from memories.search.scoring import Fusion
from squads.schedules.timing import checked_zone

MOST_HITS = 100
_FILES_LISTED = 20

_NO_QUERY = "No query arrived, so this is a digest. To search, use the knowledge lookup or MCP."
_OVER_BUDGET = "Raise token_budget to see more."
# For each hit: more than `budget.fit` sets aside for the marks of a cut.
_SPARE_BYTES = 40
# With less than this left, the reply does without its remarks.
_ROOM_FOR_A_HIT = 250
# One SDK appends this line to every task, where it would outweigh the task's own words.
_SDK_BOILERPLATE = "\nReturn architecture decisions, changed files,"


def _prompt(help_text: str) -> Text:
    return Text(max_length=limits.REQUEST_BYTES, help_text=help_text)


class RecallInput(FilterInput, CheckoutInput):
    aliases = {"file": ("folder",)}

    query = _prompt("What you want to know, in plain words. Names and paths work too.")
    semantic_query = _prompt("Another name for `query`.")
    keyword_query = _prompt("Further words to favour.")
    hyde_hint = _prompt("A guess at what the answer might say.")
    ids = Strings(MOST_HITS, help_text="Fetch these whole, instead of searching.")
    limit = Count(1, MOST_HITS, default=8, help_text="The most hits to return.")
    token_budget = Budget(default=5000)
    detail = Text(help_text="`full` for whole events; otherwise the part that matched.")
    effort = Choice(
        ["plain", "deep"],
        {"high": "deep"} | dict.fromkeys(["normal", "default", "low", "medium"], "plain"),
        default="plain",
        help_text="`deep` is slower and better.",
    )
    as_of = Time(keeps_zone=True, help_text="When, and at what offset, “yesterday” is read from.")
    timezone = Text(
        help_text="The zone for such words, as in Europe/Berlin. It overrides that offset."
    )
    scope = Text(help_text="`timeline`, `conversations`, `knowledge`, `insights` or `all`.")
    file = Path(help_text="Only what changed or cites this file, or one in this folder.")
    source_exclude = Strings(limits.TAGS, help_text="Leave out events from these sources.")
    fusion = Choice([each.value for each in Fusion], default=Fusion.SCORE.value)
    explain = Flag(default=False, help_text="Add the parts of each hit's rank.")
    exact = Flag(default=False, help_text="Take no shortcut. Slower, in a large memory.")
    agent_role = Text(help_text="Who is asking. It does not filter.")
    custom_kwargs = Object(help_text="Any of these fields. The top level wins.")

    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        given = super().parse(data, within=within)
        if not given.custom_kwargs:
            return given
        return super().parse(given.custom_kwargs | without_empty(given._raw), within=within)

    @property
    def text(self) -> str:
        return self.query or self.semantic_query or self.keyword_query

    def event_filter(self) -> EventFilter:
        chosen = within_scope(super().event_filter(), self.scope)
        excluded = tuple(self.source_exclude)
        return replace(chosen, ids=tuple(self.ids), file=self.file, excluded_sources=excluded)

    def as_query(self) -> Query:
        task, boilerplate, _ = self.text.rpartition(_SDK_BOILERPLATE)
        return Query(
            task if boilerplate else self.text,
            limit=self.limit,
            # The SDK drew its keywords from that line as well.
            keywords="" if boilerplate else self.keyword_query,
            hypothetical_answer=self.hyde_hint,
            chosen=self.event_filter(),
            as_of=self._now(),
            fusion=Fusion(self.fusion),
            whole=self.detail in ("full", "debug"),
            most_bytes=self.token_budget * budget.BYTES_PER_TOKEN,
            exact=self.exact,
            deep=self.effort == "deep",
            unmerged=frozenset(self.unmerged_branches),
        )

    def _now(self) -> datetime | None:
        if not self.timezone:
            return self.as_of
        return (self.as_of or datetime.now(UTC)).astimezone(ZoneInfo(checked_zone(self.timezone)))


class HitReply(EventSummary):
    type: str
    score: NotRequired[float]
    category: NotRequired[str]
    via: NotRequired[str]
    disputed_by: NotRequired[str]
    # `project` or `personal`, for a key that opens a personal memory too.
    memory: NotRequired[str]
    # It was said on a branch that the caller named as unmerged.
    unmerged: NotRequired[bool]
    # How many of its files are not listed.
    more_files: NotRequired[int]
    explain: NotRequired[dict[str, float | None]]


class TimeReply(TypedDict):
    """The time that the query was read to name. With no bounds, it asks for the newest."""

    phrase: str
    since: NotRequired[str]
    until: NotRequired[str]


class RecallReply(TypedDict):
    memory_id: str
    results: list[HitReply]
    time: NotRequired[TimeReply]
    notice: NotRequired[str]


def describe_recall(
    memory_id: UUID, given: RecallInput, recalled: Recalled, *, most_tokens: int = Budget.MOST
) -> RecallReply:
    """`most_tokens` lowers the usual budget, and not one that was asked for."""
    notice = notice_of(given, recalled)
    reply = RecallReply(memory_id=str(memory_id), results=[])
    reply["notice"] = f"{notice} {_OVER_BUDGET}".strip()

    if when := recalled.when:
        reply["time"] = TimeReply(phrase=when.phrase)
        if window := when.window:
            reply["time"] |= {"since": window.start.isoformat(), "until": window.end.isoformat()}

    is_chosen = given.sent("token_budget")
    tokens = given.token_budget if is_chosen else min(given.token_budget, most_tokens)
    allowed = tokens * budget.BYTES_PER_TOKEN
    extras = budget.size_of(reply)
    if extras > allowed or (recalled.hits and allowed - extras < _ROOM_FOR_A_HIT):
        reply["notice"], notice = _OVER_BUDGET, notice and _OVER_BUDGET
        reply.pop("time", None)
    reply["results"] = _fit(recalled, allowed - budget.size_of(reply), explain=given.explain)
    if len(reply["results"]) == len(recalled.hits):
        reply["notice"] = notice
    if not reply["notice"]:
        del reply["notice"]
    return reply


def render_hit(hit: Hit, text: str, bare: bool, *, explain: bool = False) -> HitReply:
    reply = cast(HitReply, {**summarise(hit.event, text, bare=bare), "type": hit.event.kind})
    if not bare:
        # One plugin looks for the time here, and nowhere else.
        reply["metadata"] = {"created_at": reply["created_at"], **reply["metadata"]}
        if hit.event.kind in CARD_KINDS:
            reply["category"] = hit.event.event_type
        if hit.via:
            reply["via"] = hit.via
        if len(files := hit.event.files) > _FILES_LISTED:
            reply["files"], reply["more_files"] = files[:_FILES_LISTED], len(files) - _FILES_LISTED
    if hit.memory:
        reply["memory"] = hit.memory
    if hit.is_unmerged:
        reply["unmerged"] = True
    if hit.disputed_by:
        reply["disputed_by"] = str(hit.disputed_by)
    if hit.score is not None:
        reply["score"] = hit.score
    if explain and hit.explanation and not bare:
        parts = hit.explanation.items()
        reply["explain"] = {name: None if math.isnan(x) else round(x, 4) for name, x in parts}
    return reply


def notice_of(given: RecallInput, recalled: Recalled) -> str:
    digest = "" if given.ids or given.text else _NO_QUERY
    return " ".join(filter(None, [digest, remarks_on(given, recalled)]))


def remarks_on(given: RecallInput, recalled: Recalled) -> str:
    """What was understood of the request, and what could not be done as it asked."""
    return " ".join([*notices.on_filter(given.event_filter()), *notices.on_search(recalled)])


def _fit(recalled: Recalled, room: int, *, explain: bool) -> list[HitReply]:
    """Most replies have room to spare, and sharing it out renders every hit three times."""
    render, hits = partial(render_hit, explain=explain), recalled.hits
    if sum(len(hit.event.content) for hit in hits) < room:
        whole = [render(hit, hit.event.content, False) for hit in hits]
        sizes = [budget.size_of(each) + _SPARE_BYTES for each in whole]
        # A hit that takes more than a quarter may have to do without its labels.
        if sum(sizes) <= room and all(size <= room / 4 for size in sizes):
            return whole
    return budget.fit(hits, recalled.lexemes, room, render)
