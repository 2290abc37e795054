"""What staff have set is explained, since paying does not change it."""

from billing.models import Plan


def test_a_limit_that_staff_set_does_not_send_the_owner_to_upgrade(agent, limit):
    limit(memories=1, paid_plan=Plan.objects.get(name="Pro"), status="active")
    browser = agent.browser()
    refusals = [
        agent.send("POST", "/api/v1/memories", {"name": "Second"}),
        browser.post("/memories", {"name": "Second"}),
    ]
    for each in refusals:
        assert (each.status_code, "an upgrade does not lift it" in each.text) == (402, True)
        assert not any(x in each.text for x in ("can upgrade", "Pro plan"))
    assert "own limit: 1 memory. No change of plan lifts it" in browser.get("/usage").text


def test_a_granted_plan_that_hides_a_paid_one_is_explained(agent, limit):
    free, team = (Plan.objects.get(name=each) for each in ("Free", "Team"))
    limit(granted_plan=free, paid_plan=team, status="active")
    page = agent.browser().get("/usage", {"awaiting": team.id}).text
    assert "You are still paying for Team" in page
    assert "Waiting for Stripe" not in page
    agent.colleague("member")
    assert "chose this plan" in agent.browser().post("/members/invite", {"role": "admin"}).text


def test_a_plans_own_limit_still_says_where_to_upgrade(agent, plans):
    agent.new_memory(), agent.new_memory()
    said = agent.send("POST", "/api/v1/memories", {"name": "Fourth"}).json()["detail"]
    assert "Free plan has a limit of 3 memories" in said
    assert "An owner can upgrade at http" in said
