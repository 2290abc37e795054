"""Standing guidance for agents: rules drawn from cards, and the memory's agent profiles."""

from collections.abc import Iterable
from typing import Any, TypedDict

from awareness.core.errors import NotFound
from awareness.core.text import clip
from awareness.protocol.fields import Input, Text
from memories.models import Card, Memory

# The parts from which a prompt is made, for a profile that has none of its own.
_PROFILE_PARTS = {
    "identity": "",
    "responsibility": "Responsibility: ",
    "when_to_use": "Use when: ",
    "critical_rules": "Rules: ",
    "workflow": "Workflow: ",
}


class PromptInput(Input):
    aliases = {"agent_role": ("role",)}

    agent_role = Text(required=True, help_text="A role that the memory has a profile for.")


class RuleReply(TypedDict):
    id: str
    rule_type: str
    title: str
    rule: str
    confidence: float
    tags: list[str]


class PromptReply(TypedDict):
    agent_role: str
    role: str
    activation_prompt: str
    prompt: str


def describe_rules(rules: Iterable[tuple[str, Card]]) -> list[RuleReply]:
    return [
        RuleReply(
            id=str(card.id),
            rule_type=rule_type,
            title=card.title,
            rule=clip(card.details.get("actionable_rule") or card.summary or card.title, 500),
            confidence=card.details.get("confidence", 0.8),
            tags=card.tags,
        )
        for rule_type, card in rules
    ]


def rules_as_markdown(found: list[RuleReply]) -> str:
    lines: list[str] = []
    for rule in found:
        if (heading := f"\n## {rule['rule_type'].capitalize()}\n") not in lines:
            lines.append(heading)
        lines.append(f"- {' '.join(rule['rule'].split())}")
    return "\n".join(lines).strip()


def agent_profiles(memory: Memory) -> list[dict[str, Any]]:
    """From `config.agent_profiles`: a list of profiles, or an object of them by role."""
    stored = memory.config.get("agent_profiles")
    if isinstance(stored, dict):
        stored = [{"agent_role": role, **x} for role, x in stored.items() if isinstance(x, dict)]
    profiles = []
    for each in stored if isinstance(stored, list) else []:
        if isinstance(each, dict) and (role := each.get("agent_role") or each.get("key")):
            prompt = (
                each.get("activation_prompt") or each.get("system_prompt") or _compose(each, role)
            )
            defaults = {"key": role, "title": role, "kind": "agent"}
            defaults["description"] = each.get("responsibility", "")
            profiles.append(defaults | each | {"agent_role": role, "activation_prompt": prompt})
    return profiles


def agent_prompt(memory: Memory, role: str) -> PromptReply:
    for profile in agent_profiles(memory):
        if role in (profile["agent_role"], profile["key"]):
            prompt = str(profile["activation_prompt"])
            return PromptReply(agent_role=role, role=role, activation_prompt=prompt, prompt=prompt)
    raise NotFound(
        "agent_role: no such profile. Profiles are in the memory's config.agent_profiles."
    )


def _compose(profile: dict[str, Any], role: object) -> str:
    lines = [f"You are the {profile.get('title') or role} agent."]
    for name, label in _PROFILE_PARTS.items():
        if part := profile.get(name):
            lines.append(
                label + ("; ".join(map(str, part)) if isinstance(part, list) else str(part))
            )
    return "\n".join(lines)
