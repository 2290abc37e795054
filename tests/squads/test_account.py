"""Who is alive, what needs a person, and why a task is stuck."""

from datetime import timedelta
from uuid import uuid4

from django.db.models import F

from squads.jobs import end_lapsed_leases
from squads.models import Worker


def start(agent, /, *roles, **terms):
    path = f"workers/{uuid4()}"
    agent.ok("PUT", path, {"roles": roles, **terms})
    return path


def time_passes(**span):
    Worker.across_tenants.update(last_seen=F("last_seen") - timedelta(**span))


def listed(agent, name):
    return {each["title"]: each["why"] for each in agent.ok("GET", "squad")[name]}


def test_each_role_of_a_live_worker_is_listed_with_its_task(agent):
    path = start(agent, "w-1", "w-2", agent="codex", machine="laptop", merges=True)
    token = agent.claim(task := agent.post_task("Busy"), "w-2")
    agent.move(task, "doing", stage="checking", claim_token=token)
    time_passes(seconds=30)
    idle, busy = agent.ok("GET", "squad")["workers"]
    assert idle.items() >= {"role": "w-1", "agent": "codex", "machine": "laptop"}.items()
    assert busy == idle | {"role": "w-2", "task_id": task, "title": "Busy", "stage": "checking"}
    agent.ok("DELETE", path)
    assert agent.ok("GET", "squad")["workers"] == []
    for path, body in [("workers/1", {"roles": ["w"]}), (f"workers/{uuid4()}", {})]:
        assert agent.send("PUT", path, body).status_code == 400


def test_a_dead_worker_is_remembered_only_while_it_holds_a_task(agent):
    start(agent, "w"), start(agent, "idle")
    agent.claim(held := agent.post_task("Held"), "w")
    agent.claim(agent.post_task("By hand"), "person")
    agent.post_task("Next", depends_on=[held])
    time_passes(seconds=36)
    start(agent, "w")
    assert Worker.across_tenants.count() == 2
    died = "is held by w, whose worker has died, until its lease runs out."
    assert listed(agent, "stuck") == {
        "Held": f"It {died}",
        "Next": f'It waits for "Held", which {died}',
    }
    assert "task_id" not in agent.ok("GET", "squad")["workers"][0]
    time_passes(days=2)
    end_lapsed_leases()
    assert not Worker.across_tenants.exists()


def test_a_task_that_was_started_by_hand_holds_up_those_after_it(agent):
    start(agent, "w")
    agent.move(begun := agent.post_task("Begun"), "doing")
    agent.post_task("Next", depends_on=[begun])
    why = 'It waits for "Begun", which was started by hand, so no worker will finish it.'
    assert listed(agent, "stuck") == {"Next": why}


def test_what_needs_a_person_and_what_is_stuck_behind_it(agent):
    start(agent, "w")
    endings = {
        "Broken": {"status": "failed", "reason": "The check\nfailed."},
        "Walled": {"status": "blocked"},
        "Shown": {"status": "blocked", "stage": "review"},
        "Asking": {"status": "blocked", "stage": "question", "reason": "Tabs?"},
        "Apart": {"status": "blocked", "stage": "unmerged", "reason": "Dirty checkout."},
        "Dropped": {},
    }
    for title, ending in endings.items():
        task = agent.post_task(title)
        agent.move(task, **ending) if ending else agent.lead(task, "cancel")
        between = agent.post_task(f"After {title}", depends_on=[task])
        agent.post_task(f"Last {title}", depends_on=[agent.post_task("Fine"), between])
    assert listed(agent, "needs_you") == {
        "Broken": "It failed: The check failed.",
        "Walled": "It is blocked.",
        "Shown": "It waits for you to approve or reject it.",
        "Asking": "It asks: Tabs?",
        "Apart": "It is finished, but could not be merged: Dirty checkout.",
    }
    causes = ["has failed", "is blocked", "is in review", "is waiting for an answer"]
    causes += ["is not merged", "is cancelled"]
    assert listed(agent, "stuck") == {
        f"{place} {title}": f'It waits for "{title}", which {cause}.'
        for title, cause in zip(endings, causes, strict=True)
        for place in ("After", "Last")
    }


def test_a_task_that_no_live_worker_can_take_is_stuck(agent):
    token = agent.claim(accepted := agent.post_task("Accepted"))
    agent.move(accepted, "doing", stage="landing", claim_token=token)
    agent.move(accepted, "open", claim_token=token)
    agent.post_task("Backend", for_role="Backend")
    agent.narrowed().post_task("Foreign")
    agent.claim(agent.post_task("Busy", touches=["src"]))
    agent.post_task("Same paths", touches=["src/a.py"])
    assert listed(agent, "stuck")["Foreign"] == "It needs a worker, and none is alive."
    start(agent, "w", only_from=[agent.key_id])
    held = {"Same paths": 'Its paths are held by "Busy", which is under way.'}
    assert listed(agent, "stuck") == held | {
        "Accepted": "It awaits a merge, and no live worker merges it.",
        "Backend": "It is for the role Backend, and no live worker has that role.",
        "Foreign": "It was written or edited by a key that no live worker takes tasks from.",
    }
    start(agent, "backend-1", acts_as="backend", merges=True)
    assert listed(agent, "stuck") == held


def test_a_long_chain_is_followed_and_a_long_list_is_counted(agent):
    chain = [{"title": f"T{n}", "after": [f"T{n - 1}"]} for n in range(1, 1000)]
    agent.post_tasks([{"title": "T0", "status": "failed"}, *chain])
    account = agent.ok("GET", "squad")
    assert (len(account["stuck"]), account["more"]) == (50, {"needs_you": 0, "stuck": 949})
    assert (account["totals"]["open"], account["totals"]["failed"]) == (999, 1)
