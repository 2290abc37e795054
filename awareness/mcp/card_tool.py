"""awareness_card: every change to one card, so that the list of tools stays short."""

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.core.text import clip
from awareness.mcp.calls import Call, Result
from awareness.protocol.fields import Choice, Text
from awareness.protocol.knowledge import curation, layers
from awareness.protocol.knowledge.cards import (
    CardInput,
    describe_card,
    describe_version,
    describe_whole,
)
from memories.knowledge import card_queries, cards, pages, reviews
from memories.models import Card

_VERSIONS_SHOWN = 10
_SHORTHANDS = {
    "pin": {"pinned": True},
    "unpin": {"pinned": False},
    "acknowledge": {"status": Card.Status.ACKNOWLEDGED},
}
ACTIONS = ("save", "get", "supersede", "restore", "dismiss", *_SHORTHANDS)
ACTION_ALIASES = {"create": "save", "edit": "save", "update": "save", "history": "get"}


class CardToolInput(CardInput):
    aliases = {**CardInput.aliases, "id": ("card_id", "review_id")}

    action = Choice(ACTIONS, ACTION_ALIASES, default="save")
    id = Text(help_text="The card, or for dismiss the review.")
    superseded_by = Text()
    page = Text(help_text="Such as people/sam or projects/shop. Its text is the summary.")
    section = Text(help_text="Of a page: save only the section with this heading.")


def use_card(call: Call) -> Result:
    given = CardToolInput.parse_untyped(call.arguments)
    action, named = given["action"], given.get("id", "")
    caller, memory = call.caller, call.memory(Right.READ if action == "get" else Right.WRITE)
    if page := given.get("page"):
        if action == "save":
            return layers.save_page(caller, memory, page, call.arguments)
        named = str(pages.get_page(memory, page).id)
    if action == "save":
        return curation.save(caller, memory, call.arguments, named)
    if not named:
        raise Invalid(f"id: required to {action}.")
    if action in _SHORTHANDS:
        return curation.save(caller, memory, _SHORTHANDS[action], named)
    if action == "supersede":
        return describe_card(cards.supersede(caller, memory, named, given.get("superseded_by")))
    if action == "restore":
        return describe_card(cards.restore(caller, memory, named))
    if action == "dismiss":
        reviews.dismiss(caller, memory, named)
        return {"id": named, "dismissed": True}
    card = card_queries.get_card(memory, named)
    versions = [describe_version(each) for each in card_queries.history(card)[:_VERSIONS_SHOWN]]
    history = [{**each, "summary": clip(each["summary"], 300)} for each in versions]
    return {**describe_whole(card), "history": history}
