"""A claim's briefing, within its budget."""

from typing import Any, NotRequired, TypedDict

from awareness.core.text import labelled_lines
from awareness.protocol.fields import Budget
from awareness.workflows.briefing import TaskBriefing
from memories.search import budget
from memories.search.recall import Hit


class BriefingBudget(Budget):
    LEAST = 100

    def __init__(self) -> None:
        super().__init__(default=2000)
        self.help_text = "The most tokens that a claim's briefing takes."


class DependencyReply(TypedDict):
    id: str
    title: str
    result: str


class MemoryReply(TypedDict):
    id: str
    date: str
    score: float
    content: str
    disputed_by: NotRequired[str]


class BriefingReply(TypedDict):
    handoff: dict[str, Any] | None
    dependencies: list[DependencyReply]
    memories: list[MemoryReply]
    reopened: NotRequired[str]
    # Something was cut short or left out. Each can be read whole by its id.
    truncated: NotRequired[bool]


def describe_briefing(briefing: TaskBriefing, tokens: int) -> BriefingReply:
    """The handoff may take half, and the results two thirds of the rest. Memories fill it up."""
    reply = BriefingReply(handoff=None, dependencies=[], memories=[], truncated=True)
    allowed = tokens * budget.BYTES_PER_TOKEN
    task, reopened, hits = briefing.claim.task, briefing.claim.reopened, briefing.relevant.hits

    def room() -> int:
        return allowed - budget.size_of(reply)

    if reopened:
        (reply["reopened"],) = budget.share_out([reopened], room() // 4)
    reply["handoff"] = _handoff(task.handoff, room() // 2 if hits or task.depends_on else room())
    whole = [
        DependencyReply(id=str(x.id), title=x.title, result=x.result) for x in briefing.dependencies
    ]
    reply["dependencies"] = _dependencies(whole, room() * 2 // 3 if hits else room())
    reply["memories"] = budget.fit(hits, briefing.relevant.lexemes, room(), _memory)
    all_there = reply["dependencies"] == whole and len(whole) == len(task.depends_on)
    all_there &= reply.get("reopened", "") == reopened and not briefing.is_partial
    if all_there and (reply["handoff"] or {}) == task.handoff:
        del reply["truncated"]
    return reply


def _handoff(handoff: dict[str, Any], room: int) -> dict[str, Any] | None:
    if budget.size_of(handoff) <= room:
        return handoff or None
    (text,) = budget.share_out([labelled_lines(handoff)], room - budget.size_of({"notes": ""}))
    return {"notes": text}


def _dependencies(whole: list[DependencyReply], room: int) -> list[DependencyReply]:
    # Each keeps room for a few words at least.
    frames = [DependencyReply(id=each["id"], title="", result="") for each in whole]
    kept = frames[: room // (budget.size_of(frames[0]) + 60)] if frames else []
    texts = [text for each in whole[: len(kept)] for text in (each["title"], each["result"])]
    cut = budget.share_out(texts, room - budget.size_of(kept))
    return [
        DependencyReply(id=each["id"], title=title, result=result)
        for each, title, result in zip(kept, cut[::2], cut[1::2], strict=True)
    ]


def _memory(hit: Hit, text: str, bare: bool) -> MemoryReply:
    date = f"{hit.event.occurred_at:%Y-%m-%d}"
    reply = MemoryReply(id=str(hit.event.id), date=date, score=hit.score or 0, content=text)
    if hit.disputed_by:
        reply["disputed_by"] = str(hit.disputed_by)
    return reply
