"""Pages as clients send and list them."""

from awareness.core import limits
from awareness.protocol.fields import Number, Text
from awareness.protocol.knowledge.cards import CardReply, OriginInput, describe_card
from awareness.protocol.listing import ForUserInput, ListInput
from awareness.workflows.curation import PageChange
from memories.models import Card

_OPENING_CHARS = 300


class PageListInput(ListInput, ForUserInput):
    category = Text(default="", help_text="Only pages of this kind, such as people.")


class PageInput(OriginInput):
    aliases = {"content": ("summary", "text")}

    content = Text(
        required=True, max_length=limits.CARD_CHARS, help_text="Markdown, with ## sections."
    )
    title = Text(max_length=limits.TITLE_CHARS).or_none()
    section = Text(help_text="Replace or add only the section with this heading.")
    version = Number(help_text="The version that you read. The change fails if it has moved on.")

    def change(self, path: str) -> PageChange:
        source = self.agent_role, self.session_id, self.user_id
        return PageChange(path, self.content, self.section, self.title, self.version, *source)


def describe_listed_page(page: Card) -> CardReply:
    return describe_card(page, _OPENING_CHARS)
