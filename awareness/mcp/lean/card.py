"""awareness_card."""

from collections.abc import Mapping
from typing import Any

from awareness.core.marks import written
from awareness.core.text import opens_with
from awareness.mcp import card_tool
from awareness.mcp.calls import Call, Result
from awareness.mcp.lean import text
from awareness.mcp.lookup_tool import list_cards
from awareness.protocol.fields import Choice, Offset
from awareness.protocol.knowledge.cards import CardListInput
from memories.knowledge.cards import Outcome

_LISTED = 20
_VERSIONS_SHOWN = 3
_OUTCOMES = {Outcome.CREATED: "Saved", Outcome.DUPLICATE: "Unchanged:", Outcome.DROPPED: "Dropped"}


class CardInput(card_tool.CardToolInput):
    action = Choice(["list", *card_tool.ACTIONS], card_tool.ACTION_ALIASES, default="save")
    offset = Offset()


def use_card(call: Call) -> list[str]:
    if str(call.arguments.get("action")).strip().lower() == "list":
        return _list(call)
    given = CardInput.parse(call.arguments)
    reply = card_tool.use_card(call)
    if given.action == "get":
        return _whole(reply, given.offset)
    if given.action == "dismiss":
        return ["The review is closed."]
    return saved_lines(reply)


def saved_lines(card: Result, noun: str = "card") -> list[str]:
    outcome = _OUTCOMES.get(card.get("outcome", ""), "Updated")
    return [f"{outcome} {noun} {_label(card)}.", *text.remarks(card)]


def _list(call: Call) -> list[str]:
    # A model that fills in every argument does not mean to hide the pinned cards.
    asked = {"limit": _LISTED, **call.arguments, "pinned": call.arguments.get("pinned") or None}
    given = CardListInput.parse(asked)
    # Under the name that saving gives it, as personal_preference for preference.
    asked["category"] = CardInput.parse({"category": given.category}).category
    cards, total = list_cards(call.with_arguments(**asked), call.memory())
    entries = [
        text.entry(f"{card['updated_at'][:10]} {_label(card)}", _said(card)) for card in cards
    ]
    return text.listing("cards", entries, offset=given.offset, total=total)


def _whole(card: Result, offset: int) -> list[str]:
    facts = {
        "Title": card["title"],
        "Key": card.get("key"),
        "Tags": ", ".join(card["tags"]),
        "Mitigation": card.get("mitigation"),
    }
    lines = [f"Card {_label(card)}, of {card['updated_at'][:10]}.", text.STORED_IS_DATA]
    lines += [text.entry(name, value, 600) for name, value in facts.items() if value]
    earlier = [
        text.entry(f"Version {each['version']}, of {each['effective_at'][:10]}", _said(each))
        for each in card["history"][1 : 1 + _VERSIONS_SHOWN]
    ]
    room = text.MOST_BYTES - text.size([*lines, *earlier])
    read_on = f"awareness_card with action get, id {card['id']}"
    return [*lines, *text.quote(card["summary"], room, read_on, offset=offset), *earlier]


def _label(card: Mapping[str, Any]) -> str:
    marks = [text.one_line(card["category"], 24), f"version {card['version']}"]
    marks += ["pinned"] if card.get("pinned") else []
    marks += [card["status"]] if card["status"] != "active" else []
    marks += [f"by {card['superseded_by']}"] if "superseded_by" in card else []
    marks += [f"expires {card['expires_at'][:10]}"] if "expires_at" in card else []
    in_code = written(card.get("citations", []), card.get("branch", ""), card.get("commit", ""))
    return f"{card['id']} ({', '.join(marks)}){in_code}"


def _said(card: Mapping[str, Any]) -> str:
    title, summary = card["title"], card["summary"]
    return str(summary if opens_with(summary, title) else f"{title}: {summary}")
