"""An archive's rows as Markdown, for people. Nothing reads it back."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from awareness.archive.tables import Row
from awareness.core.text import labelled_lines, one_spaced


def _entry(title: str, row: Row, facts: str, *texts: str) -> str:
    about = labelled_lines({name: row[name] for name in facts.split()}).replace("\n", " · ")
    return "\n\n".join(filter(None, [f"## {' '.join(title.split())}", about, *texts])) + "\n\n"


def _card(row: Row) -> Iterator[str]:
    yield _entry(row["title"], row, "category key status tags", row["summary"])
    for each in row["versions"]:
        if each["summary"] != row["summary"]:
            words = one_spaced(each["summary"])
            yield f"> Version {each['number']}, {each['effective_at']:%Y-%m-%d}: {words}\n\n"


def _skill(row: Row) -> Iterator[str]:
    steps = "\n".join(f"{each['step']}. {each['description']}" for each in row["methods"])
    yield _entry(row["name"], row, "status pitfalls verification", row["summary"], steps)


def _task(row: Row) -> Iterator[str]:
    texts = row["detail"], labelled_lines(row["handoff"]), row["result"]
    facts = "status stage holder_role reason verified_by branch commit"
    yield _entry(row["title"], row, facts, *texts)
    for each in row["history"]:
        line = f"- {each['created_at']:%Y-%m-%d %H:%M} {each['action']} {each['agent_role']}"
        comment = one_spaced(each["details"].get("comment", ""))
        yield f"{line.rstrip()}{comment and ': '}{comment}\n"
    yield "\n"


def _schedule(row: Row) -> Iterator[str]:
    once = f"Once, at {row['run_at']:%Y-%m-%d %H:%M} UTC" if row["run_at"] else ""
    yield _entry(row["title"], row, "cron timezone paused", once, row["detail"])


def _event(row: Row) -> str:
    heading = (
        f"{row['occurred_at']:%Y-%m-%d %H:%M} {row['actor'] or row['agent_role']} {row['title']}"
    )
    return _entry(heading, row, "session_id tags", row["content"])


PAGES: dict[str, tuple[str, Callable[[Row], Iterator[str]]]] = {
    "cards": ("card", _card),
    "skills": ("skill", _skill),
    "tasks": ("task", _task),
    "schedules": ("schedule", _schedule),
}


def timeline(events: Iterable[Row]) -> Iterator[tuple[str, Iterable[str]]]:
    """A file for each month."""
    for month, rows in groupby(events, lambda row: f"{row['occurred_at']:%Y-%m}"):
        yield f"markdown/timeline/{month}.md", map(_event, rows)
