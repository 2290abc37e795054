"""Progress goes to standard error, and results to standard output, as Markdown."""

import sys
import time

import psutil


def track(items, label):
    items, last_shown = list(items), 0.0
    for done, item in enumerate(items):
        if time.monotonic() - last_shown > 5:
            note(f"{label}: {done} of {len(items)}")
            last_shown = time.monotonic()
        yield item


def note(text):
    print(f"{time.strftime('%T')} {text}", file=sys.stderr, flush=True)


def hardware():
    return f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"


def table(title, rows):
    if rows:
        lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
        print(f"\n### {title}\n", *(f"| {' | '.join(map(str, x))} |" for x in lines), sep="\n")
        sys.stdout.flush()


def timed(search, queries, pause=0):
    times = []
    for query in queries:
        start = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(pause)
    return times


def ratio_row(measure, result, baseline, baseline_result):
    return {
        "Measure": measure,
        "Result": f"{result:.1f}",
        "Baseline": baseline,
        "Baseline's result": f"{baseline_result:.1f}",
        "Ratio": f"{result / baseline_result:.2f}",
    }


def target_cells(ratio, target):
    verdict = f"{target}: {'met' if ratio >= target else 'missed'}" if target else ""
    return {"Times as fast": f"{ratio:.2f}", "Target": verdict}
