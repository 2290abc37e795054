"""`awareness import --git`, on real repositories."""

import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from awareness.cli.main import app
from awareness.client.git import log
from awareness.client.git.log import Commit
from awareness.client.importers.commits import messages, reading
from awareness.runtime.errors import CommandError
from memories.models import Event
from tests.support.api import whole_database
from tests.support.folders import outcomes, write
from tests.support.repositories import Repository

DATE = "2025-03-01T09:00:00+00:00"


def commit(repository, message, files=None, author="Ada <ada@example.com>", date=DATE):
    write(repository.folder, files or {f"{message.split()[-1]}.py": message})
    repository.git("add", "-A")
    repository.git("commit", "-qm", message, f"--author={author}", f"--date={date}")
    return repository.git("rev-parse", "HEAD")


def later(repository, *arguments):
    """Run git as if a year had passed."""
    repository.env["GIT_COMMITTER_DATE"] = f"{datetime.now(UTC).year + 1}-12-31T00:00:00Z"
    return repository.git(*arguments)


@pytest.fixture
def run(bring, repository):
    return lambda of=repository, **options: outcomes(bring(of.folder, git=True, **options))


@pytest.fixture
def stored(agent):
    def by_text():
        events = Event.objects.of(agent.caller.workspace_id).exclude(content="By hand")
        found = {event.content: event for event in events}
        assert len(found) == events.count()
        return found

    return by_text


def test_a_commit_becomes_an_event(agent, repository, run, stored):
    commit(repository, "Add the cart", {"cart.py": "quokka = 1\n" * 9})
    repository.git("mv", "cart.py", "café basket.py")
    said = "Rename the cart\n\nAsk bo@example.com.\n\nCo-authored-by: Bo <bo@example.com>"
    name = commit(repository, said, {"a\nb": "", "~c": "", "d": ""})
    assert (run(dry_run=True), stored()) == ({"added": 3}, {})
    assert run() == {"added": 3}
    event = stored()["Rename the cart\n\nAsk [e-mail].\n\nCo-authored-by: Bo"]
    assert (event.event_type, event.source, event.actor) == ("commit", "git", "Ada")
    assert (event.commit, event.branch, event.occurred_at.isoformat()) == (name, "", DATE)
    assert event.files == ["café basket.py", "cart.py", "d"]
    assert event.metadata["renamed"] == {"café basket.py": "cart.py"}
    assert agent.recall("rename the cart")[0]["commit"] == name
    assert not [x for x in ("quokka", "ada@", "bo@") if x in whole_database()]


def test_a_second_run_reads_the_files_of_new_commits_only(repository, run, monkeypatch):
    monkeypatch.setattr(reading, "_AT_ONCE", 2)
    for text in "abcd":
        commit(repository, "Same second, same words", {"a": text})
    assert run() == {"added": 5}
    name, asked, changes = commit(repository, "More"), [], log.changes
    monkeypatch.setattr(log, "changes", lambda git, of: asked.extend(of) or changes(git, of))
    assert (run(), [each.hash for each in asked]) == ({"added": 1, "known": 5}, [name])


def test_a_large_commit_is_kept_with_some_of_its_files(repository, run, stored):
    commit(repository, "Vendor", {f"{'a' * 99}/{n}": f"{n}\n" for n in range(300)})
    repository.git("mv", "a" * 99, "b" * 99)
    commit(repository, "Move")
    assert run() == {"added": 3}
    assert [len(stored()[x].files) for x in ("Vendor", "Move")] == [200, 199]


def test_bare_merges_and_bots_are_left_out(repository, run, stored):
    for branch, options in (("a", ["--no-edit"]), ("b", ["-m", "Ship the new checkout"])):
        repository.git("switch", "-qc", branch)
        commit(repository, f"Work on {branch}")
        repository.git("switch", "-q", "main")
        repository.git("merge", "-q", "--no-ff", *options, branch)
    commit(repository, "Bump lodash", author="dependabot[bot] <1+dependabot[bot]@example.com>")
    assert run() == {"added": 4, "left_out": 2}
    assert stored()["Ship the new checkout"].files == ["b.py"]


@pytest.mark.parametrize(
    ("message", "author", "reason"),
    [
        ("Merge branch 'a' of example.com:x/y into b\n\n# Conflicts:\n#\tc", "Ada", "bare merge"),
        ("Merge remote-tracking branch 'origin/main'\n\nConflicts:\n\ta.py", "Ada", "bare merge"),
        ("Merge pull request #12 from ada/cart", "Ada", "bare merge"),
        ("Merge main into cart\n\nSigned-off-by: Ada <a@example.com>", "Ada", "bare merge"),
        ("Merge pull request #12 from ada/cart\n\nKeep carts for a week", "Ada", ""),
        ("Merge the two caches, since they drifted", "Ada", ""),
        ("Update deps", "Renovate Bot", "by a bot"),
        ("Release 1.2", "github-actions", "by a bot"),
        ("Fix the cart", "Talbot", ""),
        ("Fix the cart", "copilot-swe-agent[bot]", ""),
        ('Revert "Fix the cart"', "rollback[bot]", ""),
    ],
)
def test_what_is_noise(message, author, reason):
    made = Commit("", ["a", "b"], author, author, "x@example.com", 0, 0, message)
    assert messages.reason_to_skip(made) == reason


def test_only_addresses_and_diffs_are_taken_out():
    kept = "Pin a@1.2.3, icon@2x.png and git@example.com:shop/cart.git"
    made = Commit("", [], "", "ada@example.com", "", 0, 0, f"{kept}\n\ndiff --git a/a b/a\n+b")
    assert (messages.message_of(made), messages.author_of(made)) == (kept, "ada")


def test_a_revert_is_noted_until_it_is_reverted(agent, repository, run, stored):
    commit(repository, "Cache the prices")
    old = repository.clone("old")
    run()
    repository.git("revert", "--no-edit", "HEAD")
    revert = repository.git("rev-parse", "HEAD")
    assert run() == {"added": 1, "updated": 1, "known": 1}
    assert run(old) == {"known": 2}
    assert f"[Reverted by commit {revert[:12]}] Cache the prices" in agent.recalled("cache prices")
    repository.git("revert", "--no-edit", "HEAD")
    run()
    assert "reverted_by" not in stored()["Cache the prices"].metadata


@pytest.mark.parametrize("how", ["by its subject", "with its merge", "from a shallow clone"])
def test_other_reverts_are_noted(repository, run, stored, how):
    repository.git("switch", "-qc", "work")
    name = commit(repository, "Cache the prices")
    repository.git("switch", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "--no-edit", "work")
    run()
    if how == "by its subject":
        commit(repository, 'Revert "Cache the prices" (#12)')
    else:
        repository.git("revert", "--no-edit", *(["-m1", "HEAD"] if "merge" in how else [name]))
    run(repository.clone("new", "--depth=1", "--no-local") if "shallow" in how else repository)
    (event,) = (each for each in stored().values() if each.commit == name)
    assert event.metadata["reverted_by"] == repository.git("rev-parse", "HEAD")
    assert (event.content[:9], event.files) == ("[Reverted", ["prices.py"])


@pytest.mark.parametrize("from_a_clone", [False, True])
def test_a_branch_is_followed_through_a_rebase_and_a_merge(repository, run, stored, from_a_clone):
    repository.git("switch", "-qc", "work")
    commit(repository, "Cache the prices")
    stale = repository.clone("stale", "--no-local")
    stale.git("remote", "set-head", "origin", "main")
    run()
    assert (event := stored()["Cache the prices"]).branch == "work"
    repository.git("switch", "-q", "main")
    commit(repository, "Meanwhile")
    later(repository, "rebase", "-q", "main", "work")
    name = repository.git("rev-parse", "HEAD")
    current = repository.clone("new", "--no-local") if from_a_clone else repository
    if from_a_clone:
        current.git("remote", "set-head", "origin", "main")
    assert run(current) == {"added": 1, "updated": 1, "known": 1}
    assert run(stale) == {"known": 2}
    repository.git("branch", "-f", "main")
    assert run() == {"updated": 1, "known": 2}
    now = stored()["Cache the prices"]
    assert (now.id, now.commit, now.branch) == (event.id, name, "")


def test_an_amended_message_takes_the_place_of_the_old(repository, run, stored):
    commit(repository, "Cahce the prices")
    run()
    repository.git("commit", "--amend", "-qm", "Cache the prices")
    assert [run(), run()] == [{"updated": 1, "known": 1}, {"known": 2}]
    assert stored().keys() == {"Cache the prices"}


def test_a_deleted_commit_stays_deleted_after_a_rebase(agent, repository, run, stored):
    commit(repository, "Cache the prices")
    run()
    agent.ok("DELETE", f"content/{stored()['Cache the prices'].id}")
    later(repository, "commit", "--amend", "-q", "--no-edit")
    assert (run(), stored()) == ({"deleted": 1, "known": 1}, {})


def test_a_shallow_clone_claims_no_files_that_it_cannot_know(repository, run, stored):
    commit(repository, "Add the cart")
    commit(repository, "Cache the prices")
    shallow = repository.clone("shallow", "--depth=2", "--no-local")
    assert (run(shallow), run(shallow)) == ({"added": 2}, {"known": 2})
    assert stored()["Add the cart"].files == []
    assert run() == {"added": 1, "updated": 1, "known": 1}
    assert (run(shallow), stored()["Add the cart"].files) == ({"known": 2}, ["cart.py"])


def test_an_empty_repository_and_no_repository(repository, run, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    empty = Repository(folder, repository.home)
    with pytest.raises(CommandError, match="not in a git repository"):
        run(empty)
    empty.git("init", "-q")
    assert run(empty) == {}


def test_the_command_reads_the_repository_around_it(repository, run, monkeypatch):
    commit(repository, "Add the cart", {"src/cart.py": ""})
    run(dry_run=True)
    monkeypatch.chdir(repository.folder / "src")
    done = CliRunner().invoke(app, ["import", "--git", "--json"])
    assert json.loads(done.stdout)["added"] == {"event": 2}
    assert CliRunner().invoke(app, ["import", "--git", "--history"]).exit_code == 2


def test_commits_are_no_conversation(agent, repository, run):
    today = datetime.now(UTC).isoformat(timespec="seconds")
    commit(repository, "From now on, always use tabs.", author="user <u@example.com>", date=today)
    run()
    context = agent.context("render=true")
    assert (context["recent_days"], agent.cards()) == ([], [])
    assert "tabs" not in str(context)
    agent.record("Paired on the cart.")
    (day,) = agent.context()["recent_days"]
    assert (day["count"], "tabs" in str(day)) == (1, False)
