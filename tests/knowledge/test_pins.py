"""A pin holds for as long as its card, or what took that card's place, should be told."""

import pytest

from tests.support.api import CARDS


def told(agent):
    return agent.context("render=true")["rendered_context"]


@pytest.mark.parametrize("status", ["resolved", "mitigated"])
def test_a_settled_risk_starts_no_session_even_if_it_is_pinned(agent, status):
    risk = agent.card("The disk may fill.", category="risk", pinned=True)["id"]
    agent.ok("PATCH", f"{CARDS}/{risk}", {"status": status})
    assert "disk" not in told(agent)
    assert agent.recalled("disk") == [f"The disk may fill.\nStatus: {status}"]
    agent.ok("PATCH", f"{CARDS}/{risk}", {"status": "active"})
    assert "Pinned notes\n- The disk may fill." in told(agent)


def test_what_supersedes_a_pinned_card_is_pinned_unless_it_says_otherwise(agent):
    first = agent.card("Use npm.", pinned=True)["id"]
    second = agent.card("Use yarn.", supersedes=first)["id"]
    third = agent.card("Use pnpm.")["id"]
    agent.ok("PATCH", f"{CARDS}/{second}/supersede", {"superseded_by": third})
    assert agent.cards("pinned=true") == ["Use pnpm."]
    agent.card("Use bun.", supersedes=third, pinned=False)
    assert agent.cards("pinned=true") == []
