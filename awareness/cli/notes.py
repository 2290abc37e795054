"""`awareness record`, `recall` and `context`."""

import sys
import textwrap
from datetime import datetime
from urllib.parse import urlencode

from awareness.cli.output import print_json, say
from awareness.client.connections import current_connection
from awareness.runtime.errors import CommandError


def record(words: list[str], tags: list[str], *, as_json: bool) -> None:
    piped = words == ["-"] or not (words or sys.stdin.isatty())
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if piped else " ".join(words)
    if not text.strip():
        raise CommandError("Give the text to remember, as an argument or on standard input.")
    server = current_connection()
    note = {"content": text.strip(), "tags": tags, "source": "cli"}
    reply = server.call("POST", f"{server.memory_path}/content", note)
    if as_json:
        print_json(reply)
        return
    if "id" in reply:
        say(f"{'Recorded' if reply['written'] else 'Already recorded'} as {reply['id']}.")
    if redactions := reply.get("redactions"):
        say("Redacted: " + ", ".join(f"{count} {kind}" for kind, count in redactions.items()))
    if "notice" in reply:
        say(reply["notice"])


def recall(query: str, limit: int, *, as_json: bool, deep: bool = False) -> None:
    server = current_connection()
    wanted = {"query": query, "limit": limit, "as_of": datetime.now().astimezone().isoformat()}
    effort = {"effort": "deep"} if deep else {}
    reply = server.call("POST", f"{server.memory_path}/retrieve", wanted | effort)
    if as_json:
        print_json(reply)
        return
    for hit in reply["results"]:
        score = f"{hit['score']:.2f}  " if "score" in hit else ""
        say(f"{score}{hit['created_at'][:10]}  {hit['id']}", bold=True)
        say(textwrap.indent(hit["content"], "  "))
        for mark in ("outdated_by", "disputed_by"):
            if mark in hit:
                say(f"  ({mark.replace('_', ' ')} {hit[mark]})")
    if not reply["results"]:
        say("Nothing found.")
    if "notice" in reply:
        say(reply["notice"], err=True)


def context(query: str, budget: int | None, *, as_json: bool) -> None:
    server = current_connection()
    wanted = {"query": query[:4000], "token_budget": budget or "", "render": not as_json}
    reply = server.call(
        "GET", f"{server.memory_path}/context?{urlencode(wanted, errors='replace')}"
    )
    if as_json:
        print_json(reply)
    else:
        say(reply["rendered_context"])
