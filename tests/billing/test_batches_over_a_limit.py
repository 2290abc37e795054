BATCH = "/v3/documents/batch"


def test_a_batch_that_meets_a_limit_says_which_tags_were_stored(agent, limit):
    limit(memories=2)
    sent = {"documents": [{"content": f"Of {tag}", "containerTag": tag} for tag in "ba"]}

    reply = agent.ok("POST", BATCH, sent)

    assert [each["status"] for each in reply["results"]] == ["error", "done"]
    assert "plan limit" in reply["results"][0]["error"]
    assert [x["summary"] for x in agent.ok("POST", "/v3/documents/list")["memories"]] == ["Of a"]


def test_a_batch_under_one_tag_is_stored_whole_or_refused(agent, limit):
    limit(monthly_writes=4)

    refused = agent.send("POST", BATCH, {"documents": [f"Note {n}" for n in range(9)]})

    assert refused.status_code == 402
    assert agent.ok("POST", "/v3/documents/list")["memories"] == []
