"""A plan: several tasks in one file, checked and then posted together."""

import re
import sys
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from awareness.client.connections import Connection, Refused
from awareness.client.loose import word
from awareness.client.plan_formats import (
    NUMBERS,
    BadPlan,
    Pairs,
    Written,
    field_named,
    likely_meant,
    parse,
)
from awareness.core.cleaning import decode_text
from awareness.core.ids import parse_id
from awareness.core.text import clip, one_spaced
from awareness.runtime.errors import CommandError

_LISTS = ("depends_on", "touches")
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "required"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "none"), False),
}
_IF_IT_IS_TEXT = "If it begins a title, put that in quotes. Other text goes in `detail`."
_NOTHING = ("none", "nothing", "n/a", "-", "—")
# Beside `tasks`, these describe the plan, and no task.
_ABOUT_THE_PLAN = ("title", "name", "description", "goal", "plan", "version")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")
_SERVERS_PLACE = re.compile(r"(?:tasks\[(\d+)\]\.)?(?:depends_on\[(\d+)\]: names no)?")


@dataclass(frozen=True)
class Plan:
    source: str
    # As the API takes them.
    tasks: list[dict[str, Any]]
    ticked: int


def read_plan(file: str, defaults: dict[str, Any]) -> Plan:
    """`-` is standard input. `defaults` are fields for each task that does not give them."""
    source = "standard input" if file == "-" else file
    try:
        text = decode_text(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
    except OSError as error:
        raise _refusal(source, f"{error.strerror}.") from None
    except ValueError:
        raise _refusal(source, "it is not text in UTF-8 or UTF-16.") from None
    try:
        tasks = _tasks(parse(text, Path(file).suffix.lower()), defaults)
        return Plan(source, _linked(tasks), sum(each["done"] for each in tasks))
    except BadPlan as error:
        raise _refusal(source, str(error)) from None


def post_plan(server: Connection, plan: Plan) -> Any:
    """The server's reply. In a refusal, a task is named by its title and not by its index."""
    if not plan.tasks:
        return {"action_items": []}
    try:
        return server.call("POST", server.tasks_path, {"tasks": plan.tasks})
    except Refused as refusal:
        place = _SERVERS_PLACE.match(cause := str(refusal))
        if not (place and place[0]):
            raise
        task, cause = plan.tasks[int(place[1] or 0)], cause[place.end() :]
        if place[2]:
            name = task["depends_on"][int(place[2])]
            cause = f"it depends on {name!r}, which names no one task in the plan or on the board."
        raise _refusal(plan.source, f"{_named(task)}: {cause}") from None


def _refusal(source: str, cause: str) -> CommandError:
    return CommandError(f"{source}: {cause} Nothing was posted.")


def _named(task: dict[str, Any]) -> str:
    return repr(clip(task["title"], 80))


def _tasks(document: Any, defaults: dict[str, Any]) -> list[dict[str, Any]]:
    if isinstance(document, Pairs):
        document, shared = _unwrapped(document)
        defaults = defaults | shared
    tasks = []
    for place, item in enumerate(document if isinstance(document, list) else [], 1):
        written = item if isinstance(item, Written) else Written(_pairs(item))
        title = next((x for key, x in written.pairs if field_named(str(key)) == "title"), None)
        where = _named({"title": title}) if title and isinstance(title, str) else f"task {place}"
        fields = _fields(written.pairs, where)
        done = fields.pop("done", False) or word(fields.get("status")) in ("done", "completed")
        if fields and "title" not in fields:
            raise BadPlan(f"{where} has no title.")
        if fields:
            tasks.append(defaults | fields | {"done": done, "number": written.number})
    if not tasks:
        raise BadPlan("it holds no tasks. Write a list, with one task to a line, as in `- Deploy`.")
    return tasks


def _unwrapped(document: Pairs) -> tuple[list[Any], dict[str, Any]]:
    """The list under `tasks`, and the fields beside it. With no such list, it is one task."""
    lists = {x: y for x, y in enumerate(document) if word(y[0]) in ("tasks", "action_items")}
    if not lists:
        return [document], {}
    if any(type(each) is not list for _, each in lists.values() if each):
        raise BadPlan("`tasks` must be a list, with a dash before each task.")
    beside = Pairs(x for x in document if x not in lists.values())
    shared = _fields(
        Pairs(x for x in beside if word(x[0]) not in _ABOUT_THE_PLAN), "beside `tasks`"
    )
    return [task for _, each in lists.values() for task in each or []], shared


def _pairs(item: Any) -> Pairs:
    return item if isinstance(item, Pairs) else Pairs([("title", item)])


def _fields(pairs: Pairs, where: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, given in pairs:
        if (name := field_named(str(key))) is None:
            meant = likely_meant(str(key))
            advice = f"Write `{meant}`." if meant else _IF_IT_IS_TEXT
            raise BadPlan(f"{where}: `{clip(str(key), 80)}` is not a field. {advice}")
        if given is None or (isinstance(given, str) and not given.strip()):
            continue
        try:
            value = _value(name, given)
        except BadPlan as error:
            raise BadPlan(f"{where}: `{key}` {error}") from None
        if name in _LISTS:
            fields[name] = [*fields.get(name, []), *value]
        elif fields.setdefault(name, value) != value:
            raise BadPlan(f"{where}: `{key}` is given twice. Keep one, or begin a new task.")
    return fields


def _value(name: str, given: Any) -> Any:
    if name in _LISTS:
        items = given if type(given) is list else [given]
        if not all(isinstance(each, str) for each in items if each is not None):
            raise BadPlan("must be a text or a list of texts. Put one with a colon in quotes.")
        texts = [each.strip() for each in items if each and each.strip()]
        if name == "depends_on":
            return texts
        return texts if items is given and "`" not in "".join(texts) else _globs(",".join(texts))
    if name in ("review", "done"):
        if isinstance(given, list) or word(str(given)) not in _SWITCHES:
            raise BadPlan("must be yes or no.")
        return _SWITCHES[word(str(given))]
    if not isinstance(given, str):
        raise BadPlan("must be one text.")
    if name in ("ref", "for_role", "priority"):
        return given.strip("`* ").rstrip(".")
    return one_spaced(given) if name == "title" else given.strip()


def _globs(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    globs = []
    for part in filter(None, map(str.strip, _COMMA_OUTSIDE_BRACES.split(text))):
        quoted = [found[2] for found in re.finditer(r"([`\"'])(.+?)\1", part)]
        if " " in part and not quoted:
            raise BadPlan(
                "has a space in a path. Put commas between paths, or `backticks` round it."
            )
        globs += quoted or ([] if word(part) in _NOTHING else [part])
    return globs


def _linked(tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that are not ticked. Each gets a ref of its own, by which the others name it."""
    tasks = [*{repr(sorted(each.items())): each for each in tasks}.values()]
    by_ref = {f"task {place} of the plan": each for place, each in enumerate(tasks, 1)}
    names = _names(by_ref)
    linked = {}
    for ref, task in by_ref.items():
        if not task["done"]:
            needs = [x for text in task.get("depends_on", []) for x in _needs(text, names, task)]
            unmet = [x for x in dict.fromkeys(needs) if x not in by_ref or not by_ref[x]["done"]]
            sent = {name: value for name, value in task.items() if name not in ("done", "number")}
            linked[ref] = sent | {"ref": ref, "depends_on": unmet}
    try:
        TopologicalSorter({ref: each["depends_on"] for ref, each in linked.items()}).prepare()
    except CycleError as error:
        ring = " waits for ".join(_named(linked[ref]) for ref in reversed(error.args[1]))
        raise BadPlan(f"{ring}. In that cycle, no task could start.") from None
    return [*linked.values()]


def _names(by_ref: dict[str, dict[str, Any]]) -> dict[str, list[str]]:
    """The tasks that each name can mean. A ref hides a title, and a title a list's number."""
    names: dict[str, list[str]] = {}
    for spelling in (_loosely, str):
        for field in ("number", "title", "ref"):
            found = defaultdict(list)
            for ref, task in by_ref.items():
                if task.get(field):
                    found[spelling(task[field])].append(ref)
            names |= found
    for ref, task in by_ref.items():
        if "ref" in task and (first := names[task["ref"]][0]) != ref:
            both = f"{_named(by_ref[first])} and {_named(task)}"
            raise BadPlan(f"{both} have the same ref, {task['ref']!r}. Give each its own.")
    return names


def _loosely(name: str) -> str:
    """Marked, so that it is never taken for another task's exact name."""
    bare = re.sub(r"[`*\"'“”]", "", unicodedata.normalize("NFKC", name))
    return "\0" + one_spaced(bare).strip("#[]. ").casefold()


def _needs(text: str, names: dict[str, list[str]], task: dict[str, Any]) -> list[str]:
    """Commas part the tasks that the plan knows. What is left over is sought on the board."""
    needs: list[str] = []
    unknown: list[str] = []
    parts = text.split(",")
    if NUMBERS.fullmatch(text) and not all(_loosely(each) in names for each in parts):
        numbers = re.findall(r"\d+", text)
        parts = numbers if names.keys() >= set(numbers) else parts
    widest = max(each.count(",") for each in names) + 1 if parts[1:] else 1
    while parts:
        for count in range(min(len(parts), widest), 0, -1):
            name = ",".join(parts[:count]).strip()
            if found := names.get(name) or names.get(_loosely(name)) or _ids(name):
                break
        if len(found) > 1:
            raise BadPlan(
                f"{_named(task)}: it depends on {name!r}, which names {len(found)} tasks. "
                "Give the one that you mean a `ref`."
            )
        if found:
            needs, unknown = [*needs, ",".join(unknown), *found], []
        else:
            unknown.append(parts[0])
        del parts[:count]
    needs = [each.strip() for each in (*needs, ",".join(unknown))]
    return [each for each in needs if each.strip(", ") and word(each) not in _NOTHING]


def _ids(name: str) -> list[str]:
    return [name] if parse_id(name).int else []
