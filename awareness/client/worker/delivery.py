"""Work in a worktree: start from all that the task builds on, commit, and land on the base."""

import contextlib
import time
from pathlib import Path

from awareness.client.git.commands import GitError
from awareness.client.git.repository import Branch, Repository
from awareness.client.git.worktree import Conflict, Head, Worktree
from awareness.client.worker.agent import Agent
from awareness.client.worker.claim import Claim, Ending, NeedsReview
from awareness.client.worker.options import Options
from awareness.client.worker.processes import Processes
from awareness.client.worker.prompt import quoted
from awareness.client.worker.work import Setback, Work
from awareness.core.text import one_spaced

# A lock of the user's own git, or of another push, is soon gone.
_TRIES_TO_LAND, _PAUSE_SECONDS = 2, 0.5
_FILES_NAMED = 50
_INTERRUPTED = ("lapsed", "open", "mergeable", "blocked")


def commit_message(title: str, task_id: str, body: str = "") -> str:
    return "\n\n".join(filter(None, [one_spaced(title), body, f"Awareness-Task: {task_id}\n"]))


class Delivery(Work):
    def __init__(
        self,
        claim: Claim,
        options: Options,
        agent: Agent,
        processes: Processes,
        repository: Repository,
        place: Path,
    ) -> None:
        super().__init__(claim, options, agent, processes)
        self.task, self.repository = claim.task, repository
        self._tip = repository.tip()
        self._branch: Branch = repository.branch_of(self.task["id"], self.task["title"])
        self.worktree = Worktree(repository, place, self._branch.name)
        # By commit, with what to call each.
        self._needs = {x["commit"]: f"“{x['title']}”" for x in claim.reply.get("builds_on", [])}
        self._to_merge: dict[str, str] = {}
        self._conflict: Conflict | None = None
        self._conflicted: set[str] = set()
        self._head = Head("", "")
        # The trees that have none of the agent's work, and the last one that passed the check.
        self._untouched: set[str] = set()
        self._passed = ""
        self._ignored: list[str] = []
        # Its work was approved, or was about to land when its worker died.
        self._accepted: str = self.task.get("commit", "") if self.task.get("awaits_merge") else ""
        self._is_merged = False

    def carry_out(self) -> Ending:
        try:
            ending = super().carry_out()
        except Ending as early:
            ending = early
        except BaseException:
            with contextlib.suppress(GitError, OSError):
                self.worktree.salvage(self._message(), self._conflict)
            raise
        self._is_merged = ending.stage == "merged"
        if self._head.commit and not self._is_merged:
            self._leave_branch(ending)
        return ending

    def clear(self) -> None:
        self.worktree.remove()
        if self._is_merged:
            self.repository.drop(self._branch)

    def begin(self) -> Setback | None:
        claim, git = self.claim, self.repository.git
        is_accepted = bool(self._accepted and git.commit_named(self._accepted))
        claim.note(branch=self._branch.name)
        claim.enter("merging" if is_accepted else "running")
        if is_accepted:
            self._resume()
            self._branch = self.repository.without_strays(self._branch, self._accepted)
        branch = self._branch
        for commit, name in self._needs.items():
            if not git.commit_named(commit):
                reason = f"This repository lacks the change of {name}, commit {commit[:12]}."
                raise Ending("blocked", f"{reason} Workers in other clones need --remote.")
        start = branch.local or branch.remote or (self._accepted if is_accepted else self._tip)
        self.worktree.create(None if branch.local else start)
        inner = self.worktree.path / self.repository.subfolder
        self.folder = inner if inner.is_dir() else self.worktree.path
        self._head = self.worktree.head()
        wanted = {branch.remote: "its copy at the remote"}
        wanted |= {} if is_accepted else {self._tip: self.repository.base, **self._needs}
        self._to_merge = {x: y for x, y in wanted.items() if x and not git.is_ancestor(x, start)}
        if is_accepted:
            return None
        first = Setback("", "")
        try:
            self._merge_foundations()
        except Setback as conflict:
            first = conflict
        if not self._has_unjudged_work():
            self._untouched.add(self._head.tree)
        if start != self._tip:
            # To take an earlier run's change out again is to have done nothing.
            self._untouched.add(self.worktree.tree_of(self._tip))
        return first

    def before_turn(self) -> None:
        self.worktree.lend()

    def after_turn(self) -> None:
        conflict = self._conflict
        if conflict and (left := self.worktree.unsettled(conflict, vouched=self.vouched)):
            raise _conflict_in(left, "is not settled", costs_attempt=True)
        self._conflict = None
        self._ignored = self.worktree.save(self._message())
        self._head = self.worktree.head()
        if self._ignored:
            # Or the check could pass thanks to a file that never lands.
            self.worktree.discard(self._ignored)
            self.claim.log.add(f"\n{self._about_the_ignored()}\n")

    def has_changed(self) -> bool:
        return self._head.tree not in self._untouched

    def finish(self) -> Ending:
        self._merge_foundations()
        self._describe_branch()
        if self.turns:
            self._check_once()
        if self.options.merge and not self._needs_review():
            self.claim.show("merging")
            with self.repository.turn_to_merge(self.claim.require):
                return self._land()
        return Ending("done", result=self.result)

    def _needs_review(self) -> bool:
        if not (self.task.get("review") and self.turns):
            return False
        # If it was waived meanwhile, the task would be done and never merged.
        self.claim.enter("checking")
        return bool(self.claim.latest.get("review"))

    def _about_the_ignored(self) -> str:
        listed = quoted("\n".join(self._ignored[:_FILES_NAMED]))
        return f"Git ignores these, so they were not committed, and are now removed:\n\n{listed}"

    def _resume(self) -> None:
        """Take over what the run that did the work has said."""
        earlier = [run for run in self.claim.read("runs") if run.get("commit")]
        self.result = next((run["answer"] for run in reversed(earlier) if "answer" in run), "")
        self.claim.note(answer=self.result, commit=self._accepted)

    def _has_unjudged_work(self) -> bool:
        """An agent that was cut off may have finished, and have left the next nothing to do."""
        if not (self._branch.local or self._branch.remote) or not self._describe_branch():
            return False
        earlier = self.claim.read("runs")[:-1]
        return bool(earlier) and earlier[-1].get("outcome") in _INTERRUPTED

    def _merge_foundations(self) -> None:
        # Those that merge cleanly go first, so that the agent sees them while it settles the rest.
        if len(self._to_merge) > 1:
            for commit, name in self._to_merge.items():
                if self.worktree.merge(commit, self._merging(name)):
                    self.worktree.abandon_merge()
        for commit, name in [*self._to_merge.items()]:
            self._merge(commit, name)
            del self._to_merge[commit]

    def _merge(self, commit: str, name: str) -> None:
        self._conflict = self.worktree.merge(commit, self._merging(name))
        self._head = self.worktree.head()
        if self._conflict:
            # The agent was given this one before, and called the merge off.
            is_old = commit in self._conflicted
            self._conflicted.add(commit)
            files = [*self._conflict.files]
            raise _conflict_in(files, f"came of merging {name}", costs_attempt=is_old)

    def _merging(self, name: str) -> str:
        return one_spaced(f"Merge {name} into {self._branch.name}")

    def _check_once(self, merged_with: str = "") -> None:
        if self.options.check and self._head.tree != self._passed:
            try:
                self.check(merged_with=merged_with)
            except Setback as setback:
                if self._ignored:
                    setback.advice += f"\n\n{self._about_the_ignored()}"
                raise
            finally:
                self.worktree.tidy()
            self._passed = self._head.tree

    def _land(self) -> Ending:
        repository, git, work = self.repository, self.repository.git, self._head.commit
        refusals, error = 0, ""
        try:
            while refusals < _TRIES_TO_LAND:
                tip, self._tip = self._tip, repository.tip()
                if self._is_landed(work):
                    return Ending("done", result=self.result, stage="merged")
                if error and tip == self._tip:
                    refusals += 1
                    time.sleep(_PAUSE_SECONDS)
                self._check_merged()
                title = f"Merge task: {self.task['title']}"
                message = commit_message(title, self.task["id"], self.result)
                merge = repository.merge_commit(self._head.tree, self._tip, work, message)
                self.claim.note(commit=work)
                self.claim.require()
                self.claim.enter("landing")
                self.claim.require_lease()
                try:
                    repository.advance_base(merge)
                except GitError as refusal:
                    error = str(refusal)
                    # A push can fail after the remote has taken it.
                    if not git.is_ancestor(merge, repository.tip()):
                        self.claim.enter("merging")
                        continue
                self.claim.note(merge_commit=merge)
                return Ending("done", result=self.result, stage="merged")
        except NeedsReview:
            # A review was asked for while the agent worked.
            return Ending("done", result=self.result)
        except GitError as fault:
            error = str(fault)
        return Ending("blocked", error, self.result, stage="unmerged")

    def _is_landed(self, work: str) -> bool:
        git = self.repository.git
        return any(git.is_ancestor(each, self._tip) for each in {work, self._accepted} if each)

    def _check_merged(self) -> None:
        base = self.repository.base
        try:
            self._merge(self._tip, base)
            self._check_once(merged_with=base)
        except Setback:
            # An agent that now takes its change out again has done nothing.
            self._untouched = {self.worktree.tree_of(self._tip)}
            raise

    def _describe_branch(self) -> bool:
        commits, files = self.worktree.own_work([self._tip, *self._needs])
        self.claim.note(commit=self._head.commit, commits=commits, files=files)
        return bool(commits)

    def _leave_branch(self, ending: Ending) -> None:
        """So that a retry, a dependant or a reviewer finds it, on any machine."""
        try:
            if ending.status != "done":
                self.worktree.salvage(self._message(), self._conflict)
                self._head = self.worktree.head()
                self._describe_branch()
            self.claim.require_lease()
            self.repository.share(self._branch.name)
        except (GitError, OSError) as error:
            if ending.status == "done":
                raise
            self.claim.say(f"The branch may lack the last of this run. {error}")

    def _message(self) -> str:
        return commit_message(self.task["title"], self.task["id"], self.result)


def _conflict_in(files: list[str], story: str, *, costs_attempt: bool) -> Setback:
    advice = (
        f"A merge conflict {story}. Edit these files so that both sides' intent is kept and no "
        "conflict marker is left, and see that the task itself is carried out:"
    )
    listed = "\n".join(files[:_FILES_NAMED])
    reason = f"A conflict in {', '.join(files[:3])} {story}."
    return Setback(f"{advice}\n\n{quoted(listed)}", reason, costs_attempt=costs_attempt)
