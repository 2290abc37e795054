"""Which fields of which rows an archive holds. This is a format: add to it, and rename nothing.

Keys and members belong to one server, and scores and indexes are worked out again, so none is here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Model

from awareness.archive.layout import HISTORIES
from memories import models as memory
from memories.models.events import BRIEF_OF, DRAWN_FROM
from squads import models as squad

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    model: type[Model]
    names: str
    # The key under which its history is nested, that history's table, and its link to this row.
    history: tuple[str, "Table", str] | None = None
    order: str = "id"

    @property
    def fields(self) -> list[str]:
        return self.names.split()


_ORIGIN = "id source_event_id session_id user_id agent_role created_at traced"
_SAID = f"{_ORIGIN} title summary category tags details metadata effective_at"

TABLES = {
    "event": Table(
        memory.Event,
        """id content title tags metadata scope event_type source actor agent_role session_id
        user_id external_id occurred_at recorded_at indexed files commit branch""",
    ),
    "card": Table(
        memory.Card,
        f"""{_SAID} kind key external_id version status superseded_by_id pinned expires_at
        updated_at use_count last_used_at note_file""",
        (HISTORIES["card"], Table(memory.CardVersion, f"{_SAID} number is_edit"), "card_id"),
    ),
    "review": Table(memory.Review, "reason card_id other_id", order="card_id"),
    "skill": Table(
        memory.Skill,
        f"""{_ORIGIN} name summary methods trigger_conditions tags pitfalls verification
        source_card_ids status pinned confidence failures_in_a_row usage_count last_used_at
        decay_score decayed_at updated_at""",
        (HISTORIES["skill"], Table(memory.SkillRevision, _ORIGIN), "skill_id"),
    ),
    "entity": Table(memory.Entity, f"{_ORIGIN} name entity_type"),
    "relation": Table(memory.Relation, f"{_ORIGIN} source__name predicate target__name"),
    "task": Table(
        squad.Task,
        f"""{_ORIGIN} title detail context estimated_effort priority visibility version depends_on
        timeout_seconds status holder_role claims lease_seconds lease_expires_at lapses handoff
        result reason verified_by updated_at finished_at review for_role touches stage awaits_merge
        branch commit""",
        (
            HISTORIES["task"],
            Table(
                squad.Entry,
                """action status claim agent_role details note_id source_event_id created_at
                session_id user_id stage""",
            ),
            "task_id",
        ),
    ),
    "task_run": Table(
        squad.TaskRun,
        f"""{_ORIGIN} task_id claim agent machine branch commit merge_commit merges commits files
        last_check attempts answer denied input_tokens output_tokens cost log log_dropped
        forgotten""",
    ),
    "schedule": Table(
        squad.Schedule,
        f"{_ORIGIN} name title detail priority timeout_seconds cron run_at timezone paused",
        (
            HISTORIES["schedule"],
            Table(squad.Run, "due_at outcome task_id flagged", order="due_at"),
            "schedule_id",
        ),
    ),
    "contribution": Table(memory.Contribution, f"{_ORIGIN} kind row_id number said is_edit"),
}


def with_ids(value: Any, change: Callable[[UUID], UUID]) -> Any:
    """A copy of a row in which each id is changed, also where one stands within a text."""
    if isinstance(value, UUID):
        return change(value)
    if isinstance(value, list):
        return [with_ids(each, change) if isinstance(each, UUID) else each for each in value]
    if not isinstance(value, dict):
        return value
    row: Row = {
        name: x if isinstance(x, dict) else with_ids(x, change) for name, x in value.items()
    }
    if row.get("external_id", "").startswith(BRIEF_OF):
        row["external_id"] = BRIEF_OF + _in_text(row["external_id"].removeprefix(BRIEF_OF), change)
    if row.get("source") == "board" and isinstance(
        task_id := row.get("metadata", {}).get("task_id"), str
    ):
        row["metadata"] = {**row["metadata"], "task_id": _in_text(task_id, change)}
    if isinstance(quoted := row.get("metadata", {}).get(DRAWN_FROM), list):
        ids = [_in_text(x, change) if isinstance(x, str) else x for x in quoted]
        row["metadata"] = {**row["metadata"], DRAWN_FROM: ids}
    if isinstance(successor := row.get("said", {}).get("superseded_by_id"), str):
        row["said"] = {**row["said"], "superseded_by_id": _in_text(successor, change)}
    return row


def _in_text(text: str, change: Callable[[UUID], UUID]) -> str:
    try:
        return str(change(UUID(text)))
    except ValueError:
        return text
