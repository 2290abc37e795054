"""The forms of each of the dashboard's routes, for the isolation tests. None is a GET."""

from tests.support.page_cases import board, finding, history, knowledge, overview, workspace

PAGES = {
    route: forms
    for area in (board, finding, history, knowledge, overview, workspace)
    for route, forms in area.PAGES.items()
}
