"""`make bench`. docs/benchmarks.md has the method and the current figures."""

import argparse
import sys
from pathlib import Path

from tests.benchmarks import (
    business,
    context,
    corpora,
    hooks,
    linearity,
    load,
    quality,
    rules,
    speed,
    squad,
    transfer,
)
from tests.benchmarks.report import hardware

WITHOUT_DATA = {
    "squad": squad,
    "business": business,
    "transfer": transfer,
    "load": load,
    "linearity": linearity,
}

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("data", nargs="*", type=Path, help="evaluation files, or folders of them")
parser.add_argument(
    "--only", choices=["quality", "speed", "context", "rules", "hooks", *WITHOUT_DATA]
)
parser.add_argument(
    "--first", type=int, metavar="N", help="for quality, each set's first N corpora"
)
parser.add_argument("--no-ablation", action="store_true")
parser.add_argument("--no-peer", action="store_true", help="leave the peer out of the speed run")
parser.add_argument("--peer-quality", action="store_true", help="rank with the peer as well")
options = parser.parse_args()

if options.only in WITHOUT_DATA:
    print(f"Measured on {hardware()}.")
    sys.exit(WITHOUT_DATA[options.only].run())
if missing := [str(path) for path in options.data if not path.exists()]:
    parser.error(f"not found: {', '.join(missing)}")
if not (files := corpora.find_sets(options.data)):
    parser.error(f"no file ends in {', '.join(corpora.SUFFIXES)}")

print(f"Measured on {hardware()}.")
if options.only in (None, "quality"):
    sets = {name: corpora.read_set(file, options.first) for name, file in files.items()}
    quality.run(sets, ablation=not options.no_ablation, peer=options.peer_quality)
if options.only in (None, "rules"):
    rules.run({name: corpora.read_set(file, options.first) for name, file in files.items()})
if options.only in (None, "hooks"):
    hooks.run({name: corpora.read_set(file, options.first) for name, file in files.items()})
largest = max(files.values(), key=lambda file: file.stat().st_size)
if options.only in (None, "speed"):
    speed.run(corpora.read_set(largest), peer=not options.no_peer)
if options.only in (None, "context"):
    context.run(corpora.read_set(largest))
if options.only is None:
    for benchmark in WITHOUT_DATA.values():
        benchmark.run()
