"""Every method of version 5 of the SDK, which cannot be installed beside version 3."""

import inspect
import re
import sys
from importlib.metadata import version
from pathlib import Path

import httpx
from supermemory import APIStatusError, Supermemory

assert version("supermemory").startswith("5.")
replies = []
client = Supermemory(
    base_url=sys.argv[1],
    api_key=sys.argv[2],
    http_client=httpx.Client(event_hooks={"response": [replies.append]}),
)
NOTE, NS = "The proxy listens on port 8443.", "five"


def valid(model):
    """The SDK does not check a reply against its own types, so that is done here."""
    type(model).model_validate(replies[-1].json())
    return model


def refused(status, words, method, *arguments, **options):
    before = len(replies)
    try:
        method(*arguments, **options)
    except APIStatusError as error:
        assert (error.status_code, words in str(error)) == (status, True), str(error)
    else:
        raise AssertionError(f"{method} was not refused.")
    assert len(replies) == before + 1, "It was retried."


added = valid(client.add(NS, content=NOTE, id="ports", metadata={"team": "core"}))
client.add(NS, content="A long runbook. " * 100)
only_core = {"field": "team", "operator": "eq", "value": "core"}
extras = {"documents": True, "related": True}
(hit,) = valid(client.search(NS, query="proxy port", filter=only_core, include=extras)).results
assert (hit.memory, hit.included.document.id) == (NOTE, added.id)
assert NOTE in [fact.memory for fact in valid(client.profile(NS)).profile.dynamic]
listed = valid(client.list(NS, "documents", filter=only_core, include={"memory_count": True}))
assert [(x.system.status, x.system.memory_count) for x in listed.documents] == [("done", 1)]
assert [each.id for each in valid(client.list(NS, "memories")).memories] == [hit.id]
assert valid(client.list(NS, "chunks")).pagination.total_items == 1

whole = valid(client.documents.get(NS, "ports", include=["chunks", "memories"]))
assert (whole.content, whole.chunks[0].content, whole.memories[0].id) == (NOTE, NOTE, hit.id)
fact = valid(client.memories.get(NS, hit.id, include=["documents", "related"]))
assert (fact.memory, fact.included.document.id) == (NOTE, added.id)
counted = client.content_management.post_ns_by_namespace_list_documents_memory_counts(
    NS, ids=[added.id, "unknown"]
)
assert [(x.id, x.memory_count) for x in valid(counted).counts] == [(added.id, 1)]

two = [{"content": "Staging is blue.", "id": "colours/staging"}, {"content": " "}]
batch = valid(client.documents.batch_add(NS, documents=two))
assert (batch.count, batch.failed) == (1, 1)
valid(client.documents.update(NS, "colours/staging", content="Staging is green."))
assert client.documents.get(NS, batch.results[0].id).content == "Staging is green."

file = valid(client.documents.upload_file(NS, file=("a.md", b"One."), metadata='{"n": 1}'))
valid(client.documents.update_file(NS, file.id, file=("b.md", b"Two.")))
now = client.documents.get(NS, file.id)
assert (now.title, now.content, now.metadata) == ("b.md", "Two.", {"n": 1})
client.documents.update_file(NS, file.id, metadata='{"n": 2}')
now = client.documents.get(NS, file.id)
assert (now.content, now.metadata) == ("Two.", {"n": 2})
valid(client.documents.replace_with_file(NS, file.id, file=("c.md", b"Three.")))
now = client.documents.get(NS, file.id)
assert (now.content, now.metadata) == ("Three.", {})
refused(400, "not text", client.documents.upload_file, NS, file=("a.pdf", b"%PDF-1.7"))
deleted = valid(client.documents.delete(NS, ids=[file.id, "unknown"]))
assert (deleted.count, [each.id for each in deleted.errors]) == (1, ["unknown"])
refused(404, "No such document", client.documents.get, NS, file.id)

matching = valid(client.memories.forget_matching(NS, query="proxy port", dry_run=True))
assert [each.id for each in matching.matches] == [hit.id]
refused(400, "by ids", client.memories.forget_matching, NS, query="proxy port", dry_run=False)
forgotten = valid(client.memories.forget(NS, ids=[hit.id, "unknown"]))
assert (forgotten.matches[0].memory, forgotten.errors[0].id) == (NOTE, "unknown")
assert client.search(NS, query="proxy port").results == []

assert valid(client.profiles.get_buckets(NS)).buckets == {}
assert valid(client.profiles.delete_buckets(NS, buckets=["work"])).buckets == {}
assert valid(client.connectors.list(NS)).connectors == []
assert valid(client.connectors.list_all()).connectors == []
refused(404, "language model", client.profiles.set_buckets, NS, buckets={"work": "Jobs"})
refused(404, "language model", client.organization.update, organizational_context="A shop.")
refused(404, "no connectors", client.connectors.create, NS, request={"provider": "notion"})
for method in (
    *(client.connectors.get, client.connectors.update),
    *(client.connectors.sync, client.connectors.delete),
):
    refused(404, "no connectors", method, NS, "one")
refused(404, "nobody", client.feedback.post_feedback, type="bug", title="A", description="B")

valid(client.namespaces.update(NS, supporting_context="A shop."))
assert valid(client.namespaces.get(NS)).supporting_context == "A shop."
(space,) = valid(client.namespaces.list(q="FIV")).namespaces
assert (space.namespace, space.document_count, space.memory_count) == (NS, 2, 1)
before = valid(client.organization.get()).namespace_count
refused(400, "nothing was deleted", client.namespaces.delete, NS, move_to="six")
gone = valid(client.namespaces.delete(NS))
assert (gone.status, gone.deleted_documents_count, gone.deleted_memories_count) == ("deleted", 2, 1)
assert client.organization.get().namespace_count == before - 1
refused(404, "No such", client.namespaces.get, NS)

# No method of the SDK has been left out above.
groups = ["connectors", "content_management", "documents", "feedback", "memories"]
groups += ["namespaces", "organization", "profiles"]
called = set(re.findall(r"client\.(\w+\.\w+)", Path(__file__).read_text()))
offered = {
    f"{group}.{name}"
    for group in groups
    for name, _ in inspect.getmembers(getattr(client, group), inspect.isroutine)
    if not name.startswith("_")
}
assert len(offered) > 20 and offered <= called, offered - called
