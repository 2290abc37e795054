"""Whether a branch has been merged, in real repositories."""

import pytest

from awareness.client.code.branches import Branches
from awareness.client.git.place import Head, head_of


@pytest.fixture
def tip(project):
    project.git("switch", "-c", "try/redis")
    project.commit({"queue.py": "redis\n"})
    said_at = head_of(project.folder).commit
    project.git("switch", "main")
    project.commit({"other": "x\n"})
    return said_at


def is_merged(project, commit, branch="try/redis"):
    return Branches(project.folder).is_merged(branch, commit)


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ([], False),
        (["merge --no-edit try/redis"], True),
        (["merge --squash try/redis", "commit -m Squashed"], True),
        (["cherry-pick try/redis"], True),
    ],
)
def test_each_way_to_merge(project, tip, commands, expected, is_deleted):
    for each in [*commands, *["branch -D try/redis"] * is_deleted]:
        project.git(*each.split())
    assert is_merged(project, tip) is expected


def test_a_squashed_branch_is_not_unmerged_again_by_later_edits(project, tip):
    project.commit({"queue.py": "redis, tuned\n"})
    assert is_merged(project, tip) is False
    project.git("branch", "-D", "try/redis")
    assert is_merged(project, tip) is None


def test_a_branch_with_no_commit_yet_is_unmerged(project):
    project.git("branch", "idea")
    assert is_merged(project, head_of(project.folder).commit, "idea") is False


def test_the_default_branch_holds_everywhere(project, tip):
    newer = head_of(project.folder).commit
    project.git("switch", "try/redis")
    assert is_merged(project, newer, "main") is True


def test_a_clone_knows_its_remotes_branches_and_its_default(project, tip):
    project.git("branch", "-m", "main", "stable")
    clone = project.clone("clone")
    assert (Branches(clone.folder).default, is_merged(clone, tip)) == ("stable", False)
    assert is_merged(clone, "1" * 40, "never-pushed") is None
    assert is_merged(clone, "--all", "never-pushed") is None


def test_the_head_is_read_as_git_reads_it(project, tip):
    project.git("worktree", "add", str(tree := project.folder.with_name("tree")), "try/redis")
    project.git("pack-refs", "--all")
    assert head_of(tree) == Head(tip, "try/redis")
    project.git("switch", "--detach", tip)
    assert head_of(project.folder) == Head(tip, "")
