"""The board, as columns or as a graph. Its address says all that it shows, the panel included."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpResponse
from django.urls import reverse

from awareness.core.errors import NotFound
from awareness.dashboard.board import layout
from awareness.dashboard.board.cards import Card
from awareness.dashboard.pages import memory_page
from awareness.dashboard.paging import Page
from awareness.dashboard.replies import Done
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.board.overview import as_events, parse_event_id
from awareness.protocol.fields import Count, Input, Text
from awareness.protocol.waiting import stream_part, stream_position
from squads.board import graph, rows
from squads.board import queries as board
from squads.board.state import BoardState
from squads.board.transitions import Status
from squads.models import Task
from squads.runs.account import seats_of

PER_COLUMN = 20
MOST_PER_COLUMN = 200
_PER_GRAPH = 20
_SEATS_SHOWN = 12
# The parameters that stay when the panel opens and closes.
_OF_THE_BOARD = ("q", "limit", "view", "around", "offset", *Status.values)


class BoardInput(Input):
    q = Text(default="")
    limit = Count(1, MOST_PER_COLUMN, default=PER_COLUMN)
    view = Text(default="")
    around = Text(default="")


@dataclass(frozen=True)
class Column:
    status: Status
    page: Page[Task]
    # Hits are not counted past the page.
    total: str
    cards: list[Card]

    @property
    def label(self) -> str:
        return f"Pages of {self.status.label}"


@memory_page
def whole_board(visit: MemoryVisit) -> HttpResponse:
    return show_board(visit, board.settle(visit.memory))


@memory_page
def columns(visit: MemoryVisit) -> HttpResponse:
    state = board.settle(visit.memory)
    return visit.render("board/columns", **_links(visit), **_columns(visit, state))


@memory_page
def stream(visit: MemoryVisit) -> HttpResponse:
    after = parse_event_id(stream_position(visit.request))
    part = board.read_log(visit.memory, after)
    return stream_part(visit.request, as_events(part, after), part.watch)


def show_board(
    visit: MemoryVisit, state: BoardState, panel: str = "", **context: Any
) -> HttpResponse:
    """`state` was read before all else, so the stream that starts from it misses no change."""
    is_graph = BoardInput.parse(visit.query).view == "graph"
    seats = sorted(seats_of(visit.memory, state.now), key=lambda seat: seat.task is None)
    return visit.render(
        "board",
        panel=panel and f"dashboard/board/{panel}.html",
        last_event_id=state.last_entry,
        is_graph=is_graph,
        seats=seats[:_SEATS_SHOWN],
        more_seats=seats[_SEATS_SHOWN:],
        **_links(visit),
        **(_graph(visit) if is_graph else _columns(visit, state)),
        **context,
    )


def back_on_board(
    visit: MemoryVisit, message: str, name: str, *arguments: object, warns: bool = False
) -> Done:
    """With the filter and the view that the form was sent from."""
    sent_from = urlsplit(visit.request.headers.get("HX-Current-URL", ""))
    url = reverse(name, args=[visit.memory.id, *arguments])
    return visit.done_at(message, url + _kept(dict(parse_qsl(sent_from.query))), warns=warns)


def _links(visit: MemoryVisit) -> dict[str, str]:
    # Reversed once, and not for each card.
    return {"home": reverse("overview", args=[visit.memory.id]), "kept": _kept(visit.query)}


def _kept(query: dict[str, str]) -> str:
    kept = urlencode({name: query[name] for name in _OF_THE_BOARD if query.get(name)})
    return kept and f"?{kept}"


def _columns(visit: MemoryVisit, state: BoardState) -> dict[str, Any]:
    given, found = BoardInput.parse(visit.query), []
    for status in Status:
        page = visit.paged(board.column(visit.memory, status, given.q), status.value, given.limit)
        before = 0 if page.previous is None else page.previous + given.limit
        hits = page.next or before + len(page)
        total = f"{hits:,}{'+' if page.next else ''}" if given.q else f"{state.totals[status]:,}"
        found.append(Column(status, page, total, [Card.of(x, state.now) for x in page]))
    return {
        "columns": found,
        "is_empty": not +state.totals,
        "is_filtered": bool(given.q),
        "shows_any": any(each.page for each in found),
    }


def _graph(visit: MemoryVisit) -> dict[str, Any]:
    given, memory = BoardInput.parse(visit.query), visit.memory
    if given.around:
        try:
            centre = rows.find_task(memory, given.around)
        except NotFound:
            return {"centre_is_gone": True}
        part = graph.around(memory, centre)
        return {"drawing": layout.draw(part), "centre": centre, "is_partial": part.is_partial}
    page = visit.paged(board.titled(graph.dependent_tasks(memory), given.q), size=_PER_GRAPH)
    return {"drawing": layout.draw(graph.with_their_needs(memory, page)), "graph_page": page}
