"""Print what became of an import's records."""

from awareness.cli.output import print_json, say
from awareness.client.importers.tally import PROBLEMS_KEPT, Tally, lines_of

_PROBLEMS_SHOWN = 20


def report(tally: Tally, *, as_json: bool) -> None:
    if as_json:
        print_json(tally.report())
        return
    if tally.dry_run:
        say("A dry run: nothing was stored.", bold=True)
    for label, counted in lines_of(tally.report()):
        say(f"{label}: {counted}")
    for problem in tally.problems[:_PROBLEMS_SHOWN]:
        say(f"  {problem.where}: {problem.cause}")
    if len(tally.problems) > _PROBLEMS_SHOWN:
        say(f"  There are more. --json lists up to {PROBLEMS_KEPT:,}.")
