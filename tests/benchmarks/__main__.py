"""`make bench`. docs/design/benchmarks.md has the method and the current figures."""

import argparse
import sys
from functools import cache
from pathlib import Path

from tests.benchmarks import (
    business,
    changes,
    citations,
    context,
    corpora,
    dashboard,
    delivery,
    disk,
    hindsight,
    history,
    hooks,
    linearity,
    lived_in,
    load,
    peak_memory,
    quality,
    redaction,
    release,
    rules,
    scale,
    speed,
    squad,
    transfer,
)
from tests.benchmarks.report import hardware

# Each returns something true if it failed.
BENCHMARKS = {
    "quality": lambda: quality.run(
        sets(), ablation=not options.no_ablation, peer=options.peer_quality
    ),
    "changes": changes.run,
    "deep": lambda: quality.run_deep(sets()),
    "rules": lambda: rules.run(sets()),
    "redaction": lambda: redaction.run(sets()),
    "hooks": lambda: hooks.run(sets()),
    "citations": citations.run,
    "speed": lambda: speed.run(largest_set(), peer=not options.no_peer),
    "context": lambda: context.run(largest_set()),
    "dashboard": lambda: dashboard.run(largest_set()),
    "release": lambda: release.run(lived_in_memory(), options.part or release.PARTS),
    "disk": lambda: disk.run(lived_in_memory()),
    "hindsight": lambda: hindsight.run(lived_in_memory(), options.hindsight),
    "scale": lambda: scale.run(speed.Workload(largest_set())),
    "squad": squad.run,
    "delivery": delivery.run,
    "business": business.run,
    "transfer": transfer.run,
    "history": lambda: history.run(options.commits),
    "peak-memory": peak_memory.run,
    "load": load.run,
    "linearity": linearity.run,
}

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("data", nargs="*", type=Path, help="evaluation files, or folders of them")
parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
parser.add_argument(
    "--first", type=int, metavar="N", help="for quality, each set's first N corpora"
)
parser.add_argument("--no-ablation", action="store_true")
parser.add_argument("--no-peer", action="store_true", help="leave the peer out of the speed run")
parser.add_argument("--peer-quality", action="store_true", help="rank with the peer as well")
parser.add_argument(
    "--events",
    type=int,
    default=lived_in.EVENTS,
    metavar="N",
    help=f"for release, disk and hindsight: the memory's size, from 200 to {lived_in.EVENTS}",
)
parser.add_argument(
    "--commits",
    type=int,
    default=history.COMMITS,
    metavar="N",
    help="for history: the larger one's size, of which the smaller is a tenth",
)
parser.add_argument("--part", action="append", choices=release.PARTS, help="of release")
parser.add_argument(
    "--release-checkout",
    type=lambda text: Path(text).resolve(),
    metavar="FOLDER",
    help=f"one of {lived_in.RELEASE} that has a .venv; otherwise it is taken from git",
)
parser.add_argument("--hindsight", metavar="URL", help="where a Hindsight server is running")
options = parser.parse_args()


def files():
    if missing := [str(path) for path in options.data if not path.exists()]:
        parser.error(f"not found: {', '.join(missing)}")
    if not (found := corpora.find_sets(options.data)):
        parser.error(f"no file ends in {', '.join(corpora.SUFFIXES)}")
    return found


def sets():
    return {name: corpora.read_set(file, options.first) for name, file in files().items()}


@cache
def largest_set():
    return corpora.read_set(max(files().values(), key=lambda file: file.stat().st_size))


def lived_in_memory():
    return lived_in.LivedIn(speed.Workload(largest_set()), options.events, options.release_checkout)


chosen = options.only or [x for x in BENCHMARKS if x != "hindsight" or options.hindsight]
if "hindsight" in chosen and not options.hindsight:
    parser.error("name the server with --hindsight URL")
if not 200 <= options.events <= lived_in.EVENTS:
    parser.error(f"--events must be from 200 to {lived_in.EVENTS}")
print(f"Measured on {hardware()}.")
failed = [name for name in chosen if BENCHMARKS[name]()]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
