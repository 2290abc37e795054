"""The routes under /ns. tests/clients runs the SDK itself against each of them."""


def add(agent, namespace, content, **fields):
    return agent.ok("POST", f"/ns/{namespace}/document", {"content": content, **fields})["id"]


def texts(agent, namespace):
    listed = agent.ok("POST", f"/ns/{namespace}/list/documents")["documents"]
    return [each["summary"] for each in listed]


def test_no_id_and_no_field_reaches_into_another_namespace(agent):
    theirs = add(agent, "theirs", "Stays.", id="named")
    (fact,) = agent.ok("POST", "/ns/theirs/list/memories")["memories"]
    add(agent, "own", "Own.")
    for each in (theirs, "named"):
        for method in ("GET", "PATCH"):
            reply = agent.send(method, f"/ns/own/document/{each}", {"content": "Changed."})
            assert reply.status_code == 404
        assert agent.upload("a.md", b"Changed.", f"/ns/own/document/file/{each}").status_code == 404
        deleted = agent.ok("DELETE", "/ns/own/document", {"ids": [each]})
        assert (deleted["count"], len(deleted["errors"])) == (0, 1)
    assert agent.send("GET", f"/ns/own/memories/{fact['id']}").status_code == 404
    elsewhere = {"containerTag": "theirs"}
    agent.ok("POST", "/ns/own/document/batch", {"documents": [{"content": "Batch.", **elsewhere}]})
    agent.upload("a.md", b"File.", "/ns/own/document/file", **elsewhere)
    assert (texts(agent, "theirs"), texts(agent, "own")) == (
        ["Stays."],
        ["File.", "Batch.", "Own."],
    )


def test_a_deletion_that_is_unclear_or_not_allowed_deletes_nothing(agent):
    add(agent, "shop", "Stays.")
    for path, body in [("/document", {}), ("/document", {"ids": []}), ("?moveTo=blog", None)]:
        assert agent.send("DELETE", f"/ns/shop{path}", body).status_code == 400
    for other in (agent.colleague("member"), agent.narrowed(access="read")):
        assert other.send("DELETE", "/ns/shop").status_code == 403
    assert agent.send("DELETE", "/ns/unknown").status_code == 404
    assert texts(agent, "shop") == ["Stays."]
    agent.ok("DELETE", "/ns/shop")
    add(agent, "shop", "Anew.")
    assert texts(agent, "shop") == ["Anew."]


def test_a_memory_is_read_by_any_version_and_after_it_is_forgotten(plugin, agent):
    ids = [plugin.remember("Port 1.")["id"]]
    for n in (2, 3):
        ids.append(plugin.ok("PATCH", "/v4/memories", id=ids[-1], newContent=f"Port {n}.")["id"])
    middle = agent.ok("GET", f"/ns/demo/memories/{ids[1]}?include=related,documents")
    related = middle["included"]["related"]
    assert (middle["memory"], middle["isLatest"]) == ("Port 2.", False)
    assert [[x["id"] for x in related[y]] for y in ("parents", "children")] == [ids[:1], ids[2:]]

    agent.ok("DELETE", "/ns/demo/memories", {"ids": ids[2:]})
    assert agent.ok("GET", f"/ns/demo/memories/{ids[2]}")["isForgotten"]
    for forgotten, expected in [(False, []), (True, ids[2:])]:
        listed = agent.ok("POST", "/ns/demo/list/memories", {"include": {"forgotten": forgotten}})
        assert [each["id"] for each in listed["memories"]] == expected


def test_memories_with_the_same_words_are_each_reported_as_forgotten(agent):
    for name in ("one", "two"):
        add(agent, "shop", "We deploy on Fridays.", id=name)
    ids = [each["id"] for each in agent.ok("POST", "/ns/shop/list/memories")["memories"]]

    reply = agent.ok("DELETE", "/ns/shop/memories", {"ids": [*ids, "unknown"]})

    assert (reply["count"], [each["id"] for each in reply["matches"]]) == (2, ids)
    assert [each["id"] for each in reply["errors"]] == ["unknown"]
    assert agent.ok("POST", "/ns/shop/list/memories")["memories"] == []
    elsewhere = agent.ok("DELETE", "/ns/unknown/memories", {"ids": ids})
    assert (elsewhere["count"], len(elsewhere["errors"])) == (0, 2)
