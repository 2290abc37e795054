"""Turn each form of write into events."""

import contextlib
from collections.abc import Sequence
from typing import Any

from awareness.core import limits
from awareness.core.blocks import without_blocks
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid, TooLarge
from awareness.core.fairness import giving_way
from awareness.protocol.events.filters import SCOPE_KEYS, SCOPES
from awareness.protocol.fields import Anything, Events, Flag, Input, Object, Strings, Text, Time
from memories.events.recording import NewEvent
from memories.models import Scope

# Options that clients send beside a single event, which are not its metadata.
_OPTIONS = frozenset(
    """action async_vectorize close_session generate_summary summary_instruction
    summary_min_new_events use_latent_summary""".split()  # noqa: SIM905
)
_DISCARDED_METADATA = frozenset({"local_vector", "local_model", "local_dim"})
_TIME_ALIASES = ("aw_time_iso", "event_timestamp", "created_at")


class EventInput(Input):
    """Any other key of an event becomes its metadata."""

    content = Anything(help_text="What happened or was learned, in words that stand alone.")
    title = Text(max_length=limits.TITLE_CHARS, help_text="A short heading.")
    tags = Strings(limits.TAGS, help_text="Labels to search and filter by.")
    metadata = Object(help_text="Your own keys, returned with each hit.")
    timestamp = Time(help_text="When it happened, if not now.")
    session_id = Text(help_text="Groups the events of one conversation, in order.")
    external_id = Text(help_text="Your id for the event. A second write under it is ignored.")
    user_id = Text(help_text="The end user whom it concerns.")
    agent_role = Text(help_text="The role of the agent that writes.")
    actor = Text(help_text="Who spoke.")
    event_type = Text(help_text="Free text, such as decision or message.")
    source = Text(help_text="The client that writes.")
    scope = Text(help_text="`knowledge` for documents; otherwise `timeline`.")


class WriteInput(EventInput):
    """One event, or a list whose events take their defaults from the fields beside it."""

    memory_id = Text(help_text="Defaults to the key's own memory.")
    events = Events()
    steps = Events(help_text="Another name for `events`.")
    items = Events(help_text="Several notes at once: strings, or objects with `content`.")
    default_source = Text()
    metadata_defaults = Object()
    skip_duplicates = Flag(default=True)
    insights = Anything(
        help_text="Knowledge drawn from it: an object with lists under knowledge_cards (title, "
        "summary, category, key), risks, flags, action_items, completed_tasks, skills (name, "
        "summary, methods), entities and relations (source, predicate, target)."
    )


_EVENT_KEYS = frozenset(EventInput().fields)
_ENVELOPE_KEYS = frozenset(WriteInput().fields) - _EVENT_KEYS | _OPTIONS
_ITEM_ONLY_KEYS = ("content", "external_id")


def read_events(
    body: dict[str, Any], given: dict[str, Any]
) -> tuple[list[Any], list[NewEvent | None]]:
    """Each item as it was sent, and as an event if it has any text."""
    defaults = {name: value for name, value in body.items() if name not in _ENVELOPE_KEYS}
    items = _items(given)
    events = [read_event(item, defaults, given, within) for within, item in giving_way(items)]
    return [item for _, item in items], events


def _items(given: dict[str, Any]) -> Sequence[tuple[str, Any]]:
    """Each would-be event, with the place to name in an error."""
    content = given.get("content")
    lists = {name: given.get(name, []) for name in ("events", "steps", "items")}
    lists["content"] = content if isinstance(content, list) else []
    if sum(map(len, lists.values())) > limits.EVENTS_PER_REQUEST:
        raise TooLarge(
            f"events: more than {limits.EVENTS_PER_REQUEST}. Split them over several requests."
        )
    items = [(f"{name}[{i}].", item) for name in lists for i, item in enumerate(lists[name])]
    if content is not None and not isinstance(content, list):
        single = content if is_event(content) else {"content": content}
        items.append(("", {"external_id": given.get("external_id"), **single}))
    return items


def is_event(item: Any) -> bool:
    return isinstance(item, dict) and "content" in item


def read_event(
    item: Any, defaults: dict[str, Any], envelope: dict[str, Any], within: str
) -> NewEvent | None:
    own = item if is_event(item) else {"content": item}
    merged = {name: value for name, value in defaults.items() if name not in _ITEM_ONLY_KEYS}
    merged |= {name: value for name, value in own.items() if value not in (None, "")}
    fields = EventInput.parse_untyped(merged, within=within)
    content = _content(fields.pop("content", ""), within)
    if not content.strip():
        return None

    extras = {name: merged[name] for name in merged if name not in _EVENT_KEYS | {"insights"}}
    layers = (
        envelope.get("metadata_defaults", {}),
        envelope.get("metadata", {}),
        extras,
        fields.pop("metadata", {}),
    )
    metadata = {name: value for layer in layers for name, value in layer.items()}
    metadata = {name: metadata[name] for name in metadata if name not in _DISCARDED_METADATA}
    if len(dump_json(metadata).encode()) > limits.METADATA_BYTES:
        raise TooLarge(
            f"{within}metadata: larger than {limits.METADATA_BYTES // 1024} KiB, counting unknown "
            "fields. Put long text in content."
        )
    fields = _fields_in_metadata(metadata) | fields
    if isinstance(topic := metadata.get("topic"), str):
        # A journal entry is found by its topic too.
        fields.setdefault("title", topic[: limits.TITLE_CHARS])
    fields.setdefault("source", envelope.get("default_source", ""))
    scope = fields.pop("scope", "")
    return NewEvent(
        content=content,
        metadata=metadata,
        scope=Scope.KNOWLEDGE if SCOPES.get(scope, scope) == Scope.KNOWLEDGE else Scope.TIMELINE,
        occurred_at=fields.pop("timestamp", None),
        **fields,
    )


def _content(value: Any, within: str) -> str:
    text = value if isinstance(value, str) else dump_json(value)
    if len(text.encode()) > limits.CONTENT_BYTES:
        raise TooLarge(
            f"{within}content: larger than {limits.CONTENT_BYTES // 2**20} MiB. "
            "Split it into several events."
        )
    # Clients put recalled memories into the prompt, and then capture the prompt.
    return without_blocks(text)


def _fields_in_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Some clients put an event's own fields in its metadata. What does not parse stays there."""
    names = {name: name for name in ("agent_role", "session_id", "source", "tags", "user_id")}
    names |= dict.fromkeys(_TIME_ALIASES, "timestamp") | dict.fromkeys(SCOPE_KEYS, "scope")
    fields: dict[str, Any] = {}
    for key in sorted(metadata.keys() & names.keys(), reverse=True):
        with contextlib.suppress(Invalid):
            fields |= EventInput.parse_untyped({names[key]: metadata[key]})
    return fields
