"""Recall as clients ask for it: by query, by ids, or with neither."""

import math
from typing import Any, NotRequired, TypedDict, cast

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.ids import parse_id
from awareness.protocol.events.filters import FilterInput, event_filter
from awareness.protocol.events.summaries import EventSummary, summarise
from awareness.protocol.fields import Budget, Choice, Count, Flag, Object, Strings, Text, Time
from awareness.workflows.recalling import digest, recall
from memories.events import timeline
from memories.knowledge.card_queries import CARD_KINDS
from memories.models import Memory
from memories.search import budget
from memories.search.recall import Hit, Query, Recalled
from memories.search.scoring import Fusion

MOST_HITS = 100

_NO_QUERY = "No query arrived, so this is a digest. To search, use the knowledge lookup or MCP."
_KEYWORDS_ONLY = "Searched by keywords only: the embedding model is not available."
_OVER_BUDGET = "Raise token_budget to see more."
# One SDK appends this line to every task, where it would outweigh the task's own words.
_SDK_BOILERPLATE = "\nReturn architecture decisions, changed files,"


def _prompt(help_text: str) -> Text:
    return Text(max_length=limits.REQUEST_BYTES, help_text=help_text)


class RecallInput(FilterInput):
    query = _prompt("What you want to know, in plain words. Names and paths work too.")
    semantic_query = _prompt("Another name for `query`.")
    keyword_query = _prompt("Further words to favour.")
    hyde_hint = _prompt("A guess at what the answer might say.")
    ids = Strings(MOST_HITS, help_text="Fetch these whole, instead of searching.")
    limit = Count(1, MOST_HITS, default=8, help_text="The most hits to return.")
    token_budget = Budget(default=5000)
    detail = Text(help_text="`full` for whole events; otherwise the part that matched.")
    as_of = Time(help_text="The time that words such as “yesterday” are measured from.")
    scope = Text(help_text="`timeline`, `conversations`, `knowledge`, `insights` or `all`.")
    source_exclude = Strings(limits.TAGS, help_text="Leave out events from these sources.")
    fusion = Choice([each.value for each in Fusion], default=Fusion.SCORE.value)
    explain = Flag(default=False, help_text="Add the parts of each hit's rank.")
    exact = Flag(default=False, help_text="Take no shortcut. Slower, in a large memory.")
    agent_role = Text(help_text="Who is asking. It does not filter.")
    custom_kwargs = Object(help_text="Any of these fields. The top level wins.")


class HitReply(EventSummary):
    type: str
    score: NotRequired[float]
    category: NotRequired[str]
    via: NotRequired[str]
    disputed_by: NotRequired[str]
    explain: NotRequired[dict[str, float | None]]


class RecallReply(TypedDict):
    memory_id: str
    results: list[HitReply]
    notice: NotRequired[str]


def parse_recall(body: Any) -> dict[str, Any]:
    given = RecallInput.parse_untyped(body)
    if options := given.get("custom_kwargs"):
        top = {name: value for name, value in body.items() if value not in (None, "")}
        given = RecallInput.parse_untyped(options | top)
    return given


def answer(caller: Caller, memory: Memory, given: dict[str, Any]) -> RecallReply:
    recalled, notice = find(caller, memory, given)
    reply = RecallReply(memory_id=str(memory.id), results=[])
    reply["notice"] = f"{notice} {_OVER_BUDGET}".strip()

    def render(hit: Hit, text: str, bare: bool) -> HitReply:
        return render_hit(hit, text, bare=bare, explain=given["explain"])

    allowed = given["token_budget"] * budget.BYTES_PER_TOKEN
    if budget.size_of(reply) > allowed:
        reply["notice"] = notice = _OVER_BUDGET
    reply["results"] = budget.fit(
        recalled.hits, recalled.lexemes, allowed - budget.size_of(reply), render
    )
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
    if hit.disputed_by:
        reply["disputed_by"] = str(hit.disputed_by)
    if hit.score is not None:
        reply["score"] = hit.score
    if explain and hit.explanation and not bare:
        parts = hit.explanation.items()
        reply["explain"] = {name: None if math.isnan(x) else round(x, 4) for name, x in parts}
    return reply


def find(
    caller: Caller, memory: Memory, given: dict[str, Any], *, counts_as_use: bool = True
) -> tuple[Recalled, str]:
    """The hits, and a notice if there is something to say of them."""
    chosen = event_filter(given)
    if chosen.ids:
        found = {each.id: each for each in timeline.list_events(memory, chosen, limit=MOST_HITS)}
        wanted = map(parse_id, chosen.ids)
        return Recalled([Hit(found[each]) for each in wanted if each in found]), ""

    keywords = given.get("keyword_query", "")
    text = given.get("query") or given.get("semantic_query") or keywords
    if not text:
        role = given.get("agent_role", "")
        latest = digest(memory, chosen, agent_role=role, limit=given["limit"])
        return Recalled([Hit(event) for event in latest]), _NO_QUERY

    task, boilerplate, _ = text.rpartition(_SDK_BOILERPLATE)
    if boilerplate:
        # The SDK drew its keywords from that line as well.
        text, keywords = task, ""
    query = Query(
        text,
        limit=given["limit"],
        keywords=keywords,
        hypothetical_answer=given.get("hyde_hint", ""),
        chosen=chosen,
        as_of=given.get("as_of"),
        fusion=Fusion(given["fusion"]),
        whole=given.get("detail") in ("full", "debug"),
        exact=given["exact"],
    )
    recalled = recall(caller, memory, query, counts_as_use=counts_as_use)
    return recalled, _KEYWORDS_ONLY if recalled.keywords_only else ""
