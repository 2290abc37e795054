"""What a caller could do to a task as it stands, found by the checks that would refuse it."""

from dataclasses import dataclass, replace

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Refusal
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import leading, moves
from squads.board.intents import Move
from squads.board.obstacles import Loss, obstacle_to
from squads.board.transitions import SETTLED, Status, moves_from
from squads.models import Task


@dataclass(frozen=True)
class Offer:
    # What stands in the way, unless the caller overrules it.
    obstacle: Loss | None = None


@dataclass(frozen=True)
class Offers:
    caller: Caller
    memory: Memory
    task: Task
    role: str

    def decisions(self) -> dict[str, Offer]:
        """By name: approve, reject, retry, cancel, dismiss, answer and attest."""
        if not self.caller.may(Right.WRITE):
            return {}
        task, word = self.task, leading.Word(Origin(agent_role=self.role), "Any reason.")
        found: dict[str, Offer] = {}
        for name, plan in leading.PLANS.items():
            try:
                offer = self._offer(plan(self.caller, self.memory, word, task))
            except Refusal:
                continue
            found |= {name: offer} if offer else {}
        others = {
            "dismiss": leading.can_be_dismissed(task),
            "answer": leading.is_answered_by(task, self.caller, word),
            "attest": self._can_attest(),
        }
        return found | {name: Offer() for name, is_possible in others.items() if is_possible}

    def moves(self) -> dict[Status, Offer]:
        if not self.caller.may(Right.WRITE):
            return {}
        was = self.task.status
        wanted = {x: moves.held_back(Move(x, expected=was), self.task) for x in moves_from(was)}
        return {status: offer for status, move in wanted.items() if (offer := self._offer(move))}

    def _offer(self, move: Move) -> Offer | None:
        loss = self._obstacle(move)
        return None if loss and self._obstacle(replace(move, force=True)) else Offer(loss)

    def _obstacle(self, move: Move) -> Loss | None:
        return obstacle_to(self.memory, self.task, move, self.caller, self.role)

    def _can_attest(self) -> bool:
        task = self.task
        has_work = task.finished_at is not None and task.stage not in SETTLED
        is_own = task.holder_role.casefold() == self.role.casefold()
        return has_work and not (task.verified_by or is_own)
