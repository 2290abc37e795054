from django.urls import include, path

from awareness.accounts.bound_keys import by_user
from awareness.supermemory.base import route
from awareness.supermemory.ns import documents, memories, namespaces

_in_a_namespace = [
    path("document", route(POST=by_user(documents.add), DELETE=by_user(documents.delete))),
    path("document/batch", route(POST=by_user(documents.add_batch))),
    path("document/file", route(POST=by_user(documents.add_file))),
    path(
        "document/file/<path:document_id>",
        route(POST=by_user(documents.replace_with_file), PATCH=by_user(documents.change_file)),
    ),
    path(
        "document/<path:document_id>",
        route(GET=by_user(documents.read), PATCH=by_user(documents.change)),
    ),
    path("search", route(POST=by_user(memories.find))),
    path("profile", route(POST=by_user(memories.profile))),
    path(
        "profile/buckets",
        route(GET=by_user(namespaces.no_buckets), DELETE=by_user(namespaces.no_buckets)),
    ),
    path("list/<kind>", route(POST=by_user(memories.listing))),
    path("list/documents/memory-counts", route(POST=by_user(documents.count_memories))),
    path("memories", route(DELETE=by_user(memories.forget))),
    path("memories/semantic", route(DELETE=by_user(memories.preview_forgetting))),
    path("memories/<fact_id>", route(GET=by_user(memories.read))),
    path("connectors", route(GET=by_user(namespaces.no_connectors))),
]

urlpatterns = [
    path("ns", route(GET=namespaces.listing)),
    path(
        "ns/<namespace>",
        route(GET=namespaces.read, PATCH=namespaces.change, DELETE=namespaces.delete),
    ),
    path("ns/<namespace>/", include(_in_a_namespace)),
    path("organization", route(GET=namespaces.read_organization)),
    path("connectors", route(GET=by_user(namespaces.no_connectors))),
]
