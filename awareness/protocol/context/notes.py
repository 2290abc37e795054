"""The working set, as entries of `user_preferences`: the one list that every client shows."""

from itertools import accumulate
from typing import NotRequired, TypedDict

from awareness.core.blocks import inert
from awareness.core.text import clip
from awareness.protocol.context import block
from memories.knowledge.working_set import Note, WorkingSet
from memories.search import budget

# A ceiling that a full working set fits under. A usual one is far smaller.
FULL_TOKENS = 32_000
_TITLE_CHARS = 80
_COUNT_BYTES = 220


class NoteReply(TypedDict):
    id: str
    category: str
    title: str
    summary: str
    version: NotRequired[int]
    key: NotRequired[str]
    truncated: NotRequired[bool]
    # `personal`, for a preference from the caller's personal memory.
    memory: NotRequired[str]


def describe_working_set(
    working_set: WorkingSet, room: int, *, in_block: bool = False
) -> list[NoteReply]:
    """When room is short, notes give way to their titles, and titles to a count.

    The room is measured as JSON or, with `in_block`, as the lines that `block.render` writes.
    """
    size = block.note_size if in_block else budget.size_of
    groups = {
        "state": working_set.sections,
        "flag": working_set.flags,
        "pinned": working_set.pinned,
    }
    notes = [(category, note) for category, group in groups.items() for note in group]
    room -= _COUNT_BYTES + (block.NOTE_HEADINGS_BYTES if in_block else 0)
    # Half of the room at most is set aside for titles, so that they cannot displace every text.
    titles = [_title_only(category, note) for category, note in notes]
    title_sizes = [size(title) for title in titles]
    spare = room - min(sum(title_sizes) + len(titles), room // 2)
    entries: list[NoteReply] = []
    sizes: list[int] = []
    for (category, note), entry, taken in zip(notes, titles, title_sizes, strict=True):
        if note.text is not None:
            with_text = _with_text(category, note)
            if (extra := size(with_text) - taken) <= spare:
                entry, taken, spare = with_text, taken + extra, spare - extra
        entries.append(entry)
        sizes.append(taken + 1)
    totals = accumulate(sizes)
    shown = [entry for entry, total in zip(entries, totals, strict=True) if total <= room]
    left_out = len(entries) - len(shown) + working_set.more_flags + working_set.more_pinned
    if left_out and room >= 0:
        # It names no tool, since the full and the lean ones list in different ways.
        summary = "To see them, list the pinned cards, and the cards of the category flag."
        title_text = f"{left_out} more pinned notes or flags are not listed"
        shown.append(NoteReply(id="", category="notice", title=title_text, summary=summary))
    return shown


def _with_text(category: str, note: Note) -> NoteReply:
    card = note.card
    entry = _title_only(category, note)
    entry["summary"], entry["version"] = inert(note.text or card.title), card.version
    if note.whole:
        del entry["truncated"]
    else:
        entry["summary"] += f"\n[Cut short. Read card {card.id} for the rest, and trim it.]"
    entry["summary"] += block.labels_of(card)
    return entry


def _title_only(category: str, note: Note) -> NoteReply:
    card = note.card
    title = card.key if category == "state" else inert(clip(card.title, _TITLE_CHARS))
    # A hook shows only titles and summaries, so the id must be in one of them.
    summary = f"[Read card {card.id}]{block.labels_of(card)}"
    entry = NoteReply(
        id=str(card.id), category=category, title=title, summary=summary, truncated=True
    )
    if category == "state":
        entry["key"] = card.key
    return entry
