"""Does a later decision lead, and is a look-alike left alone?"""

from collections import defaultdict

from tests.benchmarks.metrics import percent
from tests.benchmarks.report import table, track
from tests.benchmarks.service import kept_server, loaded, tenant, wait_until_indexed
from tests.support import decisions


def run():
    with kept_server("quality", cache_vectors=True) as server:
        owner = tenant(server, "quality")
        for file in sorted(decisions.FOLDER.glob("*.txt")):
            cases = decisions.read_cases(file)
            memory = loaded(owner, [event for case in cases for event in case.events])
            wait_until_indexed(memory)
            by_style = defaultdict(list)
            for case in track(cases, file.stem):
                outcome = decisions.judge(case, memory.recall)
                by_style[case.style].append(outcome)
            by_style["all"] = [outcome for each in by_style.values() for outcome in each]
            table(f"Decisions: {file.stem}", [_row(*each) for each in by_style.items()])


def _row(style, outcomes):
    return {
        "Style": style,
        "Cases": len(outcomes),
        "The newer leads": percent(each.newer_leads for each in outcomes),
        "The older leads for the past": percent(each.older_leads_for_the_past for each in outcomes),
        "Look-alike marked or demoted": percent(each.is_wronged for each in outcomes),
    }
