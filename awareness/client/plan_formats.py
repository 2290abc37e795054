"""The tasks of a plan as they were written, in JSON, YAML or a Markdown list."""

import difflib
import json
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import yaml
from markdown_it import MarkdownIt

from awareness.client.loose import fold, folded
from awareness.core.text import clip, one_spaced

# Each field under the API's name, with its other names.
FIELDS = {
    "title": ("name", "task"),
    "detail": ("description", "details"),
    "ref": ("id", "key"),
    "depends_on": ("after", "dependencies", "blocked_by", "depends", "needs"),
    "for_role": ("for",),
    "status": (),
    "done": (),
    "priority": (),
    "review": (),
    "touches": (),
    "context": (),
    "estimated_effort": (),
    "visibility": (),
    "agent_role": (),
    "session_id": (),
    "user_id": (),
}
_ALL_NAMES = {alias: name for name, others in FIELDS.items() for alias in (name, *others)}
_FIELD_OF: dict[str, str] = folded(_ALL_NAMES)
# In Markdown, a line that begins with any other word and a colon is prose.
_IN_MARKDOWN = ("depends_on", "for_role", "touches", "review", "priority", "ref", "detail")
_MARKDOWN_NAMES = [x for x, name in _ALL_NAMES.items() if name in _IN_MARKDOWN and x != "key"]

# A list under `tasks:`, or a task whose title has a key.
_LOOKS_LIKE_YAML = re.compile(
    r"^(?:tasks|action_items) *:|^(?:- +(?:\{.*)?|  )title *:|^- +name *:|\A\s*title *:",
    re.MULTILINE | re.IGNORECASE,
)
_CHECKLIST = re.compile(r"^[-*+] +\[[ xX]\] ", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n\w[\w -]*:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(r"```(\w*) *(\n(?:(?!```).*\n)*)```")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s+|$)")
_BOX = re.compile(r"\[ ?([xX✓✔-]?) ?\](?:\s+|$)")
_STRUCK_OUT = re.compile(r"~~([^~]+)~~")
_TASK_HEADING = re.compile(r"#+ +\**task #?\d", re.IGNORECASE)
_NUMBER = r"(?:(?:task|step)s? )?#?\d+"
# Such as "tasks 1, 2 and #3".
NUMBERS = re.compile(rf"{_NUMBER}(?:(?:,? and |, ?| & ){_NUMBER})*\.?", re.IGNORECASE)
_AFTER_NUMBERS = re.compile(rf"(?:after|depends on|blocked by) ({NUMBERS.pattern})", re.IGNORECASE)
_LABELLED = re.compile(
    r"(\*\*|__|\*|_|`|)([^\W\d_][\w -]{1,20}?)(?:\1 ?[:\uff1a]| ?[:\uff1a]\1)(.*)"
)
_NEXT_LABEL = re.compile(r"[;,](?= *\w[\w -]{1,20}:)")
_BRACKETED = re.compile(r"(.+?) \(([^()]+)\)")


class BadPlan(ValueError):
    pass


class Pairs(list[tuple[str, Any]]):
    """An object that keeps a key which was given twice."""


@dataclass
class Written:
    pairs: Pairs = field(default_factory=Pairs)
    # What it is called in a numbered list.
    number: str = ""


def field_named(key: str) -> str | None:
    return _FIELD_OF.get(fold(key))


def likely_meant(key: str, names: list[str] | None = None) -> str | None:
    known, name = {fold(x): x for x in names or _ALL_NAMES}, fold(key)
    close = [x for x in known if sorted(x) == sorted(name)]
    close += difflib.get_close_matches(name, known, cutoff=0.8)
    return known[close[0]] if close else None


def parse(text: str, suffix: str) -> Any:
    """Texts, lists, `Pairs` and `Written`. With no telling suffix, the text's look decides."""
    text = textwrap.dedent(text.replace("\r", "\n").rstrip("\x1a"))
    if fenced := _FENCED.fullmatch(text.strip()):
        # As an agent writes it.
        text, suffix = fenced[2], f".{fenced[1].lower()}"
    try:
        if suffix in (".md", ".markdown") or not text.strip():
            return _markdown(text)
        if suffix in (".yaml", ".yml"):
            return _yaml(text)
        if suffix == ".json" or text.lstrip().startswith(("[", "{")):
            return _json(text)
        is_yaml = _LOOKS_LIKE_YAML.search(text) and not _CHECKLIST.search(text)
        return _yaml(text) if is_yaml else _markdown(text)
    except RecursionError:
        raise BadPlan("it is nested too deeply.") from None


def _json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=Pairs, parse_int=str, parse_float=_number)
    except json.JSONDecodeError as error:
        raise BadPlan(f"line {error.lineno} is not valid JSON ({error.msg}).") from None


def _number(typed: str) -> str:
    """A spreadsheet writes the ref 1 as 1.0."""
    return typed.removesuffix(".0")


class _Loader(yaml.BaseLoader):
    """Every value stays as it was typed, so that `no`, `1.10` and a date can be titles."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return Pairs(
            (self.construct_scalar(key), self.construct_object(value)) for key, value in node.value
        )

    def construct_scalar(self, node: Any) -> Any:
        text, end = super().construct_scalar(node), node.end_mark
        if node.style:
            return text
        if re.compile(r" +#\w").match(end.buffer, end.pointer):
            raise BadPlan(
                f"line {end.line + 1}: YAML would drop all from the # on. Put the text in quotes, "
                "or a space after the # of a comment."
            )
        return None if text in ("~", "null") else text


def _yaml(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        raise BadPlan(
            f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML "
            f"({cause or one_spaced(str(error))}). Indent with spaces, and put quotes round a "
            "text that holds a colon or begins with a sign such as *."
        ) from None


def _markdown(text: str) -> list[Written]:
    """The parser finds the items. Their words come from the source, where ** is part of a glob."""
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text.replace("\xa0", " "))
    lines, tokens = text.expandtabs(4).split("\n"), MarkdownIt().parse(text)
    code = {n for x in tokens if x.type == "fence" and x.map for n in range(*x.map)}
    items: list[tuple[str, list[int]]] = []
    is_open = False
    for token in tokens:
        is_item = token.type == "list_item_open"
        if not token.map or token.level != is_item or token.type.endswith("list_open"):
            continue
        rows = [*range(*token.map)]
        if token.type == "heading_open" and _TASK_HEADING.match(lines[rows[0]]):
            # Its steps would each be posted as a task.
            raise BadPlan(
                f"line {rows[0] + 1}: a heading is not read as a task. Make it an item of a list, "
                "and indent its text under it."
            )
        # Two spaces under "1." are too few for Markdown, and enough for a person.
        if is_open and _indent(lines[rows[0]]) >= _indent(lines[items[-1][1][0]]) + 2:
            items[-1][1].extend(range(items[-1][1][-1] + 1, rows[-1] + 1))
            continue
        for row in rows if token.type == "paragraph_open" else rows[:is_item]:
            key, value = _labelled(lines[row])
            # Such as the title "Review: the login page".
            is_prose = field_named(key) == "detail" or (key == "review" and " " in value)
            if key in _MARKDOWN_NAMES and not is_prose:
                raise BadPlan(f"line {row + 1}: `{key}:` belongs to no task. Indent it under one.")
        if is_open := is_item:
            items.append((token.info, rows))
    return [_item(number, [(lines[n], n in code) for n in rows]) for number, rows in items]


def _item(number: str, lines: list[tuple[str, bool]]) -> Written:
    """Each line comes with whether it is fenced code."""
    title, pairs = _unbulleted(lines[0][0]), Pairs()
    if box := _BOX.match(title):
        title = title[box.end() :]
    if struck := _STRUCK_OUT.fullmatch(title):
        title = struck[1]
    if box or struck:
        pairs.append(("done", bool(struck or (box and box[1]))))
    if (end := _BRACKETED.fullmatch(title)) and (bracketed := _fields_in(end[2], end[1], number)):
        title = end[1]
        pairs += bracketed
    title = re.sub(r"^\*\*([^*]+)\*\*$", r"\1", title)

    detail: list[str] = []
    # The least indent of the sub-items that are the values of a field with none on its line.
    listing_at: int | None = None
    for line, is_code in lines[1:]:
        if listing_at is not None and _BULLET.match(line) and _indent(line) >= listing_at:
            pairs[-1][1].append(_unbulleted(line))
            continue
        listing_at = listing_at if not line.strip() else None
        key, value = _labelled(line)
        if not is_code and field_named(key) == "detail":
            detail.append(" " * _indent(line) + value)
        elif not is_code and (found := _fields_in(line, title, number)):
            pairs += found
            listing_at = None if found[-1][1] else _indent(line) + bool(_BULLET.match(line))
        else:
            detail.append(line.rstrip())
    texts = [("title", title), ("detail", textwrap.dedent("\n".join(detail)))]
    return Written(Pairs([*texts, *pairs]), number)


def _fields_in(line: str, title: str, number: str) -> list[tuple[str, Any]]:
    """Those of `for: web, review: yes`. Prose has none, but for `after 2` in a numbered list."""
    if number and (earlier := _AFTER_NUMBERS.fullmatch(_unbulleted(line))):
        return [("after", earlier[1])]
    fields: list[tuple[str, Any]] = []
    for part in _NEXT_LABEL.split(line):
        key, value = _labelled(part)
        if key in _MARKDOWN_NAMES:
            fields.append((key, value or []))
        elif key and (meant := likely_meant(key, _MARKDOWN_NAMES)):
            raise BadPlan(
                f"{clip(title, 80)!r}: `{key}` is not a field. Write `{meant}` or, if the line is "
                "text, put `detail:` before it."
            )
        elif not fields:
            break
        else:
            # The colon is part of a value, as in `after: Migrate, Fix: the cart`.
            name, start = fields.pop()
            fields.append((name, f"{start or ''},{part}"))
    return fields


def _labelled(line: str) -> tuple[str, str]:
    """A line such as `- **Depends on:** Migrate`, as ("depends_on", "Migrate")."""
    if not (found := _LABELLED.fullmatch(_unbulleted(line))):
        return "", ""
    known = {fold(name): name for name in _MARKDOWN_NAMES}
    return known.get(fold(found[2]), found[2]), found[3].strip()


def _unbulleted(line: str) -> str:
    bullet = _BULLET.match(line)
    return line[bullet.end() if bullet else 0 :].strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
