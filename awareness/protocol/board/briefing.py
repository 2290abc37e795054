"""A claim's briefing, within its budget."""

from typing import Any, NotRequired, TypedDict

from awareness.core.marks import Citation
from awareness.core.text import labelled_lines
from awareness.protocol.board.tasks import CommentReply, describe_comment
from awareness.protocol.fields import Budget
from awareness.workflows.briefing import TaskBriefing
from memories.search import budget
from memories.search.recall import Hit
from squads.board.past import Comment

# Room for a few words.
_LEAST_BYTES = 30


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
    citations: NotRequired[list[Citation]]


class BriefingReply(TypedDict):
    handoff: dict[str, Any] | None
    dependencies: list[DependencyReply]
    memories: list[MemoryReply]
    reopened: NotRequired[str]
    # Why the last try failed or was blocked.
    failed: NotRequired[str]
    # Oldest first.
    comments: NotRequired[list[CommentReply]]
    # Something was cut short or left out. Each can be read whole by its id.
    truncated: NotRequired[bool]


def describe_briefing(briefing: TaskBriefing, tokens: int) -> BriefingReply:
    """Each part may take a share of the room that those before it left. Memories fill it up."""
    reply = BriefingReply(handoff=None, dependencies=[], memories=[], truncated=True)
    allowed = tokens * budget.BYTES_PER_TOKEN
    task, reopened, hits = briefing.claim.task, briefing.claim.reopened, briefing.relevant.hits

    def room() -> int:
        return allowed - budget.size_of(reply)

    if reopened:
        (reply["reopened"],) = budget.share_out([reopened], room() // 4)
    comments = [*map(_comment, briefing.past.comments)]
    if kept := _newest(comments, room() // 2):
        reply["comments"] = kept
    if failed := briefing.past.failed:
        (reply["failed"],) = budget.share_out([failed], room() // 3)
    reply["handoff"] = _handoff(task.handoff, room() // 2 if hits or task.depends_on else room())
    whole = [
        DependencyReply(id=str(x.id), title=x.title, result=x.result) for x in briefing.dependencies
    ]
    reply["dependencies"] = _dependencies(whole, room() * 2 // 3 if hits else room())
    reply["memories"] = budget.fit(hits, briefing.relevant.lexemes, room(), _memory)
    all_there = reply["dependencies"] == whole and len(whole) == len(task.depends_on)
    all_there &= reply.get("reopened", "") == reopened and not briefing.is_partial
    all_there &= reply.get("failed", "") == failed and kept == comments
    if all_there and not briefing.past.is_partial and (reply["handoff"] or {}) == task.handoff:
        del reply["truncated"]
    return reply


def _comment(comment: Comment) -> CommentReply:
    reply = describe_comment(comment.entry)
    if comment.question:
        reply["question"] = comment.question
    return reply


def _newest(comments: list[CommentReply], room: int) -> list[CommentReply]:
    """As many of the last as fit whole, or else the very last, cut short."""
    room -= budget.size_of({"comments": []})
    if (kept := budget.leading(reversed(comments), room)) or not comments:
        return kept[::-1]
    last = comments[-1]
    names = [name for name in ("agent_role", "text", "question") if last.get(name)]
    frame: Any = {**last, **dict.fromkeys(names, "")}
    if (room := room - budget.size_of(frame)) < _LEAST_BYTES:
        return []
    texts = budget.share_out([str(last.get(name)) for name in names], room)
    return [frame | dict(zip(names, texts, strict=True))]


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
    if hit.event.citations:
        reply["citations"] = hit.event.citations
    return reply
