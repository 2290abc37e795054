"""The blocks that a host or a hook puts into a prompt. Hooks import this."""

import re
from bisect import bisect

INJECTED = "awareness-memory|system-reminder"


def without_blocks(text: str, tags: str = INJECTED) -> str:
    """A tag that is never closed, or is in a sentence or in code, is a mention and stays."""
    if "</" not in text:
        return text
    opened: dict[str, re.Match[str]] = {}
    fences = [fence.start() for fence in re.finditer("^```", text, re.MULTILINE)]
    blocks: list[tuple[int, int]] = []
    for tag in re.finditer(f"<(/?)({tags})(?: [^<>]{{0,200}})?>", text):
        if not tag[1]:
            opened[tag[2]] = tag
        elif tag[2] in opened and not _is_mention(opening := opened.pop(tag[2]), tag, fences):
            blocks.append((opening.start(), tag.end()))
    if not blocks:
        return text
    kept, resume = [], 0
    for start, end in sorted(blocks):
        kept.append(text[resume:start])
        resume = max(resume, end)
    return ("".join(kept) + text[resume:]).strip()


def _is_mention(opening: re.Match[str], closing: re.Match[str], fences: list[int]) -> bool:
    text, start, end = opening.string, opening.start(), closing.end()
    fenced = bisect(fences, start) % 2 and fences[-1] > end
    sentence_goes_on = text.startswith(" ", opening.end()) and text.startswith((" ", ",", "."), end)
    sentence_began = re.fullmatch(r"\w |.?[`\"'(]", text[max(start - 2, 0) : start], re.DOTALL)
    return bool(fenced or sentence_goes_on or (sentence_began and text.find("\n", start, end) < 0))


def inert(text: str) -> str:
    """Stored text cannot close or forge a client's block. The length stays, so budgets hold."""
    forged = rf"(?i)<(?=\s{{0,9}}/?\s{{0,9}}(?:{INJECTED}))"
    return re.sub(forged, "[", text) if "<" in text else text
