"""How long raw conversations are kept."""

from typing import Self

from awareness.core.errors import Invalid
from awareness.protocol.fields import Flag, Input, Number
from awareness.workflows.retention import MOST_DAYS
from memories.events.expiry import LEAST_DAYS


class RetentionInput(Input):
    days = Number(
        min_value=LEAST_DAYS,
        max_value=MOST_DAYS,
        allow_null=True,
        help_text="Null keeps them for ever.",
    )
    dry_run = Flag(default=False, help_text="Only say how much would go.")

    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        given = super().parse(data, within=within)
        # A misspelt dry_run would delete, and a misspelt days would lift the limit.
        if unknown := sorted(given._raw.keys() - cls.fields.keys()):
            raise Invalid(f"{unknown[0][:60]}: unknown. Send days, and perhaps dry_run.")
        if given.days is None and given._raw.get("days", "") is not None:
            raise Invalid("days: required. Send a number, or null to keep conversations for ever.")
        return given
