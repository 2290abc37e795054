"""The files that the memory knows of, and each one's story."""

from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from django.http import HttpResponse

from awareness.core.errors import Invalid
from awareness.core.stories import Entry, split_lines
from awareness.core.text import clip
from awareness.dashboard.history.naming import host_title
from awareness.dashboard.pages import by_htmx, memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.code.story import StoryInput, describe_story
from awareness.workflows import story
from memories.events import paths
from memories.knowledge import citations
from memories.models import Memory
from memories.models.events import COMMIT

CARDS_SHOWN, CHANGES_SHOWN, LATELY_SHOWN = 10, 20, 5
_TEXT_CHARS = 600


@dataclass(frozen=True)
class Listed:
    path: str
    changed_at: datetime | None = None

    @property
    def folder(self) -> str:
        return self.path.removesuffix(self.name)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@memory_page
def files(visit: MemoryVisit) -> HttpResponse:
    typed, memory = visit.query.get("path", "").strip(), visit.memory
    path = _known_as(memory, typed)
    folder = path if path and paths.listed(memory, folder=path).exists() else ""
    # A card may name a folder, which then has both a story and files.
    wants_list = by_htmx(visit.request) or "q" in visit.query or (folder and typed.endswith("/"))
    if path and not wants_list and story.is_told_of(memory, path):
        return visit.render("finding/story", is_folder_too=bool(folder), **_story(visit, path))
    # The same name may be known in another folder.
    unknown = "" if folder or not typed.strip("./") else typed
    words = visit.query.get("q", Listed(split_lines(unknown.replace("\\", "/"))[0]).name)
    page = visit.paged(paths.listed(memory, words, folder))
    is_start = not (words or folder or page.previous is not None) and page.next is not None
    lately = paths.lately_changed(memory, LATELY_SHOWN) if is_start else {}
    return visit.render(
        "finding/paths" if by_htmx(visit.request) else "finding/files",
        page=page,
        listed=[*map(Listed, page)],
        lately=[Listed(*each) for each in lately.items()],
        folder=folder,
        above=_folders_above(folder),
        words=words,
        unknown=unknown,
    )


def _known_as(memory: Memory, typed: str) -> str:
    """Without the line that may follow it, since only git could tell a line's story."""
    try:
        path = StoryInput.parse({"path": typed}).path
    except Invalid:
        return ""
    without_line = split_lines(path)[0]
    return path if without_line == path or paths.is_known(memory, path) else without_line


def _story(visit: MemoryVisit, path: str) -> dict[str, Any]:
    names = story.with_former_names(visit.memory, {path: None})

    def changes(limit: int, offset: int) -> list[dict[str, Any]]:
        told = story.changes_to(visit.memory, names, offset + limit)
        outdated = {str(each.id) for each in told.events if each.outdated_by}
        entries = describe_story(path, told)["story"][offset:][:limit]
        return [_shown(each) | {"is_outdated": each["id"] in outdated} for each in entries]

    cards = citations.cards_about(visit.memory, [*names]).order_by("-effective_at", "id")
    return {
        "file": Listed(path),
        "above": _folders_above(path),
        "names": names,
        "former": [name for name in names if name != path],
        "cards": visit.paged(cards, "cards", CARDS_SHOWN),
        "changes": visit.paged(changes, size=CHANGES_SHOWN),
    }


def _shown(entry: Entry) -> dict[str, Any]:
    title, text = entry.get("title", ""), clip(entry["text"].strip(), _TEXT_CHARS)
    if entry["type"] == COMMIT:
        title, _, text = text.partition("\n")
    at = datetime.fromisoformat(entry["at"])
    detail = host_title(entry["detail"]) if entry["type"] == "conversation" else entry["detail"]
    return {**entry, "detail": detail, "at": at, "title": title, "text": text.strip()}


def _folders_above(path: str) -> list[Listed]:
    return [*map(Listed, accumulate(path.split("/")[:-1], "{}/{}".format))]
