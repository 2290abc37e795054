"""Import files that someone has sent to the server, and that lie in a scratch folder there.

Nothing outside that folder is looked at, whatever the files say: they speak of another machine.
"""

from functools import partial
from pathlib import Path

from awareness.client.importers.notes.places import UploadedPlaces
from awareness.client.importers.notes.syncing import NoteSync
from awareness.client.importers.records import Problem
from awareness.client.importers.run import Run
from awareness.client.importers.sending import Get
from awareness.client.importers.sources import NOTES, Source, find_sources
from awareness.runtime.errors import CommandError

# Within a folder, no reader opens any other file, so no other need be sent. A browser uses these
# patterns too, on a file's path below the chosen folder, in lower case.
READ = (
    r"(^|/)([^./][^/]*\.(md|markdown|mdx|jsonl|jsonl\.zst)|(session-|reminders/)[^/]*\.json"
    r"|opencode\.db(-wal)?|\.project_root)$|^manifest\.json$"
)
UNREAD_FOLDERS = r"(^|/)(\.[^/]*|node_modules|__pycache__|venv|site-packages)/"
# SQLite reads these along with their database.
_BESIDE_A_DATABASE = (".db-wal", ".db-shm")


class Uploaded:
    """Each file and folder in `top` is read as if the command had been given its path."""

    def __init__(self, top: Path, zone: str) -> None:
        self._top, self._zone = top, zone
        self.sources: list[Source] = []
        # Files that were chosen together may link to each other, as those of a folder do.
        self._notes: dict[Path, list[Source]] = {}
        for path in sorted(top.iterdir(), key=lambda each: (each.stat().st_mtime, each)):
            found = [] if path.name.endswith(_BESIDE_A_DATABASE) else self._found_in(path)
            self.sources += found
            if notes := [each for each in found if each.kind == NOTES]:
                self._notes.setdefault(path if path.is_dir() else top, []).extend(notes)

    def bring(self, run: Run, get: Get) -> None:
        run.bring([each for each in self.sources if each.kind != NOTES])
        for folder, notes in self._notes.items():
            run.sync(NoteSync(get, UploadedPlaces(self._top), folder, None, self._zone), notes)

    def _found_in(self, path: Path) -> list[Source]:
        try:
            found = find_sources(path, self._zone, is_upload=True)
            cause = "it holds no transcript, Macrodata folder, Markdown or export"
        except CommandError as error:
            found, cause = [], str(error).replace(str(path), "it", 1)
        return found or [Source("Unknown", path, 0, partial(iter, [Problem(str(path), cause)]))]
