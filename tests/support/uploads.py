"""Send files to the Import page as its script does."""

import json
import time

from django.core.files.uploadedfile import SimpleUploadedFile

from awareness.archive.uploads import receiving
from awareness.archive.uploads.listing import Listed
from awareness.dashboard.importing import running
from memories.models import Memory


def begin_an_upload(agent, name):
    """Of one byte, which has yet to arrive."""
    memory = Memory.across_tenants.get(id=agent.ok("GET", "")["id"])
    files = [Listed(f"{name}.md", 1, 0)]
    return str(receiving.begin(agent.caller, memory, files, "UTC", dry_run=False).id)


def as_chosen(folder):
    """A folder's files, under the names that a browser gives them."""
    files = sorted(each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder.parent)): each.read_bytes() for each in files}


class Sender:
    def __init__(self, agent, files, *, modified=None, dry_run=False):
        contents = [x.encode() if isinstance(x, str) else x for x in files.values()]
        saved_at = 1000 * (modified or time.time())
        listing = [[name, len(x), saved_at] for name, x in zip(files, contents, strict=True)]
        self.browser, self.stream = agent.browser(), b"".join(contents)
        self.page = f"/memories/{agent.memory_id}/import"
        self.form = {"files": json.dumps(listing), "dry_run": dry_run}

    def begin(self):
        self.next = self.browser.post(f"{self.page}/uploads", self.form).json()
        self.address = f"{self.page}/uploads/{self.next['id']}"
        return self

    def post_part(self, start, end, **fields):
        part = SimpleUploadedFile("blob", self.stream[start:end])
        return self.browser.post(f"{self.address}/parts", {"start": start, "part": part, **fields})

    def send_next(self, **fields):
        self.next = self.post_part(self.next["start"], self.next["end"], **fields).json()

    def send_rest(self):
        while self.next["start"] < self.next["end"]:
            self.send_next()
        return self

    def finish(self):
        self.send_rest()
        running.import_waiting()
        return self.browser.get(f"{self.address}/report").json()

    def shown(self):
        return self.browser.get(self.page).text


def upload(agent, files, **options):
    """Returns the report."""
    return Sender(agent, files, **options).begin().finish()
