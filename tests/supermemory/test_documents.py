import json

import pytest

from tests.support.api import whole_database
from tests.support.isolation_cases import SUPERMEMORY

LONG = "# Runbook\n\n" + "Nothing of note here. " * 80 + "\n\nThe failover switch is in rack seven."


def test_a_long_document_is_found_by_its_part_and_reaches_the_profile(plugin):
    document = plugin.add(LONG)
    assert plugin.add(LONG) == document
    (hit,) = plugin.found("failover switch")
    assert (hit.endswith("rack seven."), len(hit) < len(LONG)) == (True, True)
    assert plugin.profile()["dynamic"][0].startswith("# Runbook")
    assert (plugin.document(document)["title"], plugin.document(document)["content"]) == (
        "# Runbook",
        LONG,
    )
    (result,) = plugin.ok("POST", "/v3/search", q="failover", docId=document, includeFullDocs=True)[
        "results"
    ]
    assert (result["documentId"], result["content"], result["chunks"][0]["content"]) == (
        document,
        LONG,
        hit,
    )


def test_a_reference_is_only_a_chunk_and_a_preference_is_static(plugin):
    plugin.add("The manual covers sockets.", taskType="superrag")
    plugin.add("Prefers tabs.", metadata={"type": "preference"})
    assert plugin.profile() == {"static": ["Prefers tabs."], "dynamic": []}
    assert plugin.search("manual sockets") == []
    assert plugin.search("manual sockets", searchMode="hybrid")[0]["chunk"]


def test_a_custom_id_extends_and_a_patch_replaces_under_the_same_id(plugin):
    document = plugin.add("First zebra.", customId="notes/a", metadata={"a": 1})
    for sent in ("First zebra. Second.", "Third.", "Third."):
        assert plugin.add(sent, customId="notes/a") == document
    assert plugin.document("notes/a")["content"] == "First zebra. Second.\n\nThird."
    created = plugin.document(document)["createdAt"]
    for text in ("Short.", LONG, "Short."):
        assert plugin.ok("PATCH", f"/v3/documents/{document}", content=text)["id"] == document
    plugin.ok("PATCH", f"/v3/documents/{document}", metadata={"b": 2}, customId="renamed")
    now = plugin.document("renamed")
    assert (now["id"], now["content"], now["createdAt"], now["metadata"]) == (
        document,
        "Short.",
        created,
        {"b": 2},
    )
    assert plugin.search("short")[0]["metadata"] == {"b": 2}
    assert "zebra" not in whole_database()


@pytest.mark.parametrize("text", ["A zebra.", f"{LONG} zebra"])
def test_deleting_by_a_search_hits_id_leaves_nothing_and_the_text_can_return(plugin, text):
    plugin.add(text)
    hit = plugin.search("zebra")[0]["id"]
    assert plugin.send("DELETE", f"/v3/documents/{hit}").status_code == 204
    assert "zebra" not in whole_database()
    assert plugin.send("DELETE", f"/v3/documents/{hit}").status_code == 404
    plugin.add(text)
    assert plugin.search("zebra")


def test_one_text_under_two_scopes_survives_the_deletion_of_either(plugin):
    first, _ = (plugin.add("Use pnpm.", metadata={"sm_scope": x}) for x in ("personal", "project"))
    assert plugin.profile()["dynamic"] == plugin.found("pnpm") == ["Use pnpm."]
    plugin.send("DELETE", f"/v3/documents/{first}")
    assert plugin.found("pnpm") == ["Use pnpm."]


def test_batches_pages_files_and_bulk_deletion(plugin, agent):
    sent = [
        "a",
        {"content": "b", "filepath": "/x/b"},
        {"content": ""},
        {"content": "c", "containerTag": "other"},
    ]
    batch = plugin.ok("POST", "/v3/documents/batch", documents=sent, metadata={"n": 1})
    assert (batch["success"], batch["failed"], batch["results"][2]["error"]) == (
        3,
        1,
        "content: required.",
    )
    assert (
        plugin.summaries(limit="1", page="2", order="asc")
        == plugin.summaries(filepath="/x/")
        == ["b"]
    )
    assert agent.upload("a.pdf", b"%PDF-1", "/v3/documents/file").status_code == 400
    uploaded = agent.upload("a.md", "Hello\r\n".encode("utf-16"), "/v3/documents/file").json()["id"]
    assert plugin.document(uploaded)["title"] == "a.md"

    assert agent.send("DELETE", "/v3/documents/bulk", {}).status_code == 400
    gone = agent.ok("DELETE", "/v3/documents/bulk", {"ids": [uploaded, "unknown"]})
    assert (gone["deletedCount"], [each["id"] for each in gone["errors"]]) == (1, ["unknown"])
    assert plugin.ok("DELETE", "/v3/documents/bulk")["deletedCount"] == 2
    assert [each["summary"] for each in agent.ok("POST", "/v3/documents/list")["memories"]] == ["c"]


def test_bulk_deletion_takes_only_what_meets_every_condition(plugin, agent):
    ids = [plugin.add(name, customId=name, filepath=f"/{name}") for name in "abc"]
    elsewhere = plugin.add("d", customId="a", containerTag="other")
    doubtful = agent.ok("DELETE", "/v3/documents/bulk", {"ids": ["a"]})
    assert (doubtful["deletedCount"], doubtful["success"]) == (0, False)
    assert plugin.ok("DELETE", "/v3/documents/bulk", ids=ids, filepath="/b")["deletedCount"] == 1
    assert plugin.ok("DELETE", "/v3/documents/bulk", ids=["a", elsewhere])["deletedCount"] == 1
    left = agent.ok("POST", "/v3/documents/list")["memories"]
    assert sorted(each["summary"] for each in left) == ["c", "d"]


def condition(key, value, **options):
    return {"key": key, "value": value, **options}


@pytest.mark.parametrize(
    ("filters", "passing"),
    [
        ({"AND": [condition("team", "Core")]}, "a"),
        ({"AND": [condition("team", "core", ignoreCase="true")]}, "a"),
        ({"AND": [condition("team", "Core", negate=True)]}, "bc"),
        ({"OR": [condition("size", "5"), condition("open", "true")]}, "ab"),
        ({"AND": [condition("size", "6", filterType="numeric", numericOperator=">=")]}, "b"),
        ({"AND": [condition("team", "%", filterType="string_contains")]}, "b"),
        ({"AND": [{"OR": [condition("0", "x", filterType="array_contains")]}]}, "c"),
        (json.dumps({"AND": [condition("a__b", "x")]}), ""),
        ({"operator": "or", "operands": [{"field": "size", "operator": "lt", "value": 6}]}, "a"),
        ({"field": "0", "operator": "arrayNotContains", "value": "x"}, "ab"),
    ],
)
def test_filters_narrow_search_profile_and_list_alike(plugin, filters, passing):
    plugin.add("note a", metadata={"team": "Core", "size": 5})
    plugin.add("note b", metadata={"team": "100%", "size": "12", "open": True})
    plugin.add("note c", metadata={"0": ["x"], "size": "large"})
    lists = (
        plugin.found("note", filters=filters, threshold=0),
        plugin.profile(filters=filters)["dynamic"],
        plugin.summaries(filters=filters),
    )
    assert [sorted(each) for each in lists] == [[f"note {x}" for x in passing]] * 3


ODD = [
    None,
    "",
    "\0",
    7,
    1e308,
    True,
    [],
    ["x"],
    [None],
    {"AND": [1]},
    {"AND": [{"key": 1}]},
    "{",
    "x" * 300,
]
FIELDS = """containerTag containerTags q query limit page threshold filters filter filepath include
id ids content newContent customId metadata memories messages documents conversationId forgetAfter
docId sort entityContext taskType documentDate searchMode name reason""".split()  # noqa: SIM905


@pytest.mark.slow
@pytest.mark.parametrize(("method", "route"), SUPERMEMORY)
def test_odd_input_is_never_a_server_error(plugin, agent, method, route):
    ids = {
        "<document_id>": plugin.add("x"),
        "<kind>": "chunks",
        "<card_id>": plugin.remember("y")["id"],
    }
    text = json.dumps([route, SUPERMEMORY[method, route][0] or {}])
    text = text.replace("<fact_id>", "<card_id>")
    for name in ("<document_id>", "<kind>", "<card_id>", "<memory_id>", "<tag>", "<namespace>"):
        text = text.replace(name, ids.get(name, "demo"))
    path, body = json.loads(text)
    bodies = [
        *ODD,
        *(
            {**body, x: ODD[(n * 5 + k) % len(ODD)]}
            for n, x in enumerate(FIELDS)
            for k in (0, 4, 9)
        ),
    ]
    for each in bodies:
        assert agent.send(method, f"/{path}", json.dumps(each)).status_code < 500


def test_a_custom_id_is_not_taken_for_an_id(plugin):
    number = plugin.add("Stays.").rpartition("_")[2]
    plugin.add("Goes.", customId=f"doc_{number}")
    assert plugin.send("DELETE", f"/v3/documents/doc_{number}").status_code == 204
    assert plugin.send("DELETE", "/v3/documents/bulk", ids=[]).status_code == 400
    assert plugin.summaries() == ["Stays."]


def test_a_patch_changes_only_what_it_names(plugin):
    facts = [{"content": text, "metadata": {"of": text}} for text in ("A", "B")]
    document = plugin.ok("POST", "/v4/memories", memories=facts)["documentId"]
    plugin.ok("PATCH", f"/v3/documents/{document}", customId="named")
    assert plugin.send("PATCH", "/v3/documents/named", documentDate="2025-01-01").status_code == 400
    assert [x["metadata"] for x in plugin.document("named")["memories"]] == [
        x["metadata"] for x in facts
    ]


def test_a_whole_transcript_does_not_bring_back_a_deleted_turn(plugin):
    turns = ["u Hello.", "a Hi.", "u The zebra is grey.", "a Noted."]
    document = plugin.say("c", *turns)
    plugin.send("DELETE", f"/v3/documents/{plugin.search('zebra grey')[0]['id']}")
    plugin.say("c", *turns, "u Bye.")
    assert plugin.document(document)["content"].split("\n\n") == [
        *("user: Hello.", "assistant: Hi.", "assistant: Noted.", "user: Bye.")
    ]


def test_a_forgotten_rule_is_found_in_no_spelling(plugin):
    plugin.say("a", "u From now on, write comments in English.")
    plugin.say("b", "u from now on, write comments in english")
    (hit,) = plugin.search("comments in English")
    plugin.ok("DELETE", "/v4/memories", id=hit["id"])
    assert plugin.search("comments in English") == []


def test_a_forgotten_memory_is_not_in_a_recall_with_no_query(plugin, agent):
    own = plugin.under(agent.memory_id)
    own.remember("The host is blue.")
    own.ok("DELETE", "/v4/memories", id=own.remember("The port is 8443.")["id"])
    assert agent.recalled("") == ["The host is blue."]
