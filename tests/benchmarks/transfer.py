"""Do import and export take time in proportion to the events, and no more memory for more?"""

import json
import random
import shutil
import subprocess
import time
from contextlib import suppress

import psutil

from tests.benchmarks.report import note, ratio_row, table
from tests.benchmarks.service import FOLDER
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES
from tests.support.server import Server

SIZES = (10_000, 100_000)
TURNS_PER_SESSION = 100


def run():
    shutil.rmtree(FOLDER / "transfer", ignore_errors=True)
    with Server(FOLDER / "transfer") as server:
        # Embedding goes on long after an import has ended, and is not what this measures.
        worker = server.children()["Worker"]
        worker.suspend()
        try:
            small, large = (_measure(server, size) for size in SIZES)
        finally:
            worker.resume()
    rows = [
        ratio_row(f"{name}, 100,000 events", large[name], "10,000 events", small[name])
        for name in small
    ]
    table("Import and export", rows)


def _measure(server, size):
    owner, figures = server.first_account(), {}
    first, second, archive = owner.new_memory(), owner.new_memory(), server.folder / f"{size}.zip"
    for name, memory, arguments in (
        ("import of transcripts", first, ["import", _transcripts(server.folder / str(size), size)]),
        ("export", first, ["export", archive]),
        ("import of that export", second, ["import", archive]),
    ):
        note(f"{name}: {size} events")
        seconds, command, web = watched(server, memory, arguments)
        figures |= {f"Seconds for {name}": seconds, f"Peak MB of the command, {name}": command}
        figures[f"Peak MB of the web server, {name}"] = web
    assert second.call("GET", f"/memories/{second.memory_id}/timeline?limit=1")["total"] == size
    return figures


def watched(server, memory, arguments):
    env = server.env | {"AWARENESS_API_KEY": memory.key, "AWARENESS_MEMORY_ID": memory.memory_id}
    start, peaks = time.perf_counter(), [0, 0]
    command = psutil.Popen(
        [server.program, *arguments], env=env, cwd=server.folder, stdout=subprocess.DEVNULL
    )
    processes = command, server.children()["Web server 1"]
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peaks = [
                max(x, y.memory_info().rss / 2**20) for x, y in zip(peaks, processes, strict=True)
            ]
        time.sleep(0.05)
    assert command.returncode == 0
    return time.perf_counter() - start, *peaks


def _transcripts(folder, size):
    folder.mkdir()
    chance, notes = random.Random(size), [*PROJECT_NOTES, *BILLING_NOTES]
    for session in range(size // TURNS_PER_SESSION):
        lines = (
            {
                "type": ("user", "assistant")[n % 2],
                "uuid": f"{session}-{n}",
                "timestamp": 1.7e9 + session * 3600 + n,
                "message": {"content": " ".join(chance.sample(notes, 3))},
            }
            for n in range(TURNS_PER_SESSION)
        )
        (folder / f"{session}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return folder
