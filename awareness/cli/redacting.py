"""`awareness redact`: run it over the memories, and say what it found without showing any of it."""

from collections import Counter
from itertools import islice
from typing import Any

from rich.console import Console

from awareness.cli.operator import chosen_memories
from awareness.cli.output import print_json, say
from awareness.core.redaction import Redactor
from awareness.workflows.redacting.sweep import Findings, redact_memory, redact_workspace

_IDS_SHOWN = 5
Report = dict[str, Any]


def redact(memory_id: str | None, *, dry_run: bool, as_json: bool) -> None:
    memories, read = list(chosen_memories(memory_id)), 0
    report: Report = {"dry_run": dry_run, "memories": [], "workspaces": []}
    with Console(stderr=True).status("Reading") as status:
        for memory in memories:
            for rows in redact_memory(memory, findings := Findings(), dry_run=dry_run):
                status.update(f"Read {(read := read + rows)} rows")
            about = {"name": Redactor().text(memory.name), "redact_secrets": memory.redact_secrets}
            report["memories"].append({"id": str(memory.id), **about, **vars(findings)})
    for workspace_id in () if memory_id else sorted({each.workspace_id for each in memories}):
        redact_workspace(workspace_id, findings := Findings(), dry_run=dry_run)
        if findings.rows:
            report["workspaces"].append({"id": str(workspace_id), **vars(findings)})
    parts = [*report["memories"], *report["workspaces"]]
    report["rows_read"] = read
    report["rows_changed"] = sum(len(ids) for part in parts for ids in part["rows"].values())
    report["secrets"] = sum((part["secrets"] for part in parts), Counter[str]())
    (print_json if as_json else _print)(report)


def _print(report: Report) -> None:
    for memory in report["memories"]:
        if memory["rows"] or not memory["redact_secrets"]:
            say(f"{memory['name']} (memory {memory['id']})", bold=True)
        if not memory["redact_secrets"]:
            say("  It is set to keep secrets, so they stay in its text.")
        _print_rows(memory["rows"])
    for workspace in report["workspaces"]:
        say(f"Workspace {workspace['id']}", bold=True)
        _print_rows(workspace["rows"])
    kinds = ", ".join(f"{count} {kind}" for kind, count in report["secrets"].items())
    rows = f"{report['rows_changed']} of {report['rows_read']} rows ({kinds})"
    if not report["rows_changed"]:
        say(f"Nothing to redact in {report['rows_read']} rows.")
    elif report["dry_run"]:
        say(f"Would redact {rows}. Nothing was changed; run it without --dry-run to do that.")
    else:
        say(f"Redacted {rows}.")
        say("Earlier backups and exports still hold these secrets, so replace any that are in use.")


def _print_rows(tables: dict[str, dict[str, list[str]]]) -> None:
    for table, rows in tables.items():
        say(f"  {table}: {len(rows)}")
        for row_id, columns in islice(rows.items(), _IDS_SHOWN):
            say(f"    {row_id}  {', '.join(columns)}")
        if len(rows) > _IDS_SHOWN:
            say(f"    and {len(rows) - _IDS_SHOWN} more, which --json lists")
