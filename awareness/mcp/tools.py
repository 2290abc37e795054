"""The MCP tools. Each parses its arguments, calls what REST calls, and returns JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from awareness.accounts.callers import Right
from awareness.core.cleaning import dump_json
from awareness.core.errors import Refusal
from awareness.mcp import host_limits, playbooks, schemas
from awareness.mcp.calls import Call, Effect, Result
from awareness.mcp.card_tool import CardToolInput, use_card
from awareness.mcp.forget_tool import ForgetInput, use_forget
from awareness.mcp.lookup_tool import LookupInput, look_up
from awareness.mcp.record_tool import RecordInput, use_record
from awareness.mcp.schedule_tool import ScheduleToolInput, use_schedule
from awareness.mcp.task_tool import TaskToolInput, list_tasks, use_task
from awareness.protocol.board import overview
from awareness.protocol.context import guidance, opening
from awareness.protocol.events import recall
from awareness.protocol.fields import Input
from awareness.protocol.knowledge.skills import SkillUseInput, describe_applied, describe_use
from awareness.workflows.context import brief
from awareness.workflows.finding import find
from memories.knowledge import skills


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Input]
    # Every field is accepted. Only these are listed, to spare the model's context.
    advertised: tuple[str, ...]
    run: Callable[[Call], Result]
    effect: Effect
    # Whether a key that is bound to one user may call it; see accounts/bound_keys.py.
    by_user: bool = False

    def describe(self) -> dict[str, Any]:
        fields = self.arguments.fields
        listed = {name: schemas.describe_field(fields[name]) for name in self.advertised}
        return schemas.listed_tool(self, listed)

    def answer(self, call: Call) -> str:
        asked = str(call.arguments.get("token_budget"))[:9]
        tokens = int(asked) if asked.isdecimal() else 0
        return host_limits.as_text(
            self.run(call), host_tokens=call.host_tokens, asked_tokens=tokens
        )

    def refuse(self, refusal: Refusal) -> str:
        return dump_json({"error": refusal.message, "code": refusal.code})


def _init(call: Call) -> Result:
    given, memory = opening.SessionInput.parse(call.budgeted()), call.memory()
    return opening.describe_start(memory.id, given, brief(call.caller, memory, given.wanted()))


def _recall(call: Call) -> Result:
    memory, given = call.memory(), recall.RecallInput.parse(call.arguments)
    recalled = find(call.caller, memory, given.as_query(), agent_role=given.agent_role)
    return recall.describe_recall(memory.id, given, recalled, most_tokens=call.host_tokens)


def _apply_skill(call: Call) -> Result:
    memory = call.memory()
    skill = skills.apply(call.caller, memory, call.arguments.get("skill_id"))
    return describe_applied(skill, skills.source_cards(memory, skill))


def _mark_skill_used(call: Call) -> Result:
    memory, given = call.memory(Right.WRITE), SkillUseInput.parse(call.arguments)
    skill = skills.report(call.caller, memory, given.skill_id, given.outcome)
    return describe_use(skill, given.outcome)


def _agent_prompt(call: Call) -> Result:
    # The header has filled in the asker's own role, which a named one overrides.
    role = call.arguments.get("role") or call.arguments["agent_role"]
    memory, given = call.memory(), guidance.PromptInput.parse({"agent_role": role})
    return guidance.agent_prompt(memory, given.agent_role)


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "awareness_init",
            "Start a session. Returns a session_id to record under, the standing notes, key "
            "knowledge, open tasks, recent days and, given a query, the memories that bear on it.",
            opening.SessionInput,
            ("query", "days", "token_budget", "user_id"),
            _init,
            Effect.READS,
            by_user=True,
        ),
        Tool(
            "awareness_recall",
            "Search the project's memory by meaning and by keyword. A score of 0.5 or more is "
            "likely to be relevant. To read a truncated hit whole, pass its id in ids.",
            recall.RecallInput,
            (
                "query",
                "limit",
                "token_budget",
                "ids",
                "detail",
                "since",
                "until",
                "tags",
                "scope",
                "effort",
                "timezone",
            ),
            _recall,
            Effect.READS,
            by_user=True,
        ),
        Tool(
            "awareness_record",
            "Save something for later sessions and other agents: a decision and its reason, a "
            "fix, a preference, a pitfall. Secrets and <private> spans are removed.",
            RecordInput,
            (
                "content",
                "items",
                "insights",
                "title",
                "tags",
                "topic",
                "event_type",
                "personal",
                "key",
                "session_id",
                "user_id",
            ),
            use_record,
            Effect.CHANGES,
            by_user=True,
        ),
        Tool(
            "awareness_lookup",
            "List things by type: knowledge (cards), risks, flags, tasks, skills, reviews (cards "
            "in doubt), pages, the journal, graph, rules, agents, the newest events (timeline), "
            "or sessions. conversation gives the turns around the hit with this id.",
            LookupInput,
            (
                *("type", "query", "status", "category", "pinned", "topic", "id"),
                *("session_id", "limit", "offset"),
            ),
            look_up,
            Effect.READS,
            by_user=True,
        ),
        Tool(
            "awareness_card",
            "Keep one piece of knowledge true. save creates a card, or with an id edits or pins "
            "it. get reads it whole, with its history. supersede retires it; restore brings it "
            "back. acknowledge clears a flag. dismiss closes a review. With page, get and "
            "save work on the page of a person, a project or a topic.",
            CardToolInput,
            (
                *("action", "id", "title", "summary", "category", "tags", "key", "pinned"),
                *("expires_at", "version", "status", "supersedes", "page", "section"),
                *("session_id", "user_id", "personal"),
            ),
            use_card,
            Effect.CHANGES,
            by_user=True,
        ),
        Tool(
            "awareness_forget",
            "Delete events, cards, skills or tasks for good, or all that a session or a user "
            "said. It lists what remains and why. For a fact that has merely changed, "
            "supersede its card instead.",
            ForgetInput,
            ("ids", "session_id", "user_id", "dry_run"),
            use_forget,
            Effect.CHANGES,
            by_user=True,
        ),
        Tool(
            "awareness_apply_skill",
            "Get a skill's steps, pitfalls and checks, before you carry it out.",
            SkillUseInput,
            ("skill_id", "context"),
            _apply_skill,
            Effect.ADDS,
            by_user=True,
        ),
        Tool(
            "awareness_mark_skill_used",
            "Report how a skill worked. Three failures in a row take it out of use.",
            SkillUseInput,
            ("skill_id", "outcome"),
            _mark_skill_used,
            Effect.CHANGES,
            by_user=True,
        ),
        Tool(
            "awareness_get_agent_prompt",
            "Get the prompt with which to start an agent in one of this project's roles.",
            guidance.PromptInput,
            ("agent_role",),
            _agent_prompt,
            Effect.READS,
        ),
        Tool(
            "awareness_task_board",
            "Read the task board that all agents share, the unfinished first. squad has the live "
            "workers, what needs a person, and why tasks are stuck. A crowded board "
            "shortens details; awareness_task with action get reads one task whole.",
            overview.BoardInput,
            ("status", "limit", "offset"),
            list_tasks,
            Effect.READS,
        ),
        Tool(
            "awareness_task",
            "Work with the board. next claims the next ready task, with a briefing. update moves "
            "one: claimed, then doing (again to renew the 60-minute lease), then done, failed, "
            "blocked, or open with a handoff. It also attests, and edits. A reply with status "
            "conflict means that you lost: leave the task. create posts tasks. get reads one, "
            "with its comments and runs. A lead can approve a task in review, or reject it with "
            "a reason; comment, which answers a question; cancel; retry; and read its logs.",
            TaskToolInput,
            (
                *("action", "task_id", "status", "expect_status", "agent_role", "claim_token"),
                *("result", "reason", "handoff", "verified_by", "wait_seconds", "tasks"),
                *("title", "detail", "priority", "depends_on", "session_id"),
                *("review", "for_role", "touches", "text"),
            ),
            use_task,
            Effect.CHANGES,
        ),
        Tool(
            "awareness_schedule",
            "Have a task put on the board at set times, for a worker to run. save takes a title, "
            "a detail, and cron or run_at in a timezone; or a routine. It returns the next runs. "
            "get shows the past runs.",
            ScheduleToolInput,
            (
                "action",
                "name",
                "title",
                "detail",
                "cron",
                "run_at",
                "timezone",
                "paused",
                "routine",
                "session_id",
            ),
            use_schedule,
            Effect.CHANGES,
        ),
        Tool(
            "awareness_squad_guide",
            "Learn when a squad of several agents helps, and how to start one on this server.",
            Input,
            (),
            lambda call: playbooks.squad_guide(),
            Effect.READS,
        ),
        Tool(
            "__awareness_workflow__",
            "Get the checklist for using this memory through a session.",
            Input,
            (),
            lambda call: {"workflow": playbooks.WORKFLOW},
            Effect.READS,
            by_user=True,
        ),
    )
}
