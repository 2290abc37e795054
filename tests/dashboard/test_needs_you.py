"""The one list of all that waits for a person."""

from awareness.workflows.needs import NeedsYou, needs_you_count
from memories.catalog import access_memory
from memories.models import Review


def handle(agent):
    return access_memory(agent.caller, agent.memory_id)


def doubt(agent, reason, older, newer=None):
    memory = handle(agent)
    card, other = (text and agent.card(text)["id"] for text in (older, newer))
    memory.rows(Review).filter(card=card).delete()
    return memory.rows(Review).create(**memory.columns, reason=reason, card_id=card, other_id=other)


def ended(agent, title, status, *, review=False, **fields):
    task = agent.post_task(title, review=review)
    agent.move(task, status, claim_token=agent.claim(task, "worker-1"), **fields)
    return task


def test_tasks_and_doubts_are_one_list_that_can_be_cut_anywhere(agent):
    assert needs_you_count(handle(agent)) == ""
    failed = ended(agent, "Broken", "failed")
    asks = ended(agent, "Asks", "blocked", stage="question", reason="Which port?")
    review = ended(agent, "Finished", "done", review=True)
    unmerged = ended(agent, "Unmerged", "blocked", stage="unmerged")
    agent.lead(agent.post_task("Cancelled"), "cancel")
    ended(agent, "Delivered", "done")
    clash = doubt(agent, "contradiction", "Deploys are on Fridays", "The cache is Valkey")
    cited = doubt(agent, "citation", "The parser is recursive")
    doubt(agent, "stale", "Invoices are in euros")

    needs = NeedsYou(handle(agent))
    expected = [unmerged, review, asks, failed, str(cited.id), str(clash.id)]
    for start in range(8):
        for stop in range(start + 1, 9):
            assert [str(each.id) for each in needs[start:stop]] == expected[start:stop]
    assert needs_you_count(handle(agent)) == "6"


def test_the_count_stops_at_99(agent):
    agent.post_tasks([{"title": f"Task {n}", "status": "failed"} for n in range(99)])
    assert needs_you_count(handle(agent)) == "99"
    doubt(agent, "citation", "The parser is recursive")
    assert needs_you_count(handle(agent)) == "99+"
