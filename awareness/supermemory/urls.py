from django.urls import path, re_path

from awareness.supermemory import containers, conversations, documents, facts, namespaces, search
from awareness.supermemory.base import route, unsupported

urlpatterns = [
    path("v4/profile", route(POST=search.profile)),
    path("v4/search", route(POST=search.search)),
    path("v4/conversations", route(POST=conversations.add)),
    path("v4/memories", route(POST=facts.add, PATCH=facts.revise, DELETE=facts.forget)),
    path("v4/memories/list", route(POST=facts.listing)),
    path("v3/search", route(POST=search.search_documents)),
    path("v3/documents", route(POST=documents.add)),
    path("v3/documents/batch", route(POST=documents.add_batch)),
    path("v3/documents/bulk", route(DELETE=documents.delete_many)),
    path("v3/documents/file", route(POST=documents.add_file)),
    path("v3/documents/list", route(POST=documents.listing)),
    path("v3/documents/processing", route(GET=documents.none_in_progress)),
    path(
        "v3/documents/<path:document_id>",
        route(GET=documents.read, PATCH=documents.change, DELETE=documents.delete),
    ),
    path(
        "v3/container-tags/<tag>",
        route(GET=containers.read_container, PATCH=containers.change_container),
    ),
    path("v3/settings", route(GET=containers.read_settings, PATCH=containers.change_settings)),
    path("v3/connections/list", route(POST=containers.no_connections)),
    path("ns/<namespace>/document", route(POST=namespaces.add)),
    path("ns/<namespace>/search", route(POST=namespaces.find)),
    path("ns/<namespace>/profile", route(POST=namespaces.profile)),
    path("ns/<namespace>/list/<kind>", route(POST=namespaces.listing)),
    path("ns/<namespace>/memories", route(DELETE=namespaces.forget)),
    path("ns/<namespace>/memories/semantic", route(DELETE=namespaces.preview_forgetting)),
    re_path(r"^(?:v3|v4|ns|organization|connectors)(?:/|$)", unsupported),
]
