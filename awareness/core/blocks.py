"""The blocks that a host or a hook puts into a prompt. Hooks import this."""

import re

INJECTED = "awareness-memory|system-reminder"


def without_blocks(text: str, tags: str = INJECTED) -> str:
    """A tag that is never closed, or that stands within a sentence, is a mention, and stays."""
    if "</" not in text:
        return text
    opened: dict[str, int] = {}
    blocks: list[tuple[int, int]] = []
    for tag in re.finditer(f"<(/?)({tags})(?: [^<>]{{0,200}})?>", text):
        if not tag[1]:
            opened[tag[2]] = tag.start()
        elif tag[2] in opened and not _is_mention(text, start := opened.pop(tag[2]), tag.start()):
            blocks.append((start, tag.end()))
    if not blocks:
        return text
    kept, resume = [], 0
    for start, end in sorted(blocks):
        kept.append(text[resume:start])
        resume = max(resume, end)
    return ("".join(kept) + text[resume:]).strip()


def _is_mention(text: str, start: int, end: int) -> bool:
    in_a_sentence = re.fullmatch(r"\w |.?[`\"'(]", text[max(start - 2, 0) : start], re.DOTALL)
    return bool(in_a_sentence) and text.find("\n", start, end) < 0


def inert(text: str) -> str:
    """Stored text cannot close or forge a client's block. The length stays, so budgets hold."""
    return re.sub(rf"(?i)<(?=\s{{0,9}}/?\s{{0,9}}(?:{INJECTED}))", "[", text)
