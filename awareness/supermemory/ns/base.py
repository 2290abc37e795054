"""What the routes under /ns share: their namespace, and the shapes of their replies."""

from typing import Any

from awareness.core.errors import Invalid
from awareness.core.timestamps import timestamp
from awareness.protocol.fields import Input, Strings
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, Handler
from awareness.supermemory.inputs import TagsInput, checked_tag
from awareness.supermemory.shapes import Json
from awareness.supermemory.store.reading import Document, document_id, own_metadata
from awareness.supermemory.store.tags import Tags
from memories.models import Event


class IdsInput(Input):
    ids = Strings(100)

    def named(self) -> list[str]:
        if not self.ids:
            raise Invalid("ids: required.")
        return self.ids


class _NamespaceCall(Call):
    def tags(self) -> Tags:
        return Tags(self.caller, self.parse(TagsInput).names(), confined=True)


def in_namespace(handler: Handler) -> Handler:
    def run(call: Call, namespace: str, **arguments: str) -> Any:
        if not isinstance(call.body, dict):
            raise Invalid("body: must be a JSON object.")
        tagged = {**call.body, "containerTag": checked_tag(namespace), "containerTags": None}
        return handler(_NamespaceCall(call.request, call.caller, tagged), **arguments)

    return run


def included(call: Call) -> set[str]:
    """The SDK repeats the parameter, and the vendor's documents list its values with commas."""
    return {x.strip() for value in call.request.GET.getlist("include") for x in value.split(",")}


def describe_chunk(event: Event, position: int) -> Json:
    return {
        "id": str(event.id),
        "documentId": document_id(event.thread_id),
        "position": position,
        "content": event.content,
        "type": "text",
        "metadata": own_metadata(event),
        "system": {"createdAt": timestamp(event.occurred_at)},
    }


def describe_document(document: Document, *, with_content: bool = False) -> Json:
    about = with_system(shapes.describe_document(document, with_content=with_content))
    about["system"] |= {"status": about.pop("status"), "dreamingStatus": "done"}
    return about


def with_system(about: Json) -> Json:
    system = {name: about[name] for name in ("createdAt", "updatedAt") if name in about}
    return {name: value for name, value in about.items() if name not in system} | {"system": system}
