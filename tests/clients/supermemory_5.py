"""Run with version 5 of the SDK on the path, which cannot be installed beside version 3."""

import sys
from importlib.metadata import version

from supermemory import Supermemory

assert version("supermemory").startswith("5.")
client, note = (
    Supermemory(base_url=sys.argv[1], api_key=sys.argv[2]),
    "The proxy listens on port 8443.",
)

added = client.add("five", content=note, id="ports", metadata={"team": "core"})
client.add("five", content="A long runbook. " * 100)
only_core = {"field": "team", "operator": "eq", "value": "core"}
(hit,) = client.search(
    "five", query="proxy port", filter=only_core, include={"documents": True}
).results
assert (hit.memory, hit.included.document.id) == (note, added.id)
assert note in [fact.memory for fact in client.profile("five").profile.dynamic]
assert client.list("five", "documents", filter=only_core).documents[0].system.status == "done"
assert [each.id for each in client.list("five", "memories").memories] == [hit.id]
assert client.list("five", "chunks").pagination.total_items == 1

forgotten = client.memories.forget("five", ids=[hit.id, "unknown"])
assert (forgotten.count, forgotten.matches[0].memory, forgotten.errors[0].id) == (
    1,
    note,
    "unknown",
)
assert client.search("five", query="proxy port").results == []
