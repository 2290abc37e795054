"""The paths that a memory's events and cards name."""

from django.db import models

from memories.models.events import CascadingRow


class KnownPath(CascadingRow):
    """Triggers on the events keep these, so that paths are listed without reading any event.

    Two writers at once may both add one. A unique key would make them wait for each other.
    """

    # In the order of bytes, a folder's files follow each other in the index.
    path = models.TextField(db_collation="C")

    class Meta:
        indexes = [models.Index(fields=["memory", "path"], name="known_path")]
