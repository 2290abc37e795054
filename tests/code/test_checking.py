"""Citations against real working trees."""

import shutil

import pytest

from awareness.client.code.checking import Checker
from awareness.client.code.citing import cite
from awareness.client.git.place import head_of
from awareness.core import marks
from awareness.runtime.errors import CommandError
from tests.support.repositories import RETRY

LOOP = "".join(RETRY.splitlines(keepends=True)[4:8])


def cited(project, typed="src/retry.py:5-8", folder="."):
    top = project.folder
    return cite(top, top / folder, typed, head_of(top).commit)


def checked(project, citation):
    now = Checker(project.folder).check(citation)
    return f"{now['state']} {marks.place(now)}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (RETRY, "fresh src/retry.py:5-8"),
        ("\ufeff" + RETRY.replace("\n", " \r\n").replace("    ", "\t"), "fresh src/retry.py:5-8"),
        (RETRY.replace("\n", "\r"), "fresh src/retry.py:5-8"),
        (RETRY.replace("refund", "void"), "fresh src/retry.py:5-8"),
        ("import os\nimport re\n" + RETRY, "moved src/retry.py:7-10"),
        (RETRY.replace("range(5)", "range(3)"), "changed src/retry.py:5-8"),
        ("#\n" + RETRY.replace("True\n", "True\n        log()\n"), "changed src/retry.py:6-10"),
        ("pass\n", "changed src/retry.py:1-1"),
        ("", "gone src/retry.py:5-8"),
    ],
)
def test_an_edit_of_the_file(project, text, expected):
    citation = cited(project)
    (project.folder / "src/retry.py").write_bytes(text.encode())
    assert checked(project, citation) == expected


def test_a_line_is_not_mistaken_for_its_twin(project):
    citation = cited(project, "src/retry.py:9")
    project.commit({"src/retry.py": "#\n" * 5 + RETRY})
    assert checked(project, citation) == "moved src/retry.py:14-14"
    project.commit({"src/retry.py": RETRY.replace("return False", "raise Declined", 1)})
    assert checked(project, citation) == "changed src/retry.py:9-9"


@pytest.mark.parametrize("is_committed", [True, False])
def test_lines_are_followed_to_another_file(project, is_committed):
    citation = cited(project)
    (project.folder / "src/retry.py").write_text(RETRY.replace(LOOP, "    try_again(card)\n"))
    (project.folder / "src/again [2].py").write_text(f"def try_again(card):\n{LOOP}")
    if is_committed:
        project.commit({"src/retry.py": RETRY.replace(LOOP, "")})
        project.git("add", ".")
        project.git("commit", "-m", "Extract")
    assert checked(project, citation) == "moved src/again [2].py:2-5"


def test_renames_and_deletions(project):
    citation = cited(project)
    project.git("mv", "src/retry.py", "pay.pyx")
    project.git("commit", "-m", "Rename")
    assert checked(project, citation) == "moved pay.pyx:5-8"
    project.commit({"pay.pyx": RETRY.replace("2**", "3**")})
    assert checked(project, citation) == "changed pay.pyx:5-8"
    project.git("rm", "pay.pyx")
    assert checked(project, citation) == "gone src/retry.py:5-8"


@pytest.mark.parametrize("lacks", ["the commit", "a repository"])
def test_a_rename_is_found_without(project, lacks):
    citation = cited(project) | {"commit": "1" * 40}
    (project.folder / "src").rename(project.folder / "lib")
    if lacks == "a repository":
        shutil.rmtree(project.folder / ".git")
    assert checked(project, citation) == "moved lib/retry.py:5-8"


@pytest.mark.parametrize("path", ["../outside.py", "link.py", "linked/outside.py", "ABSOLUTE"])
def test_a_stored_path_is_not_followed_out_of_the_project(project, path):
    citation, outside = cited(project), project.folder.parent / "outside.py"
    (project.folder / "src/retry.py").rename(outside)
    (project.folder / "link.py").symlink_to(outside)
    (project.folder / "linked").symlink_to(outside.parent)
    stored = citation | {"path": path.replace("ABSOLUTE", str(outside))}
    assert checked(project, stored).startswith("gone ")


@pytest.mark.parametrize(
    ("typed", "folder"),
    [
        ("retry.py:5-8", "src"),
        ("src/retry.py:5-8", "src"),
        ("./src\\retry.py#L5-L8", "."),
        ("TOP/src/retry.py:5\N{EN DASH}8", "."),
    ],
)
def test_a_citation_as_people_type_it(project, typed, folder):
    assert cited(project, typed.replace("TOP", str(project.folder)), folder) == cited(project)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("../home/.gitconfig:1-1", "outside the project"),
        (".git/config:1", "outside the project"),
        ("src/retry.py:12-15", "outside src/retry.py, which has 14 lines"),
        ("src/retry.py:0-2", "outside src/retry.py"),
        ("src/retry.py:8-5", "ends before it starts"),
        ("src/retry.py:2-3", "only blank lines"),
        ("src/retry.py", "names no lines"),
        ("src:1-2", "is a folder"),
        ("src/lost.py:1-2", "no such file"),
    ],
)
def test_a_bad_citation_is_refused_with_the_cause(project, typed, cause):
    with pytest.raises(CommandError, match=cause):
        cited(project, typed)


@pytest.mark.parametrize("state", marks.STATES)
@pytest.mark.parametrize("count", [1, 10])
def test_a_label_is_no_longer_than_was_allowed_for(project, state, count):
    written = marks.written([cited(project, "README:1")] * count, "b", "")
    label = marks.labelled(written, lambda x: x | {"state": state, "path": "long/" * 20}, ["b"])

    assert ("WARNING" in label, "unmerged branch b" in label) == (state in marks.STALE, True)
    assert len(label.encode()) <= marks.size_once_labelled(written, ["b"]) <= len(written.encode())
