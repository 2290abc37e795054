"""Read a history of any length, a commit at a time."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile

from awareness.client.git.commands import Git, GitError
from awareness.core import limits

_FORMAT = ("%H", "%P", "%an", "%aN", "%ae", "%at", "%ct", "%B")
_PIECE_BYTES = 2**16
# Of a message. More is a pasted log.
_MOST_BYTES = 2**16


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: list[str]
    # As it was typed, and as .mailmap gives it.
    typed_author: str
    author: str
    email: str
    # In seconds. A rebase changes only the second.
    written: int
    committed: int
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


@dataclass
class Changes:
    files: list[str] = field(default_factory=list)
    # Each new name with the old one.
    renamed: dict[str, str] = field(default_factory=dict)


def commits(git: Git, *revisions: str) -> Iterator[Commit]:
    """The newest first, and none before its children."""
    options = ("-z", "--date-order", "--no-show-signature", "--no-notes", "--encoding=UTF-8")
    words = _words(git, ["log", *options, f"--format={'%x00'.join(_FORMAT)}", *revisions, "--"])
    for name, parents, typed, author, email, *times, message in zip(
        *[words] * len(_FORMAT), strict=False
    ):
        written, committed = (int(each) if each.isdecimal() else 0 for each in times)
        yield Commit(name, parents.split(), typed, author, email, written, committed, message)


def changes(git: Git, of: Sequence[Commit]) -> dict[str, Changes]:
    """A merge's are what it brought to the branch that it was made on."""
    # To compare texts, a partial clone would download them.
    is_partial = git.ask("config", "--get-regexp", r"^remote\..*\.promisor$", "true")
    options = ("--stdin", "-r", "-z", "--root", "--always", "--name-status")
    asked = "".join(f"{' '.join([each.hash, *each.parents[:1]])}\n" for each in of)
    words = _words(git, ["diff-tree", *options, "-M100%" if is_partial else "-M"], asked)
    found, current = {each.hash: Changes() for each in of}, Changes()
    for word in words:
        if word in found:
            current = found[word]
            continue
        names = [next(words, "") for _ in range(1 + word.startswith("R"))]
        if len(current.files) + len(names) <= limits.FILES:
            current.files += names[::-1]
            current.renamed |= {names[1]: names[0]} if names[1:] else {}
    return found


def cut_off_at(git: Git) -> set[str]:
    """The oldest commits of a shallow clone, which seem to have added every file."""
    listed = git.folder / git("rev-parse", "--git-path", "shallow")
    return set(listed.read_text().split()) if listed.exists() else set()


def abandoned(git: Git, hashes: Sequence[str]) -> set[str]:
    """Those that this repository has, but on no branch: a rebase or an amendment left them."""
    if not hashes:
        return set()
    asked = "".join(f"{each}\n" for each in hashes)
    command = ["rev-list", "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "HEAD"]
    return set(git(*command, stdin=asked).split()) & {*hashes}


def _words(git: Git, arguments: Sequence[str], stdin: str = "") -> Iterator[str]:
    """What git prints between NULs."""
    with TemporaryFile() as given, TemporaryFile() as errors:
        given.write(stdin.encode())
        given.seek(0)
        with git.start(arguments, stdin=given, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout
            rest = b""
            try:
                while piece := process.stdout.read(_PIECE_BYTES):
                    *whole, rest = (rest[:_MOST_BYTES] + piece).split(b"\0")
                    yield from (each[:_MOST_BYTES].decode(errors="replace") for each in whole)
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            errors.seek(0)
            said = " ".join(errors.read(2000).decode(errors="replace").split())
            raise GitError(f"git {arguments[0]} failed: {said}")
