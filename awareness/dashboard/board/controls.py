"""The controls that a person is offered for one task, on the board and on Needs you."""

from dataclasses import dataclass
from functools import cached_property

from awareness.dashboard.board import seen, wording
from awareness.dashboard.visits import MemoryVisit
from squads.board.offers import Offer, Offers
from squads.board.transitions import FREE, Status
from squads.models import Task


@dataclass(frozen=True)
class Controls:
    visit: MemoryVisit
    task: Task

    @cached_property
    def decisions(self) -> dict[str, Offer]:
        return self._offers.decisions()

    @cached_property
    def moves(self) -> dict[Status, Offer]:
        return self._offers.moves()

    @property
    def can_reopen(self) -> bool:
        """Where Retry or Reject is offered, that is the way to open it again."""
        has_better = self.decisions.keys() & {"retry", "reject"}
        return bool(self.moves.keys() & set(FREE)) and not has_better

    @property
    def overruling(self) -> str:
        losses = (offer.obstacle for offer in self.moves.values())
        labels = {wording.OVERRULINGS[each] for each in losses if each in wording.OVERRULINGS}
        return " · ".join(sorted(labels))

    @property
    def form_id(self) -> str:
        return f"decide-{self.task.id}"

    @property
    def shown(self) -> dict[str, str]:
        return seen.standing_of(self.task) | seen.question_of(self.task) | seen.words_of(self.task)

    @property
    def _offers(self) -> Offers:
        return Offers(self.visit.caller, self.visit.memory, self.task, seen.role_of(self.visit))
