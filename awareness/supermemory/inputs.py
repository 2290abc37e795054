"""The fields that the dialect's requests have in common."""

from django.db.models import Q

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.fields import (
    Choice,
    Count,
    Flag,
    Identifier,
    Input,
    Object,
    Score,
    Strings,
    Text,
    Time,
)
from awareness.supermemory.store.documents import Addition, DocumentChange
from awareness.supermemory.store.finding import Search
from awareness.supermemory.store.listing import Page
from awareness.supermemory.store.reading import DOCUMENT, FILEPATH, REFERENCE
from awareness.supermemory.store.tags import TAG
from awareness.supermemory.store.writing import NewDocument

MOST_TAGS = 20
THRESHOLD = 0.6
_KINDS = {"memory": DOCUMENT, "superrag": REFERENCE}


class TagsInput(Input):
    containerTag = Text()
    containerTags = Strings(MOST_TAGS)

    def names(self) -> tuple[str, ...]:
        named = filter(None, [self.containerTag, *self.containerTags])
        return tuple(checked_tag(tag) for tag in dict.fromkeys(named))


class PageInput(Input):
    page = Count(1, 2**20, default=1)
    limit = Count(1, 1100, default=10)
    sort = Choice(["createdat", "updatedat", "position"], default="createdat")
    order = Choice(["asc", "desc"], default="desc")
    includeContent = Flag(default=False)

    def wanted(self) -> Page:
        by_update, newest_first = self.sort == "updatedat", self.order == "desc"
        return Page(self.page, self.limit, by_update, newest_first)


class SearchInput(Input):
    aliases = {"q": ("query",), "threshold": ("chunkThreshold",)}

    q = Text(max_length=limits.REQUEST_BYTES, default="")
    limit = Count(1, 100, default=10)
    threshold = Score()
    searchMode = Choice(
        ["memories", "hybrid", "documents"], {"chunks": "documents"}, required=False
    )

    def search(self, condition: Q, usual_mode: str) -> Search:
        if not self.q:
            raise Invalid("q: required. Say what to search for.")
        threshold = THRESHOLD if self.threshold is None else self.threshold
        return Search(self.q, self.searchMode or usual_mode, self.limit, threshold, condition)


class QueryInput(SearchInput):
    include = Object()


class DocumentInput(TagsInput):
    aliases = {"documentDate": ("date",), "entityContext": ("supportingContext",)}

    content = Text(max_length=limits.REQUEST_BYTES)
    customId = Identifier()
    metadata = Object(limits.METADATA_BYTES).or_none()
    filepath = Text(max_length=1000)
    taskType = Choice([*_KINDS], required=False)
    documentDate = Time()
    entityContext = Text(max_length=limits.METADATA_BYTES).or_none()

    def addition(self, *, title: str = "", text: str = "") -> Addition:
        """A file's text stands in for the content."""
        if not (text := text or self.content):
            raise Invalid("content: required.")
        document = NewDocument(
            text,
            name=self.customId,
            title=title,
            metadata=(self.metadata or {}) | ({FILEPATH: self.filepath} if self.filepath else {}),
            kind=_KINDS.get(self.taskType, DOCUMENT),
            occurred_at=self.documentDate,
        )
        return Addition(document, self.names(), self.entityContext)

    def change(self) -> DocumentChange:
        return DocumentChange(
            text=self.content,
            name=self.customId,
            metadata=self.metadata,
            filepath=self.filepath,
            kind=_KINDS.get(self.taskType, ""),
            occurred_at=self.documentDate,
        )


def checked_tag(tag: str) -> str:
    if not TAG.fullmatch(tag):
        raise Invalid("containerTag: use up to 100 letters, digits and the signs _ : . -")
    return tag
