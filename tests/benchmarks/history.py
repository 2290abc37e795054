"""In a long history: does `import --git` keep in proportion, and `why` keep up with git?"""

import random
import shutil
import subprocess
from statistics import median
from time import perf_counter

from tests.benchmarks.report import note, ratio_row, table
from tests.benchmarks.service import FOLDER
from tests.benchmarks.transfer import watched
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES
from tests.support.server import Server

COMMITS = 50_000
FILES = 1000
RENAME_EVERY = 100
AUTHORS = 20
ROUNDS = 9


def run(commits=COMMITS):
    shutil.rmtree(FOLDER / "history", ignore_errors=True)
    with Server(FOLDER / "history") as server:
        # Embedding goes on long after an import has ended, and is not what this measures.
        worker = server.children()["Worker"]
        worker.suspend()
        try:
            (small, *_), (large, *imported) = (
                _measure(server, x) for x in (commits // 10, commits)
            )
            stories = _stories(server, *imported)
        finally:
            worker.resume()
    baseline = f"{commits // 10:,} commits"
    rows = [ratio_row(f"{x}, {commits:,} commits", large[x], baseline, small[x]) for x in small]
    table("History", rows)
    table("`why`, beside the git commands that it needs", stories)


def _measure(server, size):
    memory, figures = server.first_account().new_memory(), {}
    repository = build(server.folder / f"repository-{size}", size)
    for name in ("first import", "second import"):
        note(f"{name}: {size} commits")
        seconds, command, web = watched(server, memory, ["import", "--git", repository])
        figures |= {f"Seconds for the {name}": seconds, f"Peak MB of the command, {name}": command}
        figures[f"Peak MB of the web server, {name}"] = web
        stored = memory.call("GET", f"/memories/{memory.memory_id}/timeline?limit=1")["total"]
        assert stored == size, f"{stored} events of {size} commits"
    return figures, memory, repository


def _stories(server, memory, repository):
    """Of files that have been renamed, a new one in each round."""
    key = {"AWARENESS_API_KEY": memory.key, "AWARENESS_MEMORY_ID": memory.memory_id}
    files = sorted(repository.glob("src/*/moved_*"))[:ROUNDS]
    follow, rows = ["git", "log", "--follow", "--name-status", "--"], []

    def git(*command):
        subprocess.run(command, cwd=repository, capture_output=True, check=True)

    for kind, line in (("a file", ""), ("a line", ":20")):
        ours, bare = [], []
        for file in files:
            path, start = str(file.relative_to(repository)), perf_counter()
            assert server.json("why", path + line, cwd=repository, **key)["story"]
            ours.append((middle := perf_counter()) - start)
            git(*follow, path)
            if line:
                git("git", "log", "--no-patch", f"-L20,20:{path}")
            bare.append(perf_counter() - middle)
        label = f"ms for `why` of {kind}"
        rows.append(ratio_row(label, 1000 * median(ours), "Git alone", 1000 * median(bare)))
    return rows


def build(folder, size):
    """A checkout whose commits each change a line in up to three files, or rename one."""
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    git = ["git", "-C", folder]
    with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importer:
        importer.stdin.writelines(line.encode() for line in _stream(size))
    assert importer.returncode == 0
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)
    return folder


def _stream(size):
    chance, notes = random.Random(size), [*PROJECT_NOTES, *BILLING_NOTES]
    paths = [f"src/part_{n % 25}/module_{n}.py" for n in range(FILES)]
    lines = {}
    for n in range(size):
        author = chance.randrange(AUTHORS)
        who = f"Author {author} <{author}@example.com> {1_400_000_000 + n * 3600} +0000"
        yield f"commit refs/heads/main\nauthor {who}\ncommitter {who}\n"
        yield _data("\n\n".join(chance.sample(notes, 2)))
        if n % RENAME_EVERY == RENAME_EVERY - 1:
            file = chance.choice(list(lines))
            old, paths[file] = paths[file], f"src/part_{n % 25}/moved_{n}.py"
            yield f"R {old} {paths[file]}\n"
            continue
        for file in chance.sample(range(FILES), chance.randint(1, 3)):
            text = lines.setdefault(file, [f"value_{file}_{k} = 0\n" for k in range(40)])
            line = chance.randrange(len(text))
            text[line] = f"value_{file}_{line} = {n + 1}\n"
            yield f"M 100644 inline {paths[file]}\n{_data(''.join(text))}"


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"
