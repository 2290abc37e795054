"""awareness_card: every change to one card, so that the list of tools stays short."""

from dataclasses import replace

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.core.text import clip
from awareness.mcp.calls import Call, PersonalInput, Result
from awareness.protocol.fields import Choice, Text
from awareness.protocol.knowledge.cards import (
    CardInput,
    describe_card,
    describe_version,
    describe_whole,
)
from awareness.protocol.knowledge.pages import PageInput
from awareness.protocol.knowledge.saving import describe_saved
from awareness.workflows import curation
from awareness.workflows.preferences import memory_holding
from memories.knowledge import card_queries, cards, pages, reviews
from memories.knowledge.cards import Draft
from memories.models import Card

_VERSIONS_SHOWN = 10
_SHORTHANDS = {
    "pin": Draft(pinned=True),
    "unpin": Draft(pinned=False),
    "acknowledge": Draft(status=Card.Status.ACKNOWLEDGED),
}
ACTIONS = ("save", "get", "supersede", "restore", "dismiss", *_SHORTHANDS)
ACTION_ALIASES = {"create": "save", "edit": "save", "update": "save", "history": "get"}


class CardToolInput(CardInput, PersonalInput):
    aliases = {**CardInput.aliases, "id": ("card_id", "review_id")}

    action = Choice(ACTIONS, ACTION_ALIASES, default="save")
    id = Text(help_text="The card, or for dismiss the review.")
    superseded_by = Text().or_none()
    page = Text(help_text="Such as people/sam or projects/shop. Its text is the summary.")
    section = Text(help_text="Of a page: save only the section with this heading.")


def use_card(call: Call) -> Result:
    given = CardToolInput.parse(call.arguments)
    action, named, origin = given.action, given.id, given.origin()
    caller, memory = call.caller, call.memory(Right.READ if action == "get" else Right.WRITE)
    memory = memory_holding(caller, memory, named or given.supersedes)
    if given.page:
        if action == "save":
            change = PageInput.parse(call.arguments).change(given.page)
            return describe_saved(curation.save_page(caller, memory, change))
        named = str(pages.get_page(memory, given.page, given.user_id).id)
    if action == "save":
        saved = curation.save(caller, memory, given.draft(named), origin)
        return describe_saved(saved, given.notices)
    if not named:
        raise Invalid(f"id: required to {action}.")
    if action in _SHORTHANDS:
        draft = replace(_SHORTHANDS[action], updates=named)
        return describe_saved(curation.save(caller, memory, draft, origin))
    if action == "supersede":
        return describe_card(cards.supersede(caller, memory, named, given.superseded_by, origin))
    if action == "restore":
        return describe_card(cards.restore(caller, memory, named, origin))
    if action == "dismiss":
        reviews.dismiss(caller, memory, named)
        return {"id": named, "dismissed": True}
    card = card_queries.get_card(memory, named)
    versions = [describe_version(each) for each in card_queries.history(card)[:_VERSIONS_SHOWN]]
    history = [{**each, "summary": clip(each["summary"], 300)} for each in versions]
    return {**describe_whole(card), "history": history}
