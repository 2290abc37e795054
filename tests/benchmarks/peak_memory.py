"""Does any request, export or import take more than 20 times its input, plus 100 MB?

Each case gets a new web process, since one that has grown once does not shrink. The figures are
the kernel's high-water marks, so this runs on Linux only. Words given to the module as arguments
pick the cases that have them in their names.
"""

import json
import random
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import zstandard

from awareness.archive import layout
from tests.benchmarks.report import note, table
from tests.benchmarks.service import FOLDER
from tests.support.server import Server

MIB = 2**20
ALMOST_A_REQUEST = 10 * MIB - 2**16
HUGE_EVENTS = 136
LONG_TAGS = [" ".join(f"tag{n}x{m}" for m in range(25)) for n in range(50)]
EVENTS = "/mcp/events"


def run(*words):
    shutil.rmtree(FOLDER / "peak-memory", ignore_errors=True)
    with Server(FOLDER / "peak-memory", AWARENESS_RATE_LIMIT=10**9) as server:
        # Embedding is the worker's, and would only slow the run.
        worker = server.children()["Worker"]
        worker.suspend()
        try:
            bench = Bench(server, words)
            for cases in (_writes, _huge_events, _long_history, _long_pages, _odd_files):
                cases(bench)
        finally:
            worker.resume()
    table("Peak memory, in MB", bench.rows)


def _writes(bench):
    sections = "## a\n" * 8000
    cards = [{"summary": f"{n} {_prose(9000, n)}"} for n in range(1000)]
    tasks = [{"title": str(n), "detail": _prose(9000, n)} for n in range(1000)]
    for name, (method, path, body) in {
        "A page of 8,000 sections, with 50 long tags": (
            *("POST", "insights/knowledge-cards"),
            {"category": "page", "key": "a", "summary": sections, "tags": LONG_TAGS},
        ),
        "One event of 1 MiB, with 50 long tags": (
            *("POST", EVENTS),
            {"content": _prose(MIB - 9), "tags": LONG_TAGS},
        ),
        "5,000 events of 2 KB": (
            *("POST", EVENTS),
            {"events": [_prose(2000, n) for n in range(5000)]},
        ),
        "5,000 tiny events that share 50 long tags and 15 KB of metadata": (
            *("POST", EVENTS),
            {"events": [*map(str, range(5000))], "tags": LONG_TAGS, "metadata": {"a": "a" * 15000}},
        ),
        "9 events of 1 MiB, of words that all differ": (
            *("POST", EVENTS),
            {"events": [random.Random(n).randbytes(MIB // 3).hex(" ", 3) for n in range(9)]},
        ),
        "1,000 cards of 9 KB": ("POST", "insights/submit", {"knowledge_cards": cards}),
        "1,000 tasks of 9 KB": ("POST", "insights/action-items", {"tasks": tasks}),
        "A body of 10 MiB of empty objects": (
            *("POST", EVENTS),
            {"events": [{}] * (ALMOST_A_REQUEST // 3)},
        ),
        "An import request of 10 MiB of empty lists": (
            *("POST", "import"),
            {"type": "event", "records": [[[]] * (ALMOST_A_REQUEST // 3)]},
        ),
        "A query of 10 MiB": ("POST", "retrieve", {"query": _prose(ALMOST_A_REQUEST)}),
    }.items():
        bench.request(name, bench.owner.new_memory(), method, path, body)


def _huge_events(bench):
    many = f"{HUGE_EVENTS} events of 1 MiB"
    if not bench.wants(many):
        return
    memory = bench.owner.new_memory()
    for n in range(HUGE_EVENTS):
        memory.record(f"zebra {n} ".ljust(MIB - 9, "-"), session_id="s", topic="zebra")
    first = memory.recall("zebra")[0]["id"]
    for name, (method, path, body) in {
        "recall in full": ("POST", "retrieve", {"query": "zebra", "detail": "full", "limit": 100}),
        "recall": ("POST", "retrieve", {"query": "zebra", "limit": 100}),
        "recall with no query": ("POST", "retrieve", {"limit": 100}),
        "list": ("GET", "content?limit=500", None),
        "timeline": ("GET", "timeline?limit=500", None),
        "journal": ("GET", "journal?limit=500", None),
        "those around one": ("GET", f"content/{first}/around?before=50&after=50", None),
        "context": ("GET", "context?query=zebra", None),
        "injection": ("POST", "inject", {"session_id": "t", "opening": "start", "prompt": "zebra"}),
    }.items():
        bench.request(f"{many}: {name}", memory, method, path, body)
    bench.round_trip(many, memory)
    bench.request(f"{many}: delete", memory, "POST", "content/delete", {"session_id": "s"})


def _long_history(bench):
    page = "A page of 200 KB with 300 versions"
    if not bench.wants(page):
        return
    memory = bench.owner.new_memory()
    for n in range(300):
        body = {"content": f"Version {n} ".ljust(200_000, "-"), "session_id": "s"}
        memory.call("PUT", f"/memories/{memory.memory_id}/pages/topics/long", body)
    cards = "insights/knowledge-cards"
    (card,) = memory.call("GET", f"/memories/{memory.memory_id}/{cards}")["cards"]
    bench.request(f"{page}: history", memory, "GET", f"{cards}/{card['id']}/history?limit=500")
    bench.round_trip(page, memory)
    bench.request(f"{page}: delete", memory, "DELETE", f"{cards}/{card['id']}")


def _long_pages(bench):
    many = "500 pages of 200 KB"
    if not bench.wants(many):
        return
    memory = bench.owner.new_memory()
    for n in range(500):
        body = {"content": f"Page {n} ".ljust(200_000, "-")}
        memory.call("PUT", f"/memories/{memory.memory_id}/pages/topics/long-{n}", body)
    bench.request(f"{many}: list", memory, "GET", "pages?limit=500")
    bench.request(f"{many}: list as cards", memory, "GET", "insights/knowledge-cards?limit=500")
    bench.request(f"{many}: context", memory, "GET", "context?max_cards=100")


def _odd_files(bench):
    def archive(kind, text):
        with zipfile.ZipFile(path := folder / "odd.zip", "w", zipfile.ZIP_DEFLATED) as file:
            manifest = {"format": layout.FORMAT, "version": layout.VERSION}
            file.writestr(layout.MANIFEST, json.dumps(manifest))
            file.writestr(layout.FILES[kind], text)
        return path

    def written(name, data):
        (folder / name).write_bytes(data)
        return folder / name

    def prompt(text, **fields):
        line = {"type": "user", "timestamp": "2026-03-01", "message": {"content": text}, **fields}
        return json.dumps(line, ensure_ascii=False, separators=",:").encode() + b"\n"

    folder, wide = bench.server.folder, "😀".ljust(6 * MIB, "-")
    for name, make in {
        "an archive whose row is 60 MB of empty objects": lambda: archive(
            "event", f'{{"tags":[{"{}," * 20_000_000}0]}}'
        ),
        "an archive of 6 MB rows with an emoji": lambda: archive(
            "event", f'{{"content":"{wide}"}}\n' * 5
        ),
        "an archive of 6 MB versions with an emoji": lambda: archive(
            "card", '{"versions":[' + f'{{"summary":"{wide}"}},' * 5 + "{}]}"
        ),
        "a compressed transcript of 60 MB prompts": lambda: written(
            "a.jsonl.zst", zstandard.compress(prompt("Why?") + prompt(wide * 10) * 2)
        ),
        "a compressed transcript of a 6 MB prompt with an emoji": lambda: written(
            "b.jsonl.zst", zstandard.compress(prompt(wide))
        ),
        "a transcript with 30 MB of empty objects": lambda: written(
            "c.jsonl", prompt("Why?") + prompt("So?", junk=[{}] * 10**7)
        ),
        "a note of 12 MB with an emoji": lambda: written("d.md", wide.encode() * 2),
    }.items():
        if bench.wants(name := f"Import of {name}"):
            bench.command(name, bench.owner.new_memory(), "import", make())


class Bench:
    def __init__(self, server, words):
        self.server, self.words, self.rows = server, words, []
        self.owner = server.first_account()

    def wants(self, name):
        return not self.words or any(word in name for word in self.words)

    def request(self, name, memory, method, path, body=None):
        if not self.wants(name):
            return
        if path == EVENTS:
            body = {"memory_id": memory.memory_id, **body}
        else:
            path = f"/memories/{memory.memory_id}/{path}"
        sent = b"" if body is None else json.dumps(body, separators=",:").encode()
        with self._new_web_process() as (url, growth):
            reply = memory.via(url).http.request(
                method,
                path,
                content=sent,
                headers={"Content-Type": "application/json"},
                timeout=900,
            )
            self._add(name, reply.status_code, len(sent), growth())

    def round_trip(self, name, memory):
        path = self.server.folder / f"{memory.memory_id}.zip"
        self.command(f"{name}: export", memory, "export", path)
        self.command(f"{name}: import of the export", self.owner.new_memory(), "import", path)

    def command(self, name, memory, verb, path):
        with self._new_web_process() as (url, growth):
            given = {"BASE_URL": url, "API_KEY": memory.key, "MEMORY_ID": memory.memory_id}
            env = self.server.env | {f"AWARENESS_{name}": x for name, x in given.items()}
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            peak = 0
            with subprocess.Popen([self.server.program, verb, path], env=env, **quiet) as process:
                while process.poll() is None:
                    peak = max(peak, _high_water(process.pid))
                    time.sleep(0.01)
            size = path.stat().st_size if verb == "import" else 0
            self._add(name, f"exit {process.returncode}", size, growth(), peak)

    @contextmanager
    def _new_web_process(self):
        """Yields its address, and a function that gives how far it has grown since."""
        with self.server.another_web_process() as url:
            (web,) = (x for x in psutil.Process().children() if x.pid != self.server.process.pid)
            warm = self.owner.via(url)
            warm.record("So that the model and the code are loaded.")
            warm.recall("loaded")
            # This sets the mark back to the present size.
            Path(f"/proc/{web.pid}/clear_refs").write_text("5")
            before = _high_water(web.pid)
            yield url, lambda: _high_water(web.pid) - before

    def _add(self, name, outcome, size, growth, command=0):
        bound = 20 * size + 100e6
        row = {
            "Case": name,
            "Outcome": outcome,
            "Input": f"{size / 1e6:.2f}",
            "Bound": round(bound / 1e6),
            "Growth of the web process": round(growth / 1e6),
            "Peak of the command": round(command / 1e6) or "",
            "Within the bound": "yes" if max(growth, command) <= bound else "no",
        }
        note(" | ".join(map(str, row.values())))
        self.rows.append(row)


def _high_water(pid):
    """In bytes, and 0 for a process that has ended."""
    with suppress(OSError, IndexError):
        return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return 0


def _prose(size, seed=0):
    words = [f"word{n}" for n in range(2000)]
    return " ".join(random.Random(seed).choices(words, k=size // 6))[:size]


if __name__ == "__main__":
    run(*sys.argv[1:])
