"""Keep the full tools' replies to what a host shows. OpenCode shows nothing of a longer one."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from awareness.core.text import clip
from awareness.protocol.context.opening import REPLY_TOKENS
from memories.search import budget

# Codex cuts the middle out of a reply of about 10 KB.
_CODEX_TOKENS = 3000
_CODEX = "codex-mcp-client"
# Claude Code cuts at 4,096 characters, and no character takes less than a byte.
INSTRUCTIONS_BYTES = 4096

# Longer than any id, token or time.
_LEAST_CHARS = 40
_SHORTENED = "Long texts were cut to fit. To read one whole, get it with a larger token_budget."


def reply_tokens(user_agent: str) -> int:
    return _CODEX_TOKENS if user_agent.startswith(_CODEX) else REPLY_TOKENS


def shortened(reply: Mapping[str, Any], tokens: int) -> Mapping[str, Any]:
    """Cut the longest texts and no list. A reply that this cannot mend is left whole."""
    room = tokens * budget.BYTES_PER_TOKEN
    if budget.size_of(reply) <= room:
        return reply
    marks = {"truncated": True, "notice": f"{reply.get('notice', '')} {_SHORTENED}".strip()}

    def cut_to(chars: int) -> dict[str, Any]:
        return {**_clip_texts(reply, chars), **marks}

    lengths = range(_LEAST_CHARS, room)
    fitting = bisect_left(lengths, True, key=lambda chars: budget.size_of(cut_to(chars)) > room)
    return cut_to(lengths[fitting - 1]) if fitting else reply


def _clip_texts(value: Any, chars: int) -> Any:
    if isinstance(value, Mapping):
        return {name: _clip_texts(each, chars) for name, each in value.items()}
    if isinstance(value, list):
        return [_clip_texts(each, chars) for each in value]
    return clip(value, chars) if isinstance(value, str) else value
