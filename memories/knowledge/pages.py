"""Pages: long cards about a person, a project or a topic, kept and searched by section."""

from django.db.models import QuerySet

from awareness.core.errors import Invalid, NotFound
from awareness.core.redaction import identifier
from awareness.core.text import one_spaced
from memories.knowledge import card_queries
from memories.models import Card, Memory
from memories.models.events import PAGE
from memories.search.splitting import heading_of, sections


def page_key(path: str) -> str:
    path = identifier(path)
    folder, _, name = (part.strip() for part in path.strip("/ ").casefold().partition("/"))
    if not (folder and name):
        raise Invalid(
            "page: give a kind and a name, as in people/sam, projects/shop or topics/auth.",
            plainly="Choose a kind of page, and give it a name.",
        )
    return f"{folder}/{name}"


def all_pages(memory: Memory, user_id: str = "") -> QuerySet[Card]:
    """One user's with those that name nobody; or everyone's."""
    return card_queries.cards_for(memory, user_id).filter(category=PAGE).order_by("key", "id")


def find_page(memory: Memory, path: str, user_id: str = "") -> Card | None:
    """Only that user's own or, with no user, the shared one."""
    return card_queries.current_cards(memory).filter(key=page_key(path), user_id=user_id).first()


def get_page(memory: Memory, path: str, user_id: str = "") -> Card:
    """A user's own page wins over the shared one. With no user, the shared one wins."""
    named = card_queries.cards_for(memory, user_id).filter(key=page_key(path))
    if page := named.order_by("-user_id" if user_id else "user_id").first():
        return page
    raise NotFound("No such page in this memory. List the pages to see their names.")


def with_section(text: str, heading: str, body: str) -> str:
    """The text with that section replaced or, if it has none, added at the end."""
    heading = one_spaced(heading.lstrip("#"))
    if heading_of(body := body.strip()).casefold() == heading.casefold():
        body = body.partition("\n")[2].strip()
    # Left open, a fence would make the later sections a part of this one.
    if sum(line.startswith("```") for line in body.split("\n")) % 2:
        body += "\n```"
    parts, new = sections(text), f"## {heading}\n\n{body}"
    place = next(
        (n for n, x in enumerate(parts) if heading_of(x).casefold() == heading.casefold()),
        len(parts),
    )
    return "\n\n".join([*parts[:place], new, *parts[place + 1 :]])
