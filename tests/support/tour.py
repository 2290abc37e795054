"""Find the dashboard's pages as a person would, by following its links."""

import html
import re
from urllib.parse import parse_qs, urljoin, urlsplit

LATER = "offset"
_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
_LINK = re.compile(r'<a\s[^>]*?href="([^"#]+)')
_NOT_PAGES = ("/api/", "/admin/", "/static/", "/accounts/logout/")


def kind_of(address):
    """Pages of one kind differ only in their ids and in the values of their query."""
    parts = urlsplit(address)
    query = parse_qs(parts.query)
    # Each list has an offset of its own, and their combinations would be no end of kinds.
    names = "&".join(sorted({LATER if query[x][0].isdecimal() else x for x in query}))
    return _ID.sub("ID", parts.path) + (names and f"?{names}")


def tour(get, *starts, each=1):
    """The first few addresses of each kind. `get` returns a response, and follows no redirect."""
    found, waiting = {}, list(starts)
    memory = _ID.search(starts[0])[0]
    for address in waiting:
        alike = found.setdefault(kind_of(address), [])
        if address in alike or len(alike) >= each:
            continue
        page = get(address)
        assert page.status_code < 400, f"A link leads to {page.status_code}: {address}"
        if page.status_code != 200 or "text/html" not in page.headers["Content-Type"]:
            continue
        alike.append(address)
        for link in (urljoin(address, html.unescape(x)) for x in _LINK.findall(page.text)):
            is_elsewhere = link.startswith("/memories/") and memory not in link
            if link.startswith("/") and not (link.startswith(_NOT_PAGES) or is_elsewhere):
                waiting.append(link)
    return {kind: addresses for kind, addresses in found.items() if addresses}
