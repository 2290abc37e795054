"""Turn each form of write into events."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from awareness.core import limits
from awareness.core.blocks import without_blocks
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid, TooLarge
from awareness.core.fairness import giving_way
from awareness.protocol.code.fields import PlaceInput
from awareness.protocol.events.filters import SCOPE_KEYS, SCOPES
from awareness.protocol.fields import (
    Anything,
    Events,
    Flag,
    Identifier,
    Object,
    Strings,
    Text,
    Time,
    without_empty,
)
from memories.events.recording import NewEvent
from memories.knowledge.origin import Origin
from memories.models import Scope

# Options that clients send beside a single event, which are not its metadata.
_OPTIONS = frozenset(
    """action async_vectorize close_session generate_summary summary_instruction
    summary_min_new_events use_latent_summary""".split()  # noqa: SIM905
)
_DISCARDED_METADATA = frozenset({"claim_token", "local_vector", "local_model", "local_dim"})
_ITEM_ONLY_KEYS = frozenset({"content", "external_id"})
# Some clients put an event's own fields in its metadata, under these keys.
_FIELDS_IN_METADATA = {
    **{name: name for name in ("agent_role", "session_id", "source", "tags", "user_id")},
    **dict.fromkeys(("aw_time_iso", "event_timestamp", "created_at"), "timestamp"),
    **dict.fromkeys(SCOPE_KEYS, "scope"),
}


@dataclass(frozen=True)
class Item:
    """One entry of a write."""

    # None if it has no text.
    event: NewEvent | None
    # The envelope that was sent with it, if any.
    insights: object


class EventInput(PlaceInput):
    """Any other key of an event becomes its metadata."""

    content = Anything(help_text="What happened or was learned, in words that stand alone.")
    title = Text(max_length=limits.TITLE_CHARS, help_text="A short heading.")
    tags = Strings(limits.TAGS, help_text="Labels to search and filter by.")
    metadata = Object(help_text="Your own keys, returned with each hit.")
    timestamp = Time(help_text="When it happened, if not now.")
    session_id = Identifier(help_text="Groups the events of one conversation, in order.")
    external_id = Identifier(help_text="Your id for the event. A second write under it is ignored.")
    user_id = Identifier(help_text="The end user whom it concerns.")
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

    @property
    def closes_session(self) -> bool:
        return bool(self._raw.get("close_session"))

    def origin(self) -> Origin:
        return Origin(self.session_id, self.user_id, self.agent_role)

    @property
    def notices(self) -> list[str]:
        own = ((at, x) for at, x in self._entries() if isinstance(x, dict) and "content" in x)
        return [x for at, keys in [("", self._raw), *own] for x in PlaceInput.notices_on(keys, at)]

    def read_items(self) -> list[Item]:
        shared = {name: value for name, value in self._raw.items() if name not in _UNSHARED_KEYS}
        defaults = _Defaults(shared, self.metadata_defaults | self.metadata, self.default_source)
        return [
            Item(
                _parse_item(entry, defaults, within),
                entry.get("insights") if isinstance(entry, dict) else None,
            )
            for within, entry in giving_way(self._entries())
        ]

    def _entries(self) -> list[tuple[str, object]]:
        """Each would-be event, with the place to name in an error."""
        content = self.content
        lists = {"events": self.events, "steps": self.steps, "items": self.items}
        lists["content"] = content if isinstance(content, list) else []
        if sum(map(len, lists.values())) > limits.EVENTS_PER_REQUEST:
            raise TooLarge(
                f"events: more than {limits.EVENTS_PER_REQUEST}. Split them over several requests."
            )
        entries = [(f"{name}[{i}].", x) for name in lists for i, x in enumerate(lists[name])]
        if content is not None and not isinstance(content, list):
            entries.append(("", {"external_id": self.external_id, **_as_object(content)}))
        return entries


# Files, a commit and a branch were metadata before they were fields, and clients read them there.
_NOT_METADATA = frozenset({*EventInput.fields, "insights"}).difference(PlaceInput.fields)
_UNSHARED_KEYS = WriteInput.fields.keys() - EventInput.fields.keys() | _OPTIONS | _ITEM_ONLY_KEYS


@dataclass(frozen=True)
class _Defaults:
    """What the events of one write take from beside them."""

    keys: Mapping[str, object]
    metadata: Mapping[str, object]
    source: str


def parse_event(record: object) -> NewEvent:
    """One record of an import."""
    if not (isinstance(record, dict) and "content" in record and record.get("external_id")):
        raise Invalid("Needs content, and an external_id by which a second import can tell it.")
    rest = {name: value for name, value in record.items() if name not in PlaceInput.fields}
    if (event := _parse_item(rest, _Defaults({}, {}, ""), "")) is None:
        raise Invalid("It has no text.")
    place = PlaceInput.parse(record)
    unfit = {x: record[x] for x in PlaceInput.fields if record.get(x) and not place.sent(x)}
    metadata = _metadata(unfit | event.metadata, "")
    return replace(
        event, files=place.files, commit=place.commit, branch=place.branch, metadata=metadata
    )


def _as_object(entry: object) -> dict[str, object]:
    return entry if isinstance(entry, dict) and "content" in entry else {"content": entry}


def _parse_item(entry: object, defaults: _Defaults, within: str) -> NewEvent | None:
    keys = {**defaults.keys, **without_empty(_as_object(entry))}
    given = EventInput.parse(keys, within=within)
    content = "" if given.content is None else _content(given.content, within)
    if not content.strip():
        return None

    unknown = {name: value for name, value in keys.items() if name not in _NOT_METADATA}
    metadata = _metadata({**defaults.metadata, **unknown, **given.metadata}, within)
    if found := _fields_in(metadata):
        given = EventInput.parse(found | without_empty(keys))
    title = given.title
    if not given.sent("title") and isinstance(topic := metadata.get("topic"), str):
        # A journal entry is found by its topic too.
        title = topic[: limits.TITLE_CHARS]
    is_document = SCOPES.get(given.scope, given.scope) == Scope.KNOWLEDGE
    return NewEvent(
        content=content,
        title=title,
        tags=given.tags,
        metadata=metadata,
        scope=Scope.KNOWLEDGE if is_document else Scope.TIMELINE,
        event_type=given.event_type,
        source=given.source if given.sent("source") else defaults.source,
        actor=given.actor,
        agent_role=given.agent_role,
        session_id=given.session_id,
        user_id=given.user_id,
        external_id=given.external_id,
        files=given.files,
        commit=given.commit,
        branch=given.branch,
        occurred_at=given.timestamp,
    )


def _content(value: object, within: str) -> str:
    text = value if isinstance(value, str) else dump_json(value)
    if len(text.encode()) > limits.CONTENT_BYTES:
        raise TooLarge(
            f"{within}content: larger than {limits.CONTENT_BYTES // 2**20} MiB. "
            "Split it into several events."
        )
    # Clients put recalled memories into the prompt, and then capture the prompt.
    return without_blocks(text)


def _metadata(keys: Mapping[str, object], within: str) -> dict[str, Any]:
    metadata = {name: value for name, value in keys.items() if name not in _DISCARDED_METADATA}
    if metadata and len(dump_json(metadata).encode()) > limits.METADATA_BYTES:
        raise TooLarge(
            f"{within}metadata: larger than {limits.METADATA_BYTES // 1024} KiB, counting unknown "
            "fields. Put long text in content."
        )
    return metadata


def _fields_in(metadata: Mapping[str, object]) -> dict[str, object]:
    """A value that does not parse as its field stays mere metadata."""
    found: dict[str, object] = {}
    for key in sorted(metadata.keys() & _FIELDS_IN_METADATA.keys(), reverse=True):
        field = without_empty({_FIELDS_IN_METADATA[key]: metadata[key]})
        with contextlib.suppress(Invalid):
            EventInput.parse(field)
            found |= field
    return found
