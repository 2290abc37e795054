"""How an upload stands, in words."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from awareness.archive.models import Upload
from awareness.client.importers.tally import lines_of

PROBLEMS_SHOWN = 20
# A part takes less than this, on all but the slowest links.
_STALLED_AFTER = timedelta(seconds=20)

State = Upload.State


@dataclass(frozen=True)
class Status:
    upload: Upload

    @property
    def badge(self) -> tuple[str, str]:
        """Its words and its tone."""
        upload = self.upload
        match upload.state:
            case State.ARRIVING:
                return ("Paused", "warning") if self.is_stalled else ("Sending", "doing")
            case State.WAITING:
                return "Waiting", "doing"
            case State.RUNNING:
                return "Counting" if upload.dry_run else "Importing", "doing"
            case State.STOPPED:
                return "Stopped", "danger"
        if not upload.report["skipped"]:
            return "Counted" if upload.dry_run else "Done", "good"
        if any(upload.report[each] for each in ("added", "updated", "known", "deleted")):
            return f"{'Counted' if upload.dry_run else 'Done'}, with faults", "warning"
        return "Nothing could be read", "danger"

    @property
    def is_stalled(self) -> bool:
        return timezone.now() - self.upload.touched_at > _STALLED_AFTER

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [*lines_of(self.upload.report)] if self.upload.report else []

    @property
    def problems(self) -> list[dict[str, Any]]:
        return list(self.upload.report.get("problems", [])[:PROBLEMS_SHOWN])

    @property
    def has_more_problems(self) -> bool:
        return len(self.upload.report.get("problems", [])) > PROBLEMS_SHOWN
