"""Citations, branches and `why`, through the commands, the hook and the bridge."""

import pytest

from tests.hosts.test_bridge import use
from tests.support.repositories import OBEDIENT_AGENT, RETRY, Repository

pytestmark = pytest.mark.slow

NOTE = "The payment gateway bans a card after its sixth retry."
QUESTION = "When does the payment gateway ban a card for retries?"


@pytest.fixture
def git(user, shop):
    (user.home / ".gitconfig").write_text("[user]\nname = Lead\nemail = lead@example.com\n")
    repository = Repository(shop.folder, user.home)
    repository.git("switch", "-c", "main")
    repository.commit({"src/retry.py": RETRY})
    return repository


def tool(user, shop, name, **arguments):
    return use(user, shop.folder, (f"awareness_{name}", arguments))[1][0].content[0].text


def test_a_note_follows_its_code(user, shop, git):
    def states():
        hits = user.json(shop.folder, "recall", QUESTION)["results"]
        (hit,) = [each for each in hits if each["type"] == "card"]
        return [(x["state"], x["path"], x["from"], x["to"]) for x in hit["citations"]]

    def reviews():
        path = f"/memories/{shop.memory.memory_id}/insights/reviews"
        return shop.memory.call("GET", path)["reviews"]

    user.run(shop.folder / "src", "record", "--cite", "retry.py:5-8", NOTE)
    assert states() == [("fresh", "src/retry.py", 5, 8)]
    git.git("mv", "src", "lib")
    git.commit({"lib/retry.py": "# Pay\n" + RETRY})
    assert states() == [("moved", "lib/retry.py", 6, 9)]
    assert "[cites lib/retry.py:6-9]" in shop.hook("SessionStart", "one", source="startup")

    git.git("switch", "-c", "fewer")
    git.commit({"lib/retry.py": "# Pay\n" + RETRY.replace("range(5)", "range(3)")})
    shop.memory.wait_for_vectors()
    warning = "[WARNING: its code has changed since, at lib/retry.py:6-9]"
    assert warning in shop.hook("UserPromptSubmit", "two", prompt=QUESTION)
    assert warning in tool(user, shop, "recall", query=QUESTION)
    assert warning in user.run(shop.folder, "context").stdout
    assert "Only a check on main" in user.run(shop.folder, "verify").stdout
    assert reviews() == []

    git.git("switch", "main")
    git.git("merge", "fewer")
    assert user.json(shop.folder, "verify")["totals"]["changed"] == 1
    (review,) = reviews()
    dismissal = f"/memories/{shop.memory.memory_id}/insights/reviews/{review['id']}/dismiss"
    shop.memory.call("POST", dismissal)
    assert states() == [("fresh", "lib/retry.py", 6, 9)]


def test_what_a_tool_saves_on_a_branch_waits_for_the_merge(user, shop, git):
    def ranked():
        hits = user.json(shop.folder, "recall", "What does the job queue use?")["results"]
        return [(x["branch"], x.get("unmerged", False)) for x in hits]

    user.run(shop.folder, "record", "The job queue uses Postgres.")
    git.git("switch", "-c", "redis")
    git.commit({"queue.py": "backend = 'redis'\n"})
    moved = {"content": "We moved the job queue from Postgres to Redis."}
    assert "which has 1 lines" in tool(user, shop, "record", **moved, cite="queue.py:1-2")
    assert "[cites queue.py:1-1]" in tool(user, shop, "record", **moved, cite="queue.py:1")
    assert ranked() == [("redis", False), ("main", False)]

    git.git("switch", "main")
    assert "[on the unmerged branch redis]" in shop.hook("SessionStart", "one", source="startup")
    assert ranked() == [("main", False), ("redis", True)]
    assert [x["in_review"] for x in user.json(shop.folder, "verify")["cards"]] == [False]
    git.git("merge", "redis")
    assert ranked() == [("redis", False), ("main", False)]


def test_why_tells_of_a_file_and_of_a_line_across_a_rename(user, shop, git):
    def converse(request, text):
        place = {"session_id": request, "commit": git.git("rev-parse", "HEAD")}
        shop.memory.record(request, actor="user", **place)
        shop.memory.record("Done.", actor="assistant", files=["src/retry.py"], **place)
        (shop.folder / "src/retry.py").write_text(text)
        git.git("commit", "-am", f"As asked: {request}")

    def story(target):
        entries = user.json(shop.folder, "why", target)["story"]
        assert [x["at"] for x in entries] == sorted((x["at"] for x in entries), reverse=True)
        return {(x["type"], x.get("title", x["text"]).partition("\n")[0]) for x in entries}

    converse("Try less", fewer := RETRY.replace("range(5)", "range(3)"))
    converse("Void it", fewer.replace("gateway.refund", "gateway.void"))
    user.run(shop.folder, "record", "--cite", "src/retry.py:5-8", NOTE)
    git.git("mv", "src/retry.py", "pay.py")
    git.git("commit", "-m", "Rename")
    shop.memory.post_task("Sleep less", detail="sed -i 's/2\\*\\*//' pay.py")
    user.run(shop.folder, "work", "--once", "--merge", "--", *OBEDIENT_AGENT)
    (shop.folder / "pay.py").write_text("# Not committed\n" + git.show("pay.py") + "\n")

    first, card = ("commit", "By hand"), ("card", NOTE)
    asked = {("conversation", "Try less"), ("commit", "As asked: Try less")}
    voided = {("conversation", "Void it"), ("commit", "As asked: Void it")}
    tasked = {("task", "Sleep less"), ("commit", "Sleep less")}
    assert story("pay.py") == {first, card, ("commit", "Rename"), *asked, *voided, *tasked}
    assert story("pay.py:6") == {first, card, *asked}
    assert story("pay.py:9") == {first, card, *tasked}
    assert story("pay.py:14") == {first, *voided}
    assert story("pay.py:1") == set()
    assert "Void it → Done." in tool(user, shop, "recall", why="pay.py:14")
    (result,) = user.json(shop.folder, "recall", "--file", "pay.py", "sleep")["results"]
    assert (result["commit"], "branch" in result) == (git.git("rev-parse", "HEAD"), False)
    assert "no such file" in user.run(shop.folder, "why", "lost.py", check=False).stderr
