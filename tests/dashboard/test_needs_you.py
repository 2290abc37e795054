"""The one list of all that waits for a person."""

import re

from awareness.workflows.needs import needs_of, needs_you_count
from tests.support.board_pages import buttons_in, doubt, ended, form_on, handle, page_of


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

    memory = handle(agent)
    expected = [unmerged, review, asks, failed, str(cited.id), str(clash.id)]
    for start in range(8):
        for stop in range(start + 1, 9):
            found = needs_of(memory, stop - start, start)
            assert [str(each.id) for each in found] == expected[start:stop]
    assert needs_you_count(handle(agent)) == "6"


def test_the_count_stops_at_99(agent):
    agent.post_tasks([{"title": f"Task {n}", "status": "failed"} for n in range(99)])
    assert needs_you_count(handle(agent)) == "99"
    doubt(agent, "citation", "The parser is recursive")
    assert needs_you_count(handle(agent)) == "99+"


def test_the_page_goes_on_from_tasks_to_doubts(agent):
    assert "Nothing needs you." in page_of(agent, "needs-you")
    agent.post_tasks([{"title": f"Task {n}", "status": "failed"} for n in range(20)])
    clash = doubt(agent, "contradiction", "Deploys are on Fridays", "The cache is Valkey")
    first, second = (page_of(agent, f"needs-you?offset={offset}") for offset in (0, 15))
    shown = re.findall('id="need-(.*?)"', first + second)
    assert (len(shown), len(set(shown)), shown[-1]) == (21, 21, str(clash.id))
    assert ("?offset=15" in first, "Deploys are on Fridays" in second) == (True, True)


def test_a_viewer_sees_what_waits_but_no_button(agent):
    ended(agent, "Finished", "done", review=True, result="It is split.")
    doubt(agent, "contradiction", "Deploys are on Fridays", "The cache is Valkey")
    page = page_of(agent.colleague("viewer"), "needs-you")
    assert ("It is split." in page, buttons_in(page)) == (True, [])


def test_words_that_go_with_a_dismissal_or_an_approval_are_kept(agent):
    failed, review = ended(agent, "Broken", "failed"), ended(agent, "Good", "done", review=True)
    for task, decision in ((failed, "dismiss"), (review, "approve")):
        form_on(agent, "needs-you", f"decide-{task}")(decision=decision, reason="Seen by me.")
        comments = agent.on_board("GET", f"/{task}/comments")["comments"]
        assert [each["text"] for each in comments] == ["Seen by me."]
    assert [agent.task(each)["status"] for each in (failed, review)] == ["failed", "done"]
    assert "Nothing needs you." in page_of(agent, "needs-you")
