"""A file's commits are all found, however its renames and branches cross."""

import pytest

from awareness.client.git.story import of_file
from tests.support.repositories import RETRY, Repository


@pytest.fixture
def git(tmp_path):
    made = Repository.made_in(tmp_path)
    commit(made, "Made", 1, {"old.py": RETRY})
    return made


def commit(git, message, day, files=None):
    for name, text in (files or {}).items():
        (git.folder / name).write_text(text)
    git.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"2030-01-0{day}T12:00Z")
    git.git("add", "--all")
    git.git("commit", "-m", message)


def rename(git, day):
    git.git("mv", "old.py", "new.py")
    commit(git, "Renamed", day)


def messages(git):
    return [each.message for each in of_file(git.folder, "new.py")]


@pytest.mark.parametrize("day", [2, 3, 4], ids=["a slow clock", "the same second", "later"])
def test_an_edit_on_a_branch_that_began_at_the_rename(git, day):
    rename(git, 3)
    git.git("switch", "-c", "side")
    commit(git, "Edited", day, {"new.py": RETRY + "# More\n"})
    git.git("switch", "main")
    git.git("merge", "--no-ff", "-m", "Merged", "side")
    assert messages(git) == ["Edited", "Renamed", "Made"]


@pytest.mark.parametrize(
    ("day", "expected"), [(2, ["Renamed", "Edited", "Made"]), (4, ["Edited", "Renamed", "Made"])]
)
def test_an_edit_under_the_old_name_on_a_branch_that_lacked_the_rename(git, day, expected):
    git.git("switch", "-c", "side")
    commit(git, "Edited", day, {"old.py": RETRY + "# More\n"})
    git.git("switch", "main")
    rename(git, 3)
    git.git("merge", "-m", "Merged", "side")
    assert messages(git) == expected


def test_another_file_that_takes_the_old_name_is_left_out(git):
    rename(git, 2)
    commit(git, "Another", 3, {"old.py": "import os\n"})
    commit(git, "Another, edited", 4, {"old.py": "import sys\n"})
    assert messages(git) == ["Renamed", "Made"]
