"""A memory as a project's would be after months, written once by the release and then copied."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import cycle, pairwise

from awareness.runtime.folders import DataFolder
from tests.benchmarks.report import note
from tests.benchmarks.service import (
    CHECKOUT,
    FOLDER,
    kept_server,
    loaded,
    tenant,
    wait_until_idle,
    wait_until_indexed,
    wait_until_scored,
)
from tests.support.databases import query
from tests.support.server import Account, Server

RELEASE = "2c93617"
EVENTS = 10_000
CARDS_PER_EVENT = 0.03
CATEGORIES = [
    *("decision", "pitfall", "problem_solution", "key_point", "decision"),
    *("workflow", "insight", "pitfall", "personal_preference", "important_detail"),
]
_READY = "ready.txt"


@dataclass(frozen=True)
class Running:
    server: Server
    memory: Account

    def settle(self):
        wait_until_indexed(self.memory)
        wait_until_idle(self.server)


def release_checkout():
    """The release's code, with its own dependencies."""
    folder = FOLDER / RELEASE
    if not (folder / ".venv/installed").exists():
        note(f"Installing {RELEASE}")
        folder.mkdir(parents=True, exist_ok=True)
        code = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        subprocess.run(["tar", "x"], input=code, cwd=folder, check=True)
        subprocess.run(["make", ".venv/installed"], cwd=folder, check=True, capture_output=True)
    return folder


def remarks(turns):
    """What users said in a few sentences, each once."""
    said = (each.text.strip() for each in turns if each.actor == "user")
    return list(dict.fromkeys(text for text in said if 80 <= len(text) <= 500))


class LivedIn:
    def __init__(self, work, size, release=None):
        self.work, self.size = work, size
        self.release = release or release_checkout()

    def under_release(self):
        return _running_copy(self._written(), "running-release", self.release)

    def under_this_code(self):
        return _running_copy(self._upgraded(), "running-current", CHECKOUT)

    def _written(self):
        name = f"lived-in-{self.size}"
        if not (FOLDER / name / _READY).exists():
            options = {"cache_vectors": True, "build_indexes": False, "checkout": self.release}
            with kept_server(name, **options) as server:
                memory = loaded(tenant(server, "owner"), self.work.events(self.size))
                cards = max(round(self.size * CARDS_PER_EVENT), len(CATEGORIES))
                # Finished tasks come last, so an interrupted run that has them has it all.
                if not memory.board("limit=1")["totals"]["done"]:
                    _add_knowledge(memory, remarks(self.work.turns[: self.size]), cards)
                wait_until_indexed(memory, settled=False)
            _finish(name, memory.memory_id, self.release)
        return name

    def _upgraded(self):
        """Kept until a migration changes."""
        migrations = sorted(CHECKOUT.glob("[!.]*/migrations/*.py"))
        migrations += sorted(CHECKOUT.glob("awareness/*/migrations/*.py"))
        digest = sha256(b"".join(file.read_bytes() for file in migrations)).hexdigest()[:8]
        written = self._written()
        name = f"{written}-upgraded-{digest}"
        if not (FOLDER / name / _READY).exists():
            note("Upgrading a copy of the release's data folder")
            for earlier in FOLDER.glob(f"{written}-upgraded-*"):
                shutil.rmtree(earlier)
            _finish(name, _copy(written, name), CHECKOUT)
        return name


def _add_knowledge(memory, texts, count):
    """Cards from remarks all over its history, and a graph, skills, risks and tasks from those."""
    texts = texts[:: len(texts) // count][:count]
    cards = [
        {"title": text[:60], "summary": text, "category": category, "tags": _longest_words(text)}
        for text, category in zip(texts, cycle(CATEGORIES))
    ]
    for card in cards[:5]:
        card["pinned"] = True
    names = [card["tags"][0] for card in cards[::10]]
    insights = {
        "knowledge_cards": cards,
        "relations": [{"source": a, "predicate": "uses", "target": b} for a, b in pairwise(names)],
        "risks": [{"title": f"Risk: {text[:100]}"} for text in texts[1::60]],
        "skills": [{"name": x[:40], "methods": re.split(r"(?<=\.) ", x)} for x in texts[2::60]],
    }
    memory.call("POST", f"/memories/{memory.memory_id}/insights/submit", insights)
    tasks = [{"title": x[:80], "detail": x, "priority": "low"} for x in texts[3::7]]
    for task in memory.post_tasks(tasks)[::2]:
        memory.move(task, "done", result="Done, and checked.")


def _longest_words(text):
    return sorted(dict.fromkeys(re.findall(r"\w+", text.lower())), key=len, reverse=True)[:2]


def _finish(name, memory_id, checkout):
    """Leave nothing for the worker or for autovacuum to do."""
    with kept_server(name, cache_vectors=False, checkout=checkout) as server:
        running = Running(server, tenant(server, "owner").at(memory_id))
        running.settle()
        wait_until_scored(running.memory)
        query(DataFolder(server.data).database_url, "VACUUM ANALYZE")
    (FOLDER / name / _READY).write_text(memory_id)


def _copy(source, target):
    """Returns the memory's id."""
    shutil.rmtree(FOLDER / target, ignore_errors=True)
    # Unlike shutil, it keeps the owner of Postgres's files.
    subprocess.run(["cp", "-a", FOLDER / source, FOLDER / target], check=True)
    (FOLDER / target / _READY).unlink()
    return (FOLDER / source / _READY).read_text()


@contextmanager
def _running_copy(source, name, checkout):
    memory_id = _copy(source, name)
    with kept_server(name, cache_vectors=False, checkout=checkout) as server:
        durable = "SELECT current_setting('fsync'), current_setting('synchronous_commit')"
        assert query(DataFolder(server.data).database_url, durable) == [("on", "on")]
        running = Running(server, tenant(server, "owner").at(memory_id))
        running.settle()
        yield running
    shutil.rmtree(FOLDER / name)
