"""`awareness record`, `recall` and `context`."""

import sys
import textwrap
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from awareness.cli.code import current_checkout
from awareness.cli.output import print_json, say
from awareness.client.code import citing, recalling
from awareness.client.connections import Connection, current_connection
from awareness.core import marks
from awareness.runtime.errors import CommandError


def record(
    words: list[str],
    tags: list[str],
    *,
    as_json: bool,
    cite: list[str],
    category: str,
    personal: bool,
    key: str | None,
) -> None:
    piped = words == ["-"] or not (words or sys.stdin.isatty())
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if piped else " ".join(words)
    if not text.strip():
        raise CommandError("Give the text to remember, as an argument or on standard input.")
    if key is not None and not key.strip():
        raise CommandError("--key is empty. Give a name, such as indentation.")
    if personal and cite:
        raise CommandError("--cite names lines of one project, and --personal is for all of them.")
    server, checkout = current_connection(), current_checkout()
    note = {"content": text.strip(), "tags": tags}
    if personal:
        server = server.in_personal_memory()
    else:
        note |= checkout.place
    if personal or cite or category or key:
        cards = f"{server.memory_path}/insights/knowledge-cards"
        cited = {"citations": checkout.cite(Path.cwd(), cite)} if cite else {}
        if key and not category:
            category = _category_under(key, server, cards)
        category = category or ("preference" if personal else citing.CATEGORY if cite else "")
        reply = server.call("POST", cards, note | cited | {"category": category, "key": key})
        reply |= {"memory": "personal"} if personal else {}
        outcome = reply["outcome"]
    else:
        reply = server.call("POST", f"{server.memory_path}/content", note | {"source": "cli"})
        outcome = "created" if reply["written"] else "duplicate"
    if as_json:
        print_json(reply)
        return
    if "id" in reply:
        done = "Already recorded" if outcome == "duplicate" else "Recorded"
        where = " in your personal memory" if personal else ""
        instead = ", in place of what had that key" if key and outcome == "updated" else ""
        say(f"{done}{where} as {reply['id']}{instead}.")
    for card_id, (relation, title) in _doubts(reply).items():
        say(f"A possible {relation}: {card_id}  {title}")
    if redactions := reply.get("redactions"):
        say("Redacted: " + ", ".join(f"{count} {kind}" for kind, count in redactions.items()))
    if "notice" in reply:
        say(reply["notice"])


def _category_under(key: str, server: Connection, cards: str) -> str:
    """The server replaces a card whole, so its category must be sent again to be kept."""
    query = urlencode({"key": key, "limit": 500}, errors="replace")
    listed = server.call("GET", f"{cards}?{query}")["cards"]
    # End users have keys of their own.
    return next((str(card["category"]) for card in listed if "user_id" not in card), "")


def _doubts(reply: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """The cards that it seems to contradict or repeat: by id, the relation and the title."""
    signals = (x for x in reply.get("perception", []) if x["type"] == "contradiction")
    return {x["card_id"]: (x["type"], x["title"]) for x in signals} | {
        x["similar_id"]: (x["relation"], x["similar_title"]) for x in reply.get("similar_cards", [])
    }


def recall(query: str, limit: int, *, as_json: bool, deep: bool, file: str) -> None:
    server, checkout = current_connection(), current_checkout()
    wanted = {"query": query, "limit": limit, "as_of": datetime.now().astimezone().isoformat()}
    wanted |= {"effort": "deep"} if deep else {}
    wanted |= {"file": citing.path_in(checkout.top, Path.cwd(), file)} if file else {}
    reply = recalling.recall(server, checkout, wanted)
    if as_json:
        print_json(reply)
        return
    for hit in reply["results"]:
        score = f"{hit['score']:.2f}  " if "score" in hit else ""
        home = f"  {hit['memory']}" if "memory" in hit else ""
        say(f"{score}{hit['created_at'][:10]}  {hit['id']}{home}", bold=True)
        say(textwrap.indent(hit["content"], "  "))
        for mark in ("outdated_by", "disputed_by"):
            if mark in hit:
                say(f"  ({mark.replace('_', ' ')} {hit[mark]})")
        if hit.get("unmerged"):
            say(f"  {marks.unmerged_label(hit['branch'])}")
        for cited in hit.get("citations", []):
            say(f"  {marks.label([cited])}")
    if not reply["results"]:
        say("Nothing found.")
    if "notice" in reply:
        say(reply["notice"], err=True)


def context(query: str, budget: int | None, *, as_json: bool) -> None:
    server = current_connection()
    wanted = {"query": query[:4000], "token_budget": budget or "", "render": not as_json}
    reply = recalling.context(server, current_checkout(), wanted)
    if as_json:
        print_json(reply)
    else:
        say(reply["rendered_context"])
