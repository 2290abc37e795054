"""The forms of each of the dashboard's routes, for the isolation tests. None is a GET."""

from awareness.dashboard.workspace import urls
from tests.support.page_cases import board, finding, history, knowledge, overview, workspace

PAGES = {
    route: forms
    for area in (board, finding, history, knowledge, overview, workspace)
    for route, forms in area.PAGES.items()
}
# A workspace's pages are reached with it in the address, too.
PAGES |= {
    f"w/<workspace_id>/{route}": PAGES[route]
    for route in (str(each.pattern) for each in urls.in_a_workspace)
    if route in PAGES
}
