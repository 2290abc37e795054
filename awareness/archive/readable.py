"""An archive's rows as Markdown, for people. Nothing reads it back."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from awareness.archive.tables import Row
from awareness.core.text import labelled_lines, one_spaced


def _entry(title: str, row: Row, facts: str, *texts: str) -> str:
    about = labelled_lines({name: row[name] for name in facts.split()}).replace("\n", " · ")
    return "\n\n".join(filter(None, [f"## {' '.join(title.split())}", about, *texts])) + "\n\n"


def _card(row: Row) -> str:
    earlier = [
        f"> Version {each['number']}, {each['effective_at']:%Y-%m-%d}: "
        + one_spaced(each["summary"])
        for each in row["versions"]
        if each["summary"] != row["summary"]
    ]
    return _entry(row["title"], row, "category key status tags", row["summary"], *earlier)


def _skill(row: Row) -> str:
    steps = "\n".join(f"{each['step']}. {each['description']}" for each in row["methods"])
    return _entry(row["name"], row, "status pitfalls verification", row["summary"], steps)


def _task(row: Row) -> str:
    history = "\n".join(
        f"- {each['created_at']:%Y-%m-%d %H:%M} {each['action']} {each['agent_role']}".rstrip()
        for each in row["history"]
    )
    texts = row["detail"], labelled_lines(row["handoff"]), row["result"], history
    return _entry(row["title"], row, "status holder_role reason verified_by", *texts)


def _schedule(row: Row) -> str:
    once = f"Once, at {row['run_at']:%Y-%m-%d %H:%M} UTC" if row["run_at"] else ""
    return _entry(row["title"], row, "cron timezone paused", once, row["detail"])


def _event(row: Row) -> str:
    heading = (
        f"{row['occurred_at']:%Y-%m-%d %H:%M} {row['actor'] or row['agent_role']} {row['title']}"
    )
    return _entry(heading, row, "session_id tags", row["content"])


PAGES: dict[str, tuple[str, Callable[[Row], str]]] = {
    "cards": ("card", _card),
    "skills": ("skill", _skill),
    "tasks": ("task", _task),
    "schedules": ("schedule", _schedule),
}


def timeline(events: Iterable[Row]) -> Iterator[tuple[str, Iterable[str]]]:
    """A file for each month."""
    for month, rows in groupby(events, lambda row: f"{row['occurred_at']:%Y-%m}"):
        yield f"markdown/timeline/{month}.md", map(_event, rows)
