"""What each address of the endpoint offers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from awareness.accounts.callers import Caller
from awareness.mcp import tools
from awareness.mcp.calls import AnyTool
from awareness.mcp.instructions import instructions, lean_instructions
from awareness.mcp.lean import tools as lean
from awareness.mcp.prompts import PROMPTS, Prompt


@dataclass(frozen=True)
class Toolset:
    tools: Mapping[str, AnyTool]
    prompts: Mapping[str, Prompt]
    # Given the caller, the memory that a header names, and the client's name.
    instructions: Callable[[Caller, str, str], str]


FULL = Toolset(tools.TOOLS, PROMPTS, instructions)
# The prompts name full tools, and hooks bring the working set.
LEAN = Toolset(lean.TOOLS, {}, lean_instructions)
