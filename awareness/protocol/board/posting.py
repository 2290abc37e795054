"""New tasks, one or several, as clients send them and read what was posted."""

from typing import Any, NotRequired, TypedDict, cast

from awareness.core import limits
from awareness.core.errors import TooLarge
from awareness.protocol.board.tasks import (
    TaskInput,
    TaskReply,
    TermsInput,
    describe_task,
    parse_task,
)
from awareness.protocol.fields import Events, Text, as_notice
from awareness.protocol.knowledge.cards import OriginInput
from awareness.workflows.board import Posting
from memories.knowledge.origin import Origin
from squads.board.posting import NewTask


class PostInput(TaskInput, OriginInput):
    aliases = {**TaskInput.aliases, "tasks": ("action_items",)}

    title = Text(max_length=limits.TITLE_CHARS)
    tasks = Events(help_text="Several at once: objects with title, detail, ref and depends_on.")

    def new_tasks(self) -> list[tuple[NewTask, Origin]]:
        if not self.sent("tasks"):
            return [self._read(self._raw)]
        if len(self.tasks) > limits.INSIGHTS_PER_REQUEST:
            raise TooLarge(f"tasks: more than {limits.INSIGHTS_PER_REQUEST}. Send fewer at once.")
        items = [{"title": item} if isinstance(item, str) else item for item in self.tasks]
        return [self._read(item, f"tasks[{index}].") for index, item in enumerate(items)]

    @property
    def notices(self) -> list[str]:
        if not self.sent("tasks"):
            return super().notices
        items = ((f"tasks[{n}].", x) for n, x in enumerate(self.tasks) if isinstance(x, dict))
        return [each for within, item in items for each in TaskInput.notices_on(item, within)]

    def _read(self, item: Any, within: str = "") -> tuple[NewTask, Origin]:
        # Terms that stand beside the list hold for each task that names no others.
        terms = {x: getattr(self, x) for x in TermsInput.fields if self.sent(x)}
        if isinstance(item, dict):
            item = terms | TaskInput.by_own_names(item)
        task = parse_task(item, within=within)
        # An origin that stands beside the list is that of each task which names no other.
        return task, OriginInput.parse({**self._raw, **item}).origin()


class PostedReply(TaskReply):
    # False for a repeat of an unfinished task, whose id this is.
    created: bool
    notice: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


class PostedListReply(TypedDict):
    action_items: list[PostedReply]
    notice: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


def describe_posting(posting: Posting, given: PostInput) -> PostedReply | PostedListReply:
    reply: PostedReply | PostedListReply
    if given.sent("tasks"):
        brief = [_posted(describe_task(x.task, 0, compact=True), x.created) for x in posting.tasks]
        reply = PostedListReply(action_items=brief)
    else:
        (only,) = posting.tasks
        reply = _posted(describe_task(only.task), only.created)
    if posting.redactions:
        reply["redactions"] = posting.redactions
    if notice := as_notice([posting.notice, *given.notices]):
        reply["notice"] = notice
    return reply


def _posted(task: TaskReply, created: bool) -> PostedReply:
    return cast(PostedReply, {**task, "created": created})
