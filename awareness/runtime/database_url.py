"""Turn AWARENESS_DATABASE_URL, which may name several servers, into Django's setting."""

import re
from typing import Any
from urllib.parse import unquote

from environ import Env

from awareness.runtime import environment

_NAME, _EXAMPLE = "DATABASE_URL", "postgres://user:password@host/name"
_AROUND_THE_HOSTS = r"(?:postgres|postgresql|psql|pgsql)://(?:[^/?#]*@)?(?P<hosts>[^/?#]*).*"


def read(*, default: str) -> dict[str, Any]:
    url = environment.shaped(_NAME, _AROUND_THE_HOSTS, _EXAMPLE) or default
    # One at a time, since django-environ would give one host's port to another that has none.
    servers = [
        Env.db_url_config(environment.readable(_NAME, each, _EXAMPLE), "awareness.core.postgres")
        for each in _one_for_each_host(url)
    ]
    database: dict[str, Any] = {"OPTIONS": {}, **servers[0]}
    # A socket folder is percent-encoded in a URL.
    database["HOST"] = ",".join(unquote(each["HOST"]) for each in servers)
    if len(servers) > 1:
        database["PORT"] = ",".join(str(each["PORT"] or 5432) for each in servers)
    if "," in (database["HOST"] or database["OPTIONS"].get("host", "")):
        # Or libpq would take the first that answers, even if it is a replica.
        database["OPTIONS"].setdefault("target_session_attrs", "read-write")
    return database


def _one_for_each_host(url: str) -> list[str]:
    parts = re.fullmatch(_AROUND_THE_HOSTS, url)
    assert parts
    start, end = parts.span("hosts")
    hosts = parts["hosts"].replace(",", " ").split()
    return [url[:start] + host + url[end:] for host in hosts] or [url]
