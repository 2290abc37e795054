"""Turn each form of write into events, and its receipt into a small reply."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NotRequired

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.cleaning import dump_json, parse_json
from awareness.core.courtesy import giving_way
from awareness.core.errors import Invalid, TooLarge
from awareness.protocol import advice, insights
from awareness.protocol.advice import AdviceReply
from awareness.protocol.cards import parse_origin
from awareness.protocol.fields import Anything, Events, Flag, Input, Object, Strings, Text, Time
from awareness.protocol.filters import SCOPE_KEYS, SCOPES
from awareness.protocol.insights import Envelopes, InsightsReply
from awareness.protocol.requests import named_memory
from awareness.workflows.advice import advise, due_for_extraction
from awareness.workflows.recording import Recorded, record
from billing import quotas
from memories.knowledge import extraction
from memories.knowledge.origin import Origin
from memories.models import Scope
from memories.recording import NewEvent, Outcome

_NOTHING_TO_STORE = (
    "Nothing was stored, because there was no content. "
    'A change to a task needs action: "update_task".'
)
_WAS_DELETED = "Events that were deleted earlier were not stored again."
_FIRST_IS_KEPT = "Where an external_id was used before, the earlier event was kept unchanged."

# Clients put recalled memories into the prompt, and then capture the prompt.
_INJECTED_TAG = re.compile(r"<(/?)(awareness-memory|system-reminder)(?: [^<>]{0,200})?>")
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
    source = Text(help_text="The client that writes.")  # type: ignore[assignment]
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


class WriteReply(InsightsReply, AdviceReply):
    status: str
    accepted: int
    written: int
    duplicates: int
    skipped: int
    failed: int
    ids: list[str]
    id: NotRequired[str]
    redactions: NotRequired[dict[str, int]]
    notice: NotRequired[str]


_EVENT_KEYS = frozenset(EventInput().fields)
_ENVELOPE_KEYS = frozenset(WriteInput().fields) - _EVENT_KEYS | _OPTIONS
_ITEM_ONLY_KEYS = ("content", "external_id")


def write(caller: Caller, body: Any, *, idempotency_key: str = "") -> WriteReply:
    body = _with_insights_in_place(body)
    given = WriteInput.parse(body)
    defaults = {name: value for name, value in body.items() if name not in _ENVELOPE_KEYS}
    items = _items(given)
    parsed = [_event(item, defaults, given, within) for within, item in giving_way(items)]
    events = [event for event in parsed if event]
    envelopes = _envelopes(given, [item for _, item in items], parsed)
    recorded = record(
        caller,
        named_memory(given.get("memory_id")),
        events,
        envelopes.insights,
        collapse=given["skip_duplicates"],
        idempotency_key=idempotency_key,
    )

    receipt = recorded.receipt
    counts = Counter(receipt.outcomes)
    written, duplicates = counts[Outcome.WRITTEN], counts[Outcome.DUPLICATE]
    reply = WriteReply(
        status="ok" if written or duplicates else "skipped",
        accepted=len(events),
        written=written,
        duplicates=duplicates,
        skipped=len(items) - written - duplicates,
        failed=0,
        ids=receipt.ids,
    )
    if receipt.ids:
        reply["id"] = receipt.ids[0]
    if receipt.redactions:
        reply["redactions"] = receipt.redactions
    if envelopes.arrived:
        reply.update(envelopes.reply(recorded.stored))  # type: ignore[typeddict-item]
        reply["status"] = "ok" if reply["insights_stored"] else reply["status"]
    reply.update(_advice(caller, recorded, events, envelopes, to_sdk="events" in given))  # type: ignore[typeddict-item]
    notices = {
        _NOTHING_TO_STORE: not (events or envelopes.arrived or body.get("close_session")),
        (quotas.grace_notice(caller.workspace_id) if recorded.stored else receipt.notice): True,
        _WAS_DELETED: counts[Outcome.DELETED],
        _FIRST_IS_KEPT: any(
            event.external_id and outcome == Outcome.DUPLICATE
            for event, outcome in zip(events, receipt.outcomes, strict=True)
        ),
    }
    if notice := " ".join(text for text, applies in notices.items() if text and applies):
        reply["notice"] = notice
    return reply


def parse_event(item: Any) -> NewEvent:
    if not (_is_event(item) and item.get("external_id")):
        raise Invalid("Needs content, and an external_id by which a second import can tell it.")
    if (event := _event(item, {}, {}, "")) is None:
        raise Invalid("It has no text.")
    return event


def _with_insights_in_place(body: Any) -> Any:
    """A model that is asked for insights sometimes sends them as the content."""
    if not isinstance(body, dict) or body.get("insights"):
        return body
    content = body.get("content")
    if (
        isinstance(content, str)
        and content.lstrip().startswith("{")
        and "knowledge_cards" in content
    ):
        with contextlib.suppress(Invalid):
            content = parse_json(content)
    if (
        isinstance(content, dict)
        and "knowledge_cards" in content
        and content.keys() <= insights.KEYS
    ):
        return {**body, "content": None, "insights": content}
    return body


def _envelopes(
    given: dict[str, Any], items: Sequence[Any], parsed: Sequence[NewEvent | None]
) -> Envelopes:
    """An item's insights come from that event; those beside it from the only event, if any."""
    envelopes, beside = Envelopes(), parse_origin(given)
    events: list[NewEvent] = []
    for item, event in zip(items, parsed, strict=True):
        if isinstance(item, dict) and item.get("insights") not in (None, ""):
            origin, source = (_origin(event), len(events)) if event else (beside, None)
            envelopes.read(item["insights"], origin, source)
        events += filter(None, [event])
    if "insights" in given:
        shared = {(event.session_id, event.user_id) for event in events}
        origin = _origin(events[-1]) if len(shared) == 1 else beside
        envelopes.read(given["insights"], origin, 0 if len(events) == 1 else None)
    return envelopes


def _origin(event: NewEvent) -> Origin:
    return Origin(event.session_id, event.user_id, event.agent_role, occurred_at=event.occurred_at)


def _advice(
    caller: Caller,
    recorded: Recorded,
    events: Sequence[NewEvent],
    envelopes: Envelopes,
    *,
    to_sdk: bool,
) -> AdviceReply:
    memory, receipt = recorded.memory, recorded.receipt
    results = zip(receipt.ids, events, receipt.outcomes, strict=True)
    written = {
        event_id: event for event_id, event, outcome in results if outcome == Outcome.WRITTEN
    }
    cards = envelopes.changed_cards(recorded.stored)
    reply = advice.describe_advice(advise(caller, memory, [*written.values()], cards))
    for origin in envelopes.origins:
        extraction.mark_processed(memory, origin.session_id, origin.user_id)
    due = None if envelopes.arrived else due_for_extraction(memory, written)
    # Code reads the one and a model the other, so nobody is sent both.
    if due and due.events and to_sdk:
        reply["extraction_request"] = advice.extraction_request(due)
    elif due:
        reply["_extraction_instruction"] = advice.EXTRACTION_INSTRUCTION
    return reply


def without_injected_blocks(text: str) -> str:
    """A tag that is never closed is somebody's mention of it, and stays."""
    opened: dict[str, int] = {}
    blocks: list[tuple[int, int]] = []
    for tag in _INJECTED_TAG.finditer(text):
        if not tag[1]:
            opened[tag[2]] = tag.start()
        elif tag[2] in opened:
            blocks.append((opened.pop(tag[2]), tag.end()))
    if not blocks:
        return text
    kept, resume = [], 0
    for start, end in sorted(blocks):
        kept.append(text[resume:start])
        resume = max(resume, end)
    return ("".join(kept) + text[resume:]).strip()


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
        single = content if _is_event(content) else {"content": content}
        items.append(("", {"external_id": given.get("external_id"), **single}))
    return items


def _is_event(item: Any) -> bool:
    return isinstance(item, dict) and "content" in item


def _event(
    item: Any, defaults: dict[str, Any], envelope: dict[str, Any], within: str
) -> NewEvent | None:
    own = item if _is_event(item) else {"content": item}
    merged = {name: value for name, value in defaults.items() if name not in _ITEM_ONLY_KEYS}
    merged |= {name: value for name, value in own.items() if value not in (None, "")}
    fields = EventInput.parse(merged, within=within)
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
    return without_injected_blocks(text)


def _fields_in_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Some clients put an event's own fields in its metadata. What does not parse stays there."""
    names = {name: name for name in ("agent_role", "session_id", "source", "tags", "user_id")}
    names |= dict.fromkeys(_TIME_ALIASES, "timestamp") | dict.fromkeys(SCOPE_KEYS, "scope")
    fields: dict[str, Any] = {}
    for key in sorted(metadata.keys() & names.keys(), reverse=True):
        with contextlib.suppress(Invalid):
            fields |= EventInput.parse({names[key]: metadata[key]})
    return fields
