"""Does ten times the input take about ten times the CPU, whatever its shape?"""

import json
import os
import sqlite3
import tempfile
import time
from collections import deque
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import django

from tests.benchmarks.report import note, table

CHARS = 20_000
# Linear work gives 10, and quadratic work 100.
MOST_RATIO = 25
LEAST_SECONDS = 0.01
ROUNDS = 3


def repeated(unit, start="", end=""):
    return lambda chars: start + unit * (chars // len(unit)) + end


def numbered(form):
    return lambda chars: "".join(
        form.format(n + 10**5) for n in range(chars // len(form.format(10**5)))
    )


TEXTS = {
    "prose": repeated("The deploy failed, so Sam's team rolled back svc/db/pool.go. Why?\n\n"),
    "one word": repeated("a"),
    "digits": repeated("1"),
    "spaces": repeated(" ", "a", "b"),
    "line ends": repeated("\n", "a", "b"),
    "one path": numbered("d{}/"),
    "one name in camel case": numbered("Ab{}"),
    "Chinese": repeated("支付回调超时"),
    "Korean": repeated("서버에서"),
    "apostrophes": repeated("dell'a"),
    "stacked accents": repeated("\u0301\u0316", "a"),
    "unclosed quotes": repeated('password="a '),
    "chained assignments": repeated("token="),
    "unclosed tags": repeated("<private><system-reminder>"),
    "starts of keys": repeated("-----BEGIN PRIVATE KEY----- "),
    "starts of tokens": repeated("eyJaaaaaaaaa.sk-"),
    "starts of URLs": repeated("://a:b"),
    "starts of flags": repeated("--a"),
    "names of secrets": repeated("password key token "),
    "one long name": repeated("key_"),
    "secrets": repeated("password=Tr0ub4dor&3 "),
    "starts of commands": repeated("curl mysql -p login -cli echo "),
    "prefixes of tokens": repeated("eyJ-sk-"),
    "closed tags": repeated("<private> and ", end="</private>"),
    "a table": repeated("| a | b |\n", "| Password | Token |\n|---|---|\n"),
    "heads of tables": repeated("|a\n|"),
    "unclosed code": repeated("`a\n", "```"),
    "headings": repeated("## a\n"),
    "a spoilt hashtag": repeated("a", "#", "!"),
}


def run():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    rows, superlinear = [], []
    with tempfile.TemporaryDirectory() as folder:
        for part, cases in _parts(Path(folder)).items():
            note(part)
            ratios = {shape: _ratio(prepare) for shape, prepare in cases.items()}
            worst = max(ratios, key=ratios.get)
            rows.append(
                {
                    "Part": part,
                    "Inputs": len(ratios),
                    "Worst ratio": f"{ratios[worst]:.1f}",
                    "On": worst,
                }
            )
            superlinear += [f"{part}, {x}: {y:.0f}" for x, y in ratios.items() if y > MOST_RATIO]
    table("CPU time at ten times the size, over that at the usual size", rows)
    if superlinear:
        raise SystemExit("Superlinear: " + "; ".join(superlinear))


def _ratio(prepare):
    usual, large = prepare(CHARS), prepare(10 * CHARS)
    # In turns, and the best of each, since other programs can only add to a time.
    times = [(_seconds(usual), _seconds(large)) for _ in range(ROUNDS)]
    return min(y for _, y in times) / min(x for x, _ in times)


def _seconds(work):
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < LEAST_SECONDS:
        work()
        calls += 1
    return spent / calls


def _on(function, shapes, label=""):
    """By shape: what makes an input of a given size, and returns the work to time."""
    return {
        f"{label}{shape}": lambda chars, make=make: partial(function, make(chars))
        for shape, make in shapes.items()
    }


def _parts(folder):
    from awareness.core.redaction import Redactor
    from memories.search import analysis, keywords, splitting

    def highlight(text):
        return analysis.find_names(text), list(analysis.matched_spans(text, {"deploy", "回调"}))

    return {
        "Analyser": _on(analysis.analyse, TEXTS) | _on(highlight, TEXTS, "names and spans in "),
        "Weights of a query": _on(keywords.weigh, TEXTS),
        "Chunker": _on(lambda text: (splitting.split(text), splitting.sections(text)), TEXTS),
        "Redactor": _on(lambda text: Redactor().text(text), TEXTS),
        "Filter parsers": _filters(),
        "Importers": _importers(folder),
    }


def _filters():
    from awareness.core.errors import Refusal
    from awareness.protocol.events.filters import FilterInput
    from awareness.supermemory.filters import parse_condition

    def ours(text):
        with suppress(Refusal):
            FilterInput.parse({"metadata_filter": text}).event_filter()

    def theirs(text):
        with suppress(Refusal):
            parse_condition({"filters": text})

    def within_limits(make):
        return lambda chars: make(chars // 40)

    condition = '{"key":"a","value":"b"}'
    both = {"an unclosed string": repeated("a", '{"a":"'), "unclosed lists": repeated('{"AND":[')}
    our_shapes = {
        "keys": within_limits(
            lambda chars: "{" + numbered('"{}":"' + "v" * 40 + '",')(chars) + '"z":0}'
        ),
        "a long value": within_limits(repeated("v", '{"a":"', '"}')),
        "too many values": repeated("1,", '{"a":[', "1]}"),
    }
    their_shapes = {
        "conditions": within_limits(repeated(f"{condition},   ", '{"OR":[', f"{condition}]}}")),
        "too many conditions": repeated(f"{condition},", '{"OR":[', f"{condition}]}}"),
        "empty groups": repeated('{"AND":[]},', f'{{"OR":[{condition},', f"{condition}]}}"),
        "a long number": repeated("1", '{"key":"a","filterType":"numeric","value":"', '"}'),
    }
    return _on(ours, our_shapes | both) | _on(theirs, their_shapes | both, "Supermemory's, ")


def _importers(folder):
    from awareness.archive import layout
    from awareness.client.importers.sources import find_sources

    def read(root):
        for source in find_sources(root, "UTC"):
            deque(source.read(), 0)

    def saved(name, make, write=_write_text, named=False):
        def save(chars):
            root = Path(tempfile.mkdtemp(dir=folder))
            (root / name).parent.mkdir(exist_ok=True)
            write(root / name, make(chars))
            return root / name if named else root

        return save

    def write_export(path, text):
        with ZipFile(path, "w") as archive:
            manifest = {"format": layout.FORMAT, "version": layout.VERSION}
            archive.writestr(layout.MANIFEST, json.dumps(manifest))
            archive.writestr(layout.FILES["event"], text)

    def turn(**fields):
        said = {"type": "user", "timestamp": "2026-03-01T09:00Z", "message": {"content": "Why?"}}
        return json.dumps(said | fields) + "\n"

    def turn_with(field, shape):
        value = TEXTS[shape]
        wrap = (lambda text: {"content": text}) if field == "message" else str
        return lambda chars: turn() + turn(**{field: wrap(value(chars))})

    entry = json.dumps({"timestamp": "2026-03-01", "topic": "a", "content": "b" * 200}) + "\n"
    answer = turn(type="assistant", uuid="@", message={"content": "a" * 200})
    notes = TEXTS | {
        "unclosed front matter": repeated("a: b\n", "---\n"),
        "a long date": repeated("1.", "---\ndate: ", "\n---\na"),
        "many tags": lambda chars: "a " + numbered("#t{} ")(chars),
    }
    transcripts = {
        "turns": repeated(turn(cwd="a" * 200)),
        "one answer in pieces": numbered(
            answer.replace("{", "{{").replace("}", "}}").replace("@", "{}")
        ),
        "bad lines": repeated('{"cut' + "a" * 50 + "\n", turn()),
        "a long time": turn_with("timestamp", "digits"),
        "a type of stacked accents": turn_with("type", "stacked accents"),
        **{x: turn_with("message", x) for x in ("prose", "spaces", "unclosed tags")},
    }
    files = {
        **{f"a note of {x}": saved("a.md", make) for x, make in notes.items()},
        **{f"a transcript with {x}": saved("a.jsonl", make) for x, make in transcripts.items()},
        **{
            f"flags of {x}": saved("state/flags.md", TEXTS[x])
            for x in ("prose", "spaces", "digits")
        },
        "a journal": saved("journal/a.jsonl", repeated(entry)),
        "an export": saved("a.zip", repeated(entry), write_export, named=True),
        "OpenCode's database": saved("opencode.db", lambda chars: chars // 200, _write_opencode),
    }
    return _on(read, files)


def _write_text(path, text):
    path.write_text(text, encoding="utf-8")


def _write_opencode(path, messages):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE project (id PRIMARY KEY, worktree);
            CREATE TABLE session (id, project_id, parent_id, title, directory, time_created);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, time_created, data);
            CREATE INDEX by_session ON message (session_id);
            CREATE INDEX by_message ON part (message_id);
        """)
        said = json.dumps({"type": "text", "text": "a" * 200})
        for n in range(messages):
            if n % 10 == 0:
                database.execute("INSERT INTO session VALUES (?, '', '', '', '', 1)", [n // 10])
            row = [n, n // 10, 1772355600000 + n, '{"role": "user"}']
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            database.execute("INSERT INTO part VALUES (?, ?, 1, ?)", [n, n, said])
