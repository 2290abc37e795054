"""How long a workspace keeps raw conversations: first what would go, and then the choice."""

from django.http import HttpResponse

from awareness.dashboard.pages import workspace_page
from awareness.dashboard.visits import Visit
from awareness.protocol.retention import RetentionInput
from awareness.workflows import retention


@workspace_page
def choose(visit: Visit) -> HttpResponse:
    now = {"days": retention.days_kept(visit.caller)}
    if visit.posted:
        visit.expect(now, what="changed how long conversations are kept")
        retention.choose(visit.caller, _days_in(visit.form))
        return visit.done("Saved.", "retention")
    days = _days_in(visit.query)
    expiring = retention.foresee(visit.caller, days) if days else None
    return visit.render("retention", now=now, days=days, expiring=expiring)


def _days_in(sent: dict[str, str]) -> int | None:
    return RetentionInput.parse({"days": sent.get("days") or None}).days
