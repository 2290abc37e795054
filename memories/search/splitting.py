"""Cut long text into passages along its own structure."""

import re

# About 220 tokens of English: the default model reads all of it, and it is a fair excerpt.
PASSAGE_CHARS = 1000

# The strongest boundary comes first: heading, paragraph, line, sentence, word.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (r"\n(?=#{1,6} )", r"\n\r?\n", r"\n", r"[.!?]\s|[。！？]", r"\s")
]
_FENCE_OR_HEADING = re.compile(r"^(?:```|## )", re.MULTILINE)


def split(text: str, chars: int = PASSAGE_CHARS) -> list[str]:
    """Return passages of at most `chars` that hold all of the text, in order."""
    pieces = []
    start = 0
    while (remaining := len(text) - start) > chars:
        # Cutting early near the end avoids a last passage too short to mean anything.
        reach = min(chars, remaining * 2 // 3)
        end = _best_boundary(text, start + reach // 2, start + reach)
        pieces.append(text[start:end])
        start = end
    pieces.append(text[start:])
    return [stripped for piece in pieces if (stripped := piece.strip())]


def sections(text: str) -> list[str]:
    """What stands before the first `## ` heading, and each such heading with its text."""
    starts, fenced = [0], False
    for mark in _FENCE_OR_HEADING.finditer(text):
        fenced ^= mark[0] == "```"
        if mark[0] != "```" and not fenced:
            starts.append(mark.start())
    parts = (
        text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)
    )
    return [part for part in parts if part]


def heading_of(section: str) -> str:
    return section.partition("\n")[0][3:].strip() if section.startswith("## ") else ""


def _best_boundary(text: str, earliest: int, latest: int) -> int:
    for boundary in _BOUNDARIES:
        if ends := [match.end() for match in boundary.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
