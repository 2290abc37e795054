"""The user's repository, and the base that tasks start from and land on."""

import contextlib
import re
import socket
import unicodedata
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from awareness.client.git import locks
from awareness.client.git.commands import Git, GitError
from awareness.runtime.errors import CommandError

BRANCHES = "squad/"
_HEADS = "refs/heads/"
_SLUG_CHARS = 40
_TASK_BRANCH = rf"{BRANCHES}\S+-[0-9a-f]{{12}}"


def mark_of(task_id: str) -> str:
    """Ids begin with their time, so it is the end that tells them apart."""
    return task_id[-12:]


def branch_for(task_id: str, title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:_SLUG_CHARS].rstrip("-")
    return f"{BRANCHES}{slug or 'task'}-{mark_of(task_id)}"


@dataclass(frozen=True)
class Branch:
    """Where a task's earlier runs have left it, here and at the remote."""

    name: str
    local: str = ""
    remote: str = ""


@dataclass(frozen=True)
class Repository:
    git: Git
    # What all of its worktrees share.
    common: Path
    # Of the folder in which the worker was started.
    subfolder: str
    base: str
    remote: str
    base_ref: str
    signs: bool

    @classmethod
    def around(cls, folder: Path, base: str, remote: str, *, merges: bool) -> Self:
        """Refuses all that could be known to fail before a task is taken."""
        places = ("--show-toplevel", "--git-common-dir", "--show-prefix")
        try:
            found = Git(folder)("rev-parse", "--path-format=absolute", *places)
        except GitError as error:
            raise CommandError(f"--worktree needs a git repository here. {error}") from None
        root, common, subfolder = found.split("\n")
        git = _with_an_author(Git(Path(root)))
        base = base or (git.ask("symbolic-ref", "-q", "HEAD") or "").removeprefix(_HEADS)
        needs_branch = merges or bool(remote)
        if needs_branch and not base:
            raise CommandError("No branch is checked out here. Name one with --base.")
        if merges and re.fullmatch(_TASK_BRANCH, base):
            raise CommandError(f"{base} is a task's branch. Name another with --base.")
        base = base or git("rev-parse", "HEAD")
        if remote and remote not in git("remote").splitlines():
            raise CommandError(f"--remote: this repository has no remote named {remote!r}.")
        if needs_branch and git.ask("check-ref-format", _HEADS + base) is None:
            raise CommandError(f"--base: {base!r} is not the name of a branch.")
        is_branch = needs_branch or git.commit_named(_HEADS + base)
        ref = _fetched(remote) + base if remote else _HEADS + base if is_branch else base
        signs = git.ask("config", "--type=bool", "commit.gpgSign") == "true"
        repository = cls(git, Path(common), subfolder, base, remote, ref, signs)
        if not (remote or git.commit_named(ref)):
            raise CommandError(f"--base: this repository has no branch {base!r} with a commit.")
        if git.commit_named(_HEADS + BRANCHES.rstrip("/")):
            raise CommandError(f"Tasks' branches go under {BRANCHES}. Rename the branch `squad`.")
        repository.own_folder.mkdir(exist_ok=True)
        try:
            tip = repository.tip()
        except GitError as error:
            raise CommandError(f"--remote: {base!r} cannot be had from {remote}. {error}") from None
        if signs and git.ask("commit-tree", "-S", "-m", "Trial", f"{tip}^{{tree}}") is None:
            raise CommandError("commit.gpgSign is set, and git cannot sign. Unlock your key first.")
        return repository

    @property
    def own_folder(self) -> Path:
        return self.common / "awareness"

    def alone(self) -> AbstractContextManager[None]:
        """For commands that read all worktrees, which fail on one that is half made or removed."""
        return locks.turn(self.own_folder / "worktrees.lock")

    def turn_to_merge(self, meanwhile: Callable[[], object]) -> AbstractContextManager[None]:
        return locks.turn(self.own_folder / "merge.lock", meanwhile)

    def keeping(self, descriptor: int) -> Self:
        return replace(self, git=self.git.keeping(descriptor))

    def tip(self) -> str:
        """The base as it is now. With a remote, this also fetches the tasks' branches."""
        if self.remote:
            # Into refs of our own, so that it never meets the user's fetch or pull.
            names = (self.base, f"{BRANCHES}*")
            wanted = [f"+{_HEADS}{name}:{_fetched(self.remote)}{name}" for name in names]
            only = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
            with self.alone():
                self.git("fetch", "-q", "--prune", *only, "--", self.remote, *wanted)
        if tip := self.git.commit_named(self.base_ref):
            return tip
        raise GitError(f"The base {self.base!r} is gone.")

    def branch_of(self, task_id: str, title: str) -> Branch:
        """Found by the task's id, since its title may have been edited."""
        homes = {"local": _HEADS} | ({"remote": _fetched(self.remote)} if self.remote else {})
        patterns = [f"{home}{BRANCHES}*-{mark_of(task_id)}" for home in homes.values()]
        branch = Branch(branch_for(task_id, title))
        listed = self.git("for-each-ref", "--format=%(objectname) %(refname)", *patterns)
        for commit, ref in map(str.split, listed.splitlines()):
            place = "local" if ref.startswith(_HEADS) else "remote"
            branch = replace(branch, name=ref.removeprefix(homes[place]), **{place: commit})
        return branch

    def without_strays(self, branch: Branch, accepted: str) -> Branch:
        """Another clone did the task. What a killed worker began here must not land with that."""
        local, git = branch.local, self.git
        if not local or git.is_ancestor(accepted, local) or git.is_ancestor(local, accepted):
            return branch
        with self.alone():
            git("branch", "-m", branch.name, f"{branch.name}-abandoned-{local[:7]}")
        return replace(branch, local="")

    def merge_commit(self, tree: str, tip: str, head: str, message: str) -> str:
        signed = ["-S"] if self.signs else []
        return self.git("commit-tree", *signed, "-p", tip, "-p", head, tree, stdin=message)

    def advance_base(self, commit: str) -> None:
        """Each way fails unless it is a fast-forward, and so if the base has moved meanwhile."""
        if self.remote:
            self._push(f"{commit}:{_HEADS}{self.base}")
            return
        with self.alone():
            checkout = self.git("for-each-ref", "--format=%(worktreepath)", self.base_ref)
            if not checkout:
                self.git("fetch", "-q", "--no-write-fetch-head", ".", f"{commit}:{self.base_ref}")
                return
        # Git refuses this if it would touch a file that has uncommitted work.
        careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
        replace(self.git, folder=Path(checkout))("merge", "-q", *careful, commit)

    def share(self, branch: str) -> None:
        if self.remote:
            self._push(f"{_HEADS}{branch}:{_HEADS}{branch}")

    def drop(self, branch: Branch) -> None:
        """Once the base has all of it. One that cannot be deleted does no harm."""
        self.git.ask("update-ref", "-d", _HEADS + branch.name)
        if branch.remote:
            with contextlib.suppress(GitError):
                self._push(f":{_HEADS}{branch.name}")

    def drop_merged_branches(self) -> None:
        """Those that killed workers have left."""
        merged = (f"--merged={self.base_ref}", "--format=%(refname) %(worktreepath)")
        with self.alone():
            for line in self.git("for-each-ref", *merged, _HEADS + BRANCHES).splitlines():
                if ours := re.fullmatch(f"{_HEADS}({_TASK_BRANCH}) ", line):
                    self.drop(Branch(ours[1]))

    def _push(self, refspec: str) -> None:
        self.git("push", "-q", "--no-follow-tags", "--", self.remote, refspec)


def _fetched(remote: str) -> str:
    return f"refs/awareness/{remote}/"


def _with_an_author(git: Git) -> Git:
    if git.ask("var", "GIT_COMMITTER_IDENT"):
        return git
    nobody = {"NAME": "Awareness worker", "EMAIL": f"awareness@{socket.gethostname()}"}
    variables = {f"GIT_{who}_{x}": y for who in ("AUTHOR", "COMMITTER") for x, y in nobody.items()}
    return replace(git, variables=variables)
