"""A recall and the context, with their citations checked and their branches judged."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from awareness.client.code.checkout import Checkout
from awareness.client.connections import Connection
from awareness.core import marks
from awareness.core.cleaning import dump_json


def recall(server: Connection, checkout: Checkout, wanted: dict[str, Any]) -> dict[str, Any]:
    reply: dict[str, Any] = checkout.ask(
        lambda more: server.call("POST", f"{server.memory_path}/retrieve", wanted | more),
        lambda reply: branches_of(reply["results"]),
    )
    check_citations(checkout, reply["results"])
    return reply


def context(server: Connection, checkout: Checkout, wanted: dict[str, Any]) -> dict[str, Any]:
    def request(more: dict[str, Any]) -> Any:
        more["unmerged_branches"] = dump_json(more["unmerged_branches"])
        query = urlencode(wanted | more, errors="replace")
        return server.call("GET", f"{server.memory_path}/context?{query}")

    reply = checkout.ask(request, lambda reply: marks.branches_in(dump_json(reply)))
    return dict(marks.within(reply, checkout.labelled))


def branches_of(items: Iterable[Any]) -> dict[str, str]:
    return {each["branch"]: each.get("commit", "") for each in items if each.get("branch")}


def check_citations(checkout: Checkout, items: Iterable[Any]) -> None:
    for each in items:
        if "citations" in each:
            each["citations"] = [checkout.check(x) for x in each["citations"]]
