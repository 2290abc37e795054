"""Each worktree in use has a locked file in the repository. One that is unlocked was abandoned."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO

from awareness.client.connections import Refused
from awareness.client.git.commands import GitError
from awareness.client.git.repository import Repository, mark_of
from awareness.client.git.worktree import Worktree
from awareness.client.worker.calls import Board
from awareness.client.worker.claim import POLL_SECONDS, Claim
from awareness.client.worker.delivery import commit_message
from awareness.client.worker.processes import GRACE_SECONDS
from awareness.runtime.locks import try_lock
from awareness.runtime.private_files import unusable, write_private

# Time enough for a live worker to notice that it has lost a task, and to clear up by itself.
_PATIENCE_SECONDS = 2 * (POLL_SECONDS + GRACE_SECONDS)


@dataclass(frozen=True)
class Trace:
    task_id: str
    title: str
    place: str
    # The board that the claim is on, and what proves it.
    board: str
    proof: dict[str, str]


class Traces:
    def __init__(self, repository: Repository, board: Board, data: Path) -> None:
        self._repository, self._board = repository, board
        self._address = board.server.origin + board.server.tasks_path
        root = repository.git.folder
        name = f"{root.name}-{sha256(bytes(repository.common)).hexdigest()[:8]}"
        inside = data.is_relative_to(root)
        self._home = root.with_name(f"{name}-worktrees") if inside else data / "worktrees" / name
        try:
            self._home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unusable(self._home, error) from None

    @contextlib.contextmanager
    def leave(self, claim: Claim) -> Iterator[tuple[Path, int]]:
        """Gives the place for the task's worktree, and the descriptor that holds the lock."""
        task, mark = claim.task, mark_of(claim.task["id"])
        place = self._home / f"{mark}-{os.urandom(3).hex()}"
        trace = Trace(task["id"], task["title"], str(place), self._address, claim.proof)
        path = self._repository.own_folder / f"{place.name}.json"
        draft = path.with_suffix(".draft")
        write_private(draft, json.dumps(asdict(trace)), sync=False)
        with draft.open() as file:
            try_lock(file)
            draft.rename(path)
            try:
                for earlier in self._repository.own_folder.glob(f"{mark}-*.json"):
                    if earlier != path:
                        self._displace(earlier, claim)
                yield place, file.fileno()
            finally:
                path.unlink(missing_ok=True)

    def clear_abandoned(self) -> None:
        """Save a killed worker's work, and free its task without waiting for the lease."""
        for path in self._repository.own_folder.glob("*.json"):
            with contextlib.suppress(FileNotFoundError), path.open() as file:
                if try_lock(file) and (trace := self._clear(path, file)):
                    self._hand_back(trace)

    def _displace(self, path: Path, claim: Claim) -> None:
        """The task's last holder may be dead, about to stop, or suspended."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with contextlib.suppress(FileNotFoundError), path.open() as file:
            while path.exists() and not try_lock(file) and time.monotonic() < deadline:
                claim.require()
                time.sleep(0.05)
            self._clear(path, file)

    def _clear(self, path: Path, file: IO[str]) -> Trace | None:
        trace = None
        # A power cut may have left the file empty.
        with contextlib.suppress(ValueError):
            trace = Trace(**json.load(file)) if path.exists() else None
        place = Path(trace.place).with_name(path.stem) if trace else self._home / path.stem
        branch = self._repository.branch_of(path.stem.partition("-")[0], "")
        worktree = Worktree(self._repository, place, branch.name)
        if trace:
            with contextlib.suppress(GitError, OSError):
                worktree.salvage(commit_message(trace.title, trace.task_id))
        worktree.remove()
        path.unlink(missing_ok=True)
        return trace

    def _hand_back(self, trace: Trace) -> None:
        if trace.board == self._address:
            move = {"status": "open", "reason": f"{trace.proof['agent_role']} was killed."}
            with contextlib.suppress(Refused):
                self._board.attempt("PATCH", f"/{trace.task_id}", move | trace.proof)
