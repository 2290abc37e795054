from django.urls import include, path, re_path

from awareness.accounts.bound_keys import by_user
from awareness.supermemory import containers, conversations, documents, facts, search
from awareness.supermemory.base import route, unsupported

urlpatterns = [
    path("v4/profile", route(POST=by_user(search.profile))),
    path("v4/search", route(POST=by_user(search.search))),
    path("v4/conversations", route(POST=by_user(conversations.add))),
    path(
        "v4/memories",
        route(POST=by_user(facts.add), PATCH=by_user(facts.revise), DELETE=by_user(facts.forget)),
    ),
    path("v4/memories/list", route(POST=by_user(facts.listing))),
    path("v3/search", route(POST=by_user(search.search_documents))),
    path("v3/documents", route(POST=by_user(documents.add))),
    path("v3/documents/batch", route(POST=by_user(documents.add_batch))),
    path("v3/documents/bulk", route(DELETE=by_user(documents.delete_many))),
    path("v3/documents/file", route(POST=by_user(documents.add_file))),
    path("v3/documents/list", route(POST=by_user(documents.listing))),
    path("v3/documents/processing", route(GET=by_user(documents.none_in_progress))),
    path(
        "v3/documents/<path:document_id>",
        route(
            GET=by_user(documents.read),
            PATCH=by_user(documents.change),
            DELETE=by_user(documents.delete),
        ),
    ),
    path(
        "v3/container-tags/<tag>",
        route(GET=containers.read_container, PATCH=containers.change_container),
    ),
    path(
        "v3/settings",
        route(GET=by_user(containers.read_settings), PATCH=by_user(containers.change_settings)),
    ),
    path("v3/connections/list", route(POST=by_user(containers.no_connections))),
    path("", include("awareness.supermemory.ns.urls")),
    re_path(r"^(?:v3|v4|ns|organization|connectors|feedback)(?:/|$)", unsupported),
]
