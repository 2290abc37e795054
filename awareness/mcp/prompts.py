"""The MCP prompts, which clients offer as commands."""

from dataclasses import dataclass
from typing import Any

from awareness.mcp import playbooks


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    text: str
    # By name: what it means, and what stands in for it when it is not given.
    arguments: dict[str, tuple[str, str]]

    def describe(self) -> dict[str, Any]:
        arguments = [
            {"name": name, "description": meaning, "required": False}
            for name, (meaning, _) in self.arguments.items()
        ]
        return {"name": self.name, "description": self.description, "arguments": arguments}

    def parse_values(self, arguments: dict[str, object]) -> dict[str, str]:
        declared = self.arguments.items()
        return {name: str(arguments.get(name) or usual) for name, (_, usual) in declared}

    def fill(self, values: dict[str, str]) -> dict[str, Any]:
        content = {"type": "text", "text": self.text.format(**values)}
        return {"description": self.description, "messages": [{"role": "user", "content": content}]}


PROMPTS = {
    prompt.name: prompt
    for prompt in (
        Prompt(
            "squad_lead",
            "Plan a goal as tasks for a squad, and check the results.",
            playbooks.LEAD,
            {
                "goal": ("What the squad is to achieve.", "ask the user for it."),
                "role": ("Your role.", "lead"),
            },
        ),
        Prompt(
            "squad_worker",
            "Take tasks from the board until none is left.",
            playbooks.WORKER,
            {"role": ("A role that no other worker has, such as worker-2.", "worker-1")},
        ),
    )
}
