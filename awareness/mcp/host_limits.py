"""Keep the full tools' replies to what a host shows. OpenCode shows nothing of a longer one."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate, islice
from typing import Any

from awareness.core.cleaning import dump_json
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
_CHARS_IN_A_CUT_LIST = 120
_TEXTS_CUT = "Long texts were cut to fit. To read one whole, get it with a larger token_budget."
_LISTS_CUT = "Long texts and lists were cut to fit. A larger token_budget gives them whole."
# What a write has made is told only once.
_NEVER_CUT = ("ids", "action_items")

Reply = Mapping[str, Any]


def reply_tokens(user_agent: str) -> int:
    return _CODEX_TOKENS if user_agent.startswith(_CODEX) else REPLY_TOKENS


def as_text(reply: Reply, *, host_tokens: int, asked_tokens: int) -> str:
    """Within what the host shows, unless more was asked for or the reply is all ids."""
    shown = host_tokens * budget.BYTES_PER_TOKEN
    # Less a byte for the line break.
    room = max(shown, asked_tokens * budget.BYTES_PER_TOKEN - 1)
    reply = _shortened(reply, room)
    return dump_json(reply) if budget.size_of(reply) <= shown else _in_two_lines(reply, shown)


def _shortened(reply: Reply, room: int) -> Reply:
    """Cut the longest texts, and if that is not enough the longest lists too."""
    if budget.size_of(reply) <= room:
        return reply

    def cut(chars: int, items: int, notice: str) -> Reply:
        marks = {"truncated": True, "notice": f"{reply.get('notice', '')} {notice}".strip()}
        return {**_clipped(reply, chars, items), **marks}

    return (
        _largest(range(_LEAST_CHARS, room), lambda chars: cut(chars, room, _TEXTS_CUT), room)
        or _largest(range(1, room), lambda x: cut(_CHARS_IN_A_CUT_LIST, x, _LISTS_CUT), room)
        or reply
    )


def _largest(sizes: range, cut_to: Callable[[int], Reply], room: int) -> Reply | None:
    fitting = bisect_left(sizes, True, key=lambda size: budget.size_of(cut_to(size)) > room)
    return cut_to(sizes[fitting - 1]) if fitting else None


def _clipped(value: Any, chars: int, items: int, name: str = "") -> Any:
    if isinstance(value, Mapping):
        fields = islice(value.items(), items if name == "metadata" else None)
        return {field: _clipped(each, chars, items, field) for field, each in fields}
    if isinstance(value, list):
        kept = value if name.endswith(_NEVER_CUT) else value[:items]
        return [_clipped(each, chars, items) for each in kept]
    return clip(value, chars) if isinstance(value, str) else value


def _in_two_lines(reply: Reply, shown: int) -> str:
    """OpenCode cuts by whole lines, so it still shows the first."""
    parts = json.dumps(reply, ensure_ascii=False, separators=(",\n", ":")).split("\n")
    fitting = bisect_right([*accumulate(len(part.encode()) for part in parts)], shown)
    return "".join([*parts[:fitting], "\n", *parts[fitting:]])
