"""Where notes lie, in words that hold in other checkouts and on other machines.

A file has an address on its machine, `machine:DIGEST/its/path`. In a repository it has more:
`root:COMMIT/path` and `origin:DIGEST/path`, which every clone and worktree shares.
"""

import shutil
from functools import cache, cached_property
from pathlib import Path

from awareness.client.code.branches import Branches
from awareness.client.git import identity
from awareness.client.git.commands import Git
from awareness.client.git.place import head_of
from awareness.client.importers.notes.known import Trail
from awareness.core.cleaning import clean_text
from awareness.core.ids import digest
from awareness.core.redaction import identifier
from awareness.runtime.checkouts import checkout_around, project_root

# Every upload counts as being from this one machine.
UPLOADS = "machine:uploads"


def short_digest(*parts: object) -> str:
    return digest(*parts)[:16]


def is_shared(address: str) -> bool:
    return not address.startswith("machine:")


def is_uploaded(trail: Trail) -> bool:
    """Whether its file is known from uploads alone, which do not say where a file lies."""
    return {each.partition("/")[0] for each in trail.addresses} == {UPLOADS}


class Place:
    """This machine, for the files that are in no repository."""

    def __init__(self, machine: str, top: Path = Path("/")) -> None:
        self.machine, self.top = machine, top
        self.id = short_digest(machine, top)
        self.root = top
        # What the addresses in all of a repository's clones start with.
        self.marks: list[str] = []
        self.commit, self.branch, self.is_on_default = "", short_digest(""), True

    def addresses(self, path: Path) -> list[str]:
        within = path.relative_to(self.top)
        shared = [f"{mark}/{within}" for mark in self.marks]
        own = f"{self.machine}{self.root / within}"
        return [str(identifier(clean_text(each))) for each in (*shared, own)]

    def is_foreign(self, trail: Trail) -> bool:
        """Whether the file was in another repository, even if that one lay here then."""
        return False

    def has_deleted(self, path: Path, trail: Trail) -> bool:
        """Of a file that is not there."""
        return True

    def has_brought_back(self, path: Path, trail: Trail) -> bool:
        """Of a file that was deleted, and is here as it was. This may be only an old copy."""
        return trail.gone_from == self.id or not trail.addresses

    def is_behind(self, path: Path, trail: Trail) -> bool:
        """Whether what is here is older than what the card was given."""
        return self.id not in trail.seen and path.stat().st_mtime < trail.modified


class Checkout(Place):
    def __init__(self, machine: str, top: Path) -> None:
        super().__init__(machine, top)
        self.root, self.git = project_root(top), Git(top, options=["--literal-pathspecs"])
        self._commit_named = cache(self.git.commit_named)
        self.commit, branch = head_of(top)
        self.branch, self._default = short_digest(branch), ""
        if self.commit and shutil.which("git"):
            first, origin = identity.first_commit(self.git), identity.origin_of(self.git)
            marks = (first and f"root:{first[:16]}", origin and f"origin:{short_digest(origin)}")
            self.marks = [each for each in marks if each]
            self._default = Branches(top).default
            self.is_on_default = self._default in ("", branch)
        else:
            self.commit = ""

    @cached_property
    def names(self) -> list[str]:
        """Of its folder, and of the folders of its repository's other checkouts."""
        others = identity.checkouts_of(self.git) if self.commit else []
        return list(dict.fromkeys(each.name for each in (self.root, self.top, *others)))

    def is_foreign(self, trail: Trail) -> bool:
        marks = {each.partition("/")[0] for each in trail.addresses}
        roots = [x.removeprefix("root:") for x in marks if x.startswith("root:")]
        if not roots or marks & {*self.marks} or not any(x.startswith("root:") for x in self.marks):
            return False
        # A first commit that was amended is still there.
        return not any(map(self._commit_named, roots))

    def has_deleted(self, path: Path, trail: Trail) -> bool:
        """It may instead be on another branch, or be newer than this clone."""
        if not self.commit:
            return True
        name, seen = str(path.relative_to(self.top)), trail.seen.get(self.id, "")
        is_merged, is_elsewhere = name in self._on_default, trail.seen.keys() - {self.id}
        if name in self._left_out or (is_merged and is_elsewhere and not self.is_on_default):
            return False
        if seen.startswith(self.branch):
            return True
        was_here = self._last_change(path) is not None
        return was_here and bool(seen or not (is_merged or self.is_behind(path, trail)))

    def has_brought_back(self, path: Path, trail: Trail) -> bool:
        if super().has_brought_back(path, trail) or not (self.commit and trail.gone_at):
            return True
        if self.is_on_default and not trail.gone_for_all:
            return True
        since = f"{trail.gone_at}..HEAD"
        is_later = self.git.is_ancestor(trail.gone_at, self.commit)
        return is_later and bool(self.git.ask("rev-list", "-1", since, "--", str(path)))

    def is_behind(self, path: Path, trail: Trail) -> bool:
        # A clone's files have the time at which it was made.
        if not (self.commit and trail.commit) or self.git.is_ancestor(trail.commit, self.commit):
            return False
        last = self._last_change(path)
        if not last or self.git.ask("--no-optional-locks", "status", "-s", "--", str(path)):
            return False
        commit, time = last
        if self._commit_named(trail.commit):
            return self.git.is_ancestor(commit, trail.commit)
        return time <= trail.modified

    def _last_change(self, path: Path) -> tuple[str, int] | None:
        found = self.git.ask("rev-list", "-1", "--timestamp", "HEAD", "--", str(path))
        time, _, commit = (found or "").partition(" ")
        return (commit, int(time)) if commit else None

    @cached_property
    def _on_default(self) -> set[str]:
        tips = identity.tips_of(self.git, self._default)[:1]
        return {x for tip in tips for x in self.git.paths("ls-tree", "-rz", "--name-only", tip)}

    @cached_property
    def _left_out(self) -> set[str]:
        """By a sparse checkout."""
        listed = (self.git.ask("ls-files", "-tz") or "").split("\0")
        return {each[2:] for each in listed if each.startswith("S ")}


class Places:
    """Those that one import has met."""

    is_upload = False

    def __init__(self, machine_secret: str) -> None:
        self.machine = Place(f"machine:{short_digest(machine_secret, 'notes')}")
        self._of_folder: dict[Path, Place] = {}
        self._checkouts: dict[Path, Checkout] = {}

    def of(self, folder: Path) -> Place:
        if folder not in self._of_folder:
            top = checkout_around(folder)
            if top and top not in self._checkouts:
                self._checkouts[top] = Checkout(self.machine.machine, top)
            self._of_folder[folder] = self._checkouts[top] if top else self.machine
        return self._of_folder[folder]

    def locate(self, trail: Trail) -> tuple[Place, Path] | None:
        """Where a card's file would be. None if that is out of this import's sight."""
        parts = [each.partition("/") for each in trail.addresses]
        inside = [(x, Path(y)) for x, _, y in parts if _stays_inside(y)]
        for checkout in self._checkouts.values():
            if within := next((y for x, y in inside if x in checkout.marks), None):
                return checkout, checkout.top / within
        own = ["/" / y for x, y in inside if x == self.machine.machine]
        if not own:
            return None
        for checkout in self._checkouts.values():
            if own[0].is_relative_to(checkout.root) and not checkout.is_foreign(trail):
                path = checkout.top / own[0].relative_to(checkout.root)
                if checkout_around(path.parent) == checkout.top:
                    return checkout, path
        # Only an import of that other repository can tell a deletion from another branch.
        is_in_repository = any(map(is_shared, trail.addresses))
        if is_in_repository and any(checkout_around(each.parent) for each in own):
            return None
        return self.machine, own[0]


class UploadedPlaces(Places):
    """An upload shows some files, and says nothing of those that it lacks."""

    is_upload = True

    def __init__(self, top: Path) -> None:
        self.machine = Place(UPLOADS, top)
        self.machine.root = Path("/")

    def of(self, folder: Path) -> Place:
        return self.machine

    def locate(self, trail: Trail) -> None:
        return None


def is_missing(path: Path) -> bool:
    """What cannot be looked at may well be there."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _stays_inside(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")
