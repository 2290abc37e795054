"""`awareness why` and `awareness verify`."""

import textwrap
from collections import Counter
from dataclasses import replace
from pathlib import Path

from awareness.cli.output import print_json, say
from awareness.client.code import story, verifying
from awareness.client.code.checkout import Checkout
from awareness.client.connections import current_connection
from awareness.core import marks, stories
from awareness.core.text import clip, one_spaced
from awareness.runtime.folders import DataFolder


def current_checkout() -> Checkout:
    return Checkout.around(Path.cwd(), DataFolder.from_environment().path)


def why(target: str, limit: int, *, as_json: bool) -> None:
    whole = story.tell(current_connection(), current_checkout(), Path.cwd(), target)
    told, more = replace(whole, story=whole.story[:limit]), max(len(whole.story) - limit, 0)
    if as_json:
        print_json(vars(told) | {"more": more})
        return
    if told.former_paths:
        say(f"{told.path} was called {', '.join(told.former_paths)} before.\n")
    for entry in told.story:
        say(stories.heading(entry), bold=True)
        say(textwrap.indent(stories.gist(entry), "  "))
    if more:
        say(f"{more} older entries are not shown. Raise --limit to see them.")
    if not told.story:
        say(f"Nothing is known of {target} yet.")


def verify(*, as_json: bool) -> None:
    found = verifying.verify(current_connection(), current_checkout())
    counts = Counter(x["state"] for card in found.cards for x in card["citations"])
    totals = {state: counts[state] for state in marks.STATES}
    if as_json:
        print_json({"totals": totals, **vars(found)})
        return
    if not found.cards:
        say("No note cites any code yet. Use `awareness record --cite PATH:FROM-TO`.")
        return
    for card in found.cards:
        for cited in (x for x in card["citations"] if x["state"] != marks.FRESH):
            say(f"{cited['state']:<8}{marks.place(cited)}", bold=cited["state"] in marks.STALE)
            say(f"        {card['id']}  {clip(one_spaced(card['title']), 80)}")
    say(", ".join(f"{count} {state}" for state, count in totals.items()) + ".")
    if listed := sum(card["in_review"] for card in found.cards):
        notes = "One note is" if listed == 1 else f"{listed} notes are"
        say(f"{notes} on the review list. Confirm or retire each on the dashboard's Review page.")
    if found.unreported:
        say(found.unreported)
