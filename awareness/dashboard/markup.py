"""Turn stored text, which nobody has vouched for, into HTML."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

import nh3
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from memories.search.analysis import matched_spans

# Longer texts are shown plain, which takes no time to work out.
MOST_MARKDOWN_CHARS = 50_000
_MOST_DIFF_PIECES = 2000

# Stars and underscores as code has them: __init__.py, src/**/*.ts, 2*3*4.
_NO_EMPHASIS = re.compile(r"__+|(?<=/)[*_]+|[*_]+(?=/|\.\w)|(?<=[\w)])\*+(?=[\w(])", re.ASCII)


def _code_stays_as_it_is(state: StateInline, silent: bool) -> bool:
    if found := _NO_EMPHASIS.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


# With images off, `![alt](url)` is a link, which loads nothing until it is followed. Backslashes
# and entities are far more often part of a path or of code than they are Markdown.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "escape", "entity"])
_MARKDOWN.inline.ruler.before("emphasis", "code_stays", _code_stays_as_it_is)
_SANITISER = nh3.Cleaner(
    tags=set("a p br hr ul ol li em strong s code pre blockquote h1 h2 h3 h4 h5 h6".split())  # noqa: SIM905
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def markdown(text: str) -> SafeString:
    if len(text) > MOST_MARKDOWN_CHARS:
        return format_html("<pre>{}</pre>", text)
    html = _SANITISER.clean(_MARKDOWN.render(text))
    return format_html('<div class="prose">{}</div>', mark_safe(html))


def highlighted(text: str, lexemes: Iterable[str]) -> SafeString:
    pieces, resume = [], 0
    for start, end in matched_spans(text, set(lexemes)):
        if end > resume:
            pieces.append((text[resume:start], text[max(start, resume) : end]))
            resume = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[resume:])


def difference(old: str, new: str) -> SafeString:
    """Word by word; for a long text line by line, and past that whole."""
    for pattern in (r"\S+|\s+", r".+|\n", r"(?s).+"):
        before, after = re.findall(pattern, old), re.findall(pattern, new)
        if len(before) + len(after) <= _MOST_DIFF_PIECES:
            break
    parts = []
    for change, a, b, c, d in SequenceMatcher(str.isspace, before, after).get_opcodes():
        tags = ("", "span") if change == "equal" else ("del", "ins")
        texts = "".join(before[a:b]), "".join(after[c:d])
        parts += [(tag, text, tag) for tag, text in zip(tags, texts, strict=True) if tag and text]
    return format_html_join("", "<{}>{}</{}>", parts)
