"""What a deletion did, and what it left, as clients read it."""

from collections.abc import Iterable
from typing import TypedDict

from memories.lineage.report import EXPLANATIONS, Item, Reason, Report

MOST_LISTED = 200


class ItemReply(TypedDict):
    type: str
    id: str


class RemainingReply(ItemReply):
    reason: str
    why: str


class Totals(TypedDict):
    removed: int
    changed: int
    restored: int
    remaining: int


class LineageReply(TypedDict, total=False):
    """Left out when nothing was derived, and nothing is in doubt."""

    removed: list[ItemReply]
    changed: list[ItemReply]
    restored: list[ItemReply]
    remaining: list[RemainingReply]
    # A list may have been cut short.
    totals: Totals


def describe_report(report: Report, most: int = MOST_LISTED) -> LineageReply:
    def listed(items: Iterable[Item]) -> list[ItemReply]:
        return [ItemReply(type=each.type, id=str(each.id)) for each in sorted(items)[:most]]

    if not (report.removed or report.changed or report.restored or report.remaining):
        return LineageReply()
    # What is known to hold the words comes before what only may.
    left = sorted(report.remaining.items(), key=lambda each: ([*Reason].index(each[1]), each[0]))
    return LineageReply(
        removed=listed(report.removed),
        changed=listed(report.changed),
        restored=listed(report.restored),
        remaining=[
            RemainingReply(type=item.type, id=str(item.id), reason=why, why=EXPLANATIONS[why])
            for item, why in left[:most]
        ],
        totals=Totals(
            removed=len(report.removed),
            changed=len(report.changed),
            restored=len(report.restored),
            remaining=len(report.remaining),
        ),
    )
