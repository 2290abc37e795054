"""What is offered succeeds, what is not is refused, and a failure can be set aside."""

import pytest
from django.db import transaction

from awareness.core.errors import Conflict, Refusal
from memories.catalog import access_memory
from memories.knowledge.origin import Origin
from squads.board import leading, moves, rows
from squads.board.intents import Move
from squads.board.offers import Offers
from squads.board.transitions import Status

ME = "lead"


def tasks_in_every_state(agent):
    def worked(title, status, role="w", terms=None, **fields):
        task = agent.post_task(title, **(terms or {}))
        agent.move(task, status, claim_token=agent.claim(task, role), **fields)
        return task

    first, review = agent.post_task("First"), {"review": True}
    merged_later = worked("Approved", "done", terms=review, run={"merges": True})
    agent.lead(merged_later, "approve", agent_role="other")
    undermined = worked("Undermined", "done", terms=review)
    agent.move(undermined, depends_on=[first])
    return [
        *(first, merged_later, undermined),
        agent.post_task("Waiting", depends_on=[first]),
        agent.post_task("For another", for_role="backend"),
        *(worked(x, "doing", stage=x) for x in ("running", "landing")),
        *(worked(x, "blocked", stage=x, reason="Why?") for x in ("question", "unmerged")),
        *(worked(x, x) for x in ("blocked", "failed", "done")),
        worked("In review", "done", terms=review),
        worked("My own review", "done", ME, terms=review),
    ]


def succeeds(operation, *arguments):
    with transaction.atomic():
        try:
            operation(*arguments)
        except Refusal:
            return False
        finally:
            transaction.set_rollback(True)
    return True


def test_exactly_what_would_succeed_is_offered(agent):
    caller, origin = agent.caller, Origin(agent_role=ME)
    memory = access_memory(caller, agent.memory_id)
    for task in (rows.find_task(memory, each) for each in tasks_in_every_state(agent)):
        offers = Offers(caller, memory, task, ME)
        for force in (False, True):
            word = leading.Word(origin, "Why", force=force)
            for name in (*leading.PLANS, "dismiss"):
                offer = offers.decisions().get(name)
                expected = bool(offer and (force or not offer.obstacle))
                outcome = succeeds(getattr(leading, name), caller, memory, task.id, word)
                assert outcome == expected, (task.title, name, force)
            for status in set(Status) - {task.status}:
                offer = offers.moves().get(status)
                expected = bool(offer and (force or not offer.obstacle))
                move = Move(status, expected=task.status, force=force)
                outcome = succeeds(moves.move, caller, memory, task.id, move, origin)
                assert outcome == expected, (task.title, status, force)


def test_a_viewer_is_offered_nothing(agent):
    viewer = agent.colleague("viewer").caller
    memory = access_memory(viewer, agent.memory_id)
    offers = Offers(viewer, memory, rows.find_task(memory, agent.post_task("Any")), ME)
    assert (offers.decisions(), offers.moves()) == ({}, {})


def test_a_dismissed_failure_needs_nobody_until_it_fails_again(agent):
    memory, word = access_memory(agent.caller, agent.memory_id), leading.Word(Origin())
    agent.move(task := agent.post_task("Flaky"), "failed", reason="No disk.")
    leading.dismiss(agent.caller, memory, task, word)
    assert [agent.task(task)[x] for x in ("status", "stage", "reason")] == [
        *("failed", "dismissed", "No disk.")
    ]
    assert agent.ok("GET", "squad")["needs_you"] == []
    with pytest.raises(Conflict):
        leading.dismiss(agent.caller, memory, task, word)
    agent.lead(task, "retry")
    agent.move(task, "failed")
    assert [each["id"] for each in agent.ok("GET", "squad")["needs_you"]] == [task]
    assert agent.actions(task) == ["created", "finished", "dismissed", "retried", "finished"]
