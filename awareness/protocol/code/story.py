"""A file's story on the wire."""

from typing import Any, TypedDict

from awareness.core import stories
from awareness.core.errors import Invalid
from awareness.core.stories import Entry
from awareness.core.text import clip
from awareness.core.timestamps import timestamp
from awareness.protocol.code.fields import Path
from awareness.protocol.fields import Count, Events, Flag, Input, Time
from awareness.workflows.story import Names, Story
from memories.events.conversations import ASSISTANT, SPEAKERS
from memories.models import Card
from memories.models.events import COMMIT
from squads.models import TaskRun

_TEXT_CHARS = 2000
_MOST_NAMES = 50


class _FormerName(Input):
    path = Path(required=True)
    until = Time()


class StoryInput(Input):
    path = Path(required=True, help_text="A file, relative to the project.")
    former = Events(help_text="Its earlier names: each a `path`, and `until` when it had that.")
    commits = Flag(default=True, help_text="False leaves out the commits that were imported.")
    limit = Count(1, 500, default=50, help_text="The most entries of each kind.")

    def names(self) -> Names:
        if not self.path:
            raise Invalid("path: must name a file.")
        former = (_FormerName.parse(x, within="former.") for x in self.former[:_MOST_NAMES])
        return {each.path: each.until for each in former} | {self.path: None}


class StoryReply(TypedDict):
    path: str
    former_paths: list[str]
    # The newest first.
    story: list[Entry]


def describe_story(path: str, story: Story) -> StoryReply:
    tasks = {run.task_id: run for run in reversed(story.runs)}
    entries = [*map(_card, story.cards), *map(_event, story.events), *map(_task, tasks.values())]
    return StoryReply(
        path=path,
        former_paths=[name for name in story.names if name != path],
        story=stories.newest_first(entries),
    )


def _card(card: Card) -> Entry:
    entry = Entry(
        type="card",
        id=str(card.id),
        at=timestamp(card.effective_at),
        text=clip(card.text, _TEXT_CHARS),
        detail=card.category,
    )
    return _with(entry, commit=card.commit, branch=card.branch, citations=card.citations)


def _event(event: Any) -> Entry:
    is_commit, is_turn = event.event_type == COMMIT and event.commit, event.actor in SPEAKERS
    entry = Entry(
        type=COMMIT if is_commit else "conversation" if is_turn else "note",
        id=event.commit if is_commit else str(event.id),
        at=timestamp(event.occurred_at),
        text=event.content,
        detail=event.actor if is_commit else event.source,
    )
    if event.actor == ASSISTANT and (asked := event.request):
        _with(entry, title=asked["text"], asked_at=asked["at"], asked_at_commit=asked["commit"])
    return _with(entry, session_id=event.session_id, commit=event.commit, branch=event.branch)


def _task(run: TaskRun) -> Entry:
    task = run.task
    entry = Entry(
        type="task",
        id=str(task.id),
        at=timestamp(task.finished_at or run.created_at),
        text=clip(task.result or task.reason, _TEXT_CHARS),
        detail=task.status,
    )
    branch = "" if run.merge_commit else run.branch
    commits = [*filter(None, [*run.commits, run.merge_commit])]
    return _with(entry, title=task.title, commit=run.commit, branch=branch, commits=commits)


def _with(entry: Entry, **optional: Any) -> Entry:
    given: Any = {name: value for name, value in optional.items() if value}
    entry.update(given)
    return entry
