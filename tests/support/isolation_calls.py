"""Turn the isolation cases into calls, and see which tables a call wrote to."""

import re

from django.db import connection

from tests.support.api import (
    send,
    tool_call,
)
from tests.support.isolation_cases import (
    API,
    MCP,
    ON_A_TASK,
    QUERIES,
    SUPERMEMORY,
)
from tests.support.oauth import App
from tests.support.page_cases import PAGES


def fill(template, ids):
    if isinstance(template, dict):
        return {name: fill(value, ids) for name, value in template.items()}
    if isinstance(template, list):
        return [fill(value, ids) for value in template]
    if isinstance(template, str):
        return re.sub(r"<(\w+)>", lambda match: ids[match[1]], template)
    return template


def query_for(route):
    return QUERIES.get(route.rpartition("/")[2], "")


def task_for(route):
    """The name of the id of a task that is in a state for it."""
    return ON_A_TASK.get(route.rpartition("/")[2], "task_id")


def api_case(method, route, body):
    route = route.replace("<page>", "people/same")
    if route.endswith(("file", "file/<document_id>")):
        return lambda agent, ids: agent.upload("a.md", b"x", f"/{fill(route, ids)}", method)
    query = query_for(route)
    return lambda agent, ids: agent.send(method, f"/{fill(route, ids)}{query}", fill(body, ids))


def tool_case(route, name, arguments):
    def call(agent, ids):
        body = tool_call(name, memory_id=ids["memory_id"], **fill(arguments, ids))
        if "<token>" in route:
            return send("POST", "/" + fill(route, {"token": agent.token().key}), body)
        return agent.send("POST", f"/{route}", body)

    return call


def page_case(route, form):
    def call(agent, ids):
        if "<code>" in str(form):
            ids = {**ids, "code": send("POST", "/api/v1/auth/device/init").json()["user_code"]}
        if "<asked>" in str(form):
            ids = {**ids, "asked": App().query()}
        browser, path = agent.browser(), f"/{fill(route, ids)}"
        query = query_for(route)
        return browser.post(path, fill(form, ids)) if form else browser.get(path + query)

    return call


def cases():
    for (method, route), bodies in API.items():
        route = route.replace("task_id", task_for(route))
        for body in bodies:
            yield f"{method} {route} {body}", api_case(method, route, body)
    for (method, route), bodies in SUPERMEMORY.items():
        named = re.sub("<(tag|namespace)>", "<memory_id>", route).replace("<kind>", "documents")
        named = named.replace("<fact_id>", "<card_id>")
        for body in bodies:
            yield f"{method} {named} {body}", api_case(method, named, body)
    for route, tools in MCP.items():
        for name, variants in tools.items():
            for arguments in variants:
                yield f"{route} <memory_id> {name} {arguments}", tool_case(route, name, arguments)
    for route, forms in PAGES.items():
        for form in forms:
            yield f"page /{route} {form}", page_case(route, form)


def tables_open_for_writing():
    """No row can change unless its table is locked for that, until the transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute("""
            SELECT DISTINCT relname FROM pg_locks JOIN pg_class ON pg_class.oid = relation
            WHERE pid = pg_backend_pid() AND relkind = 'r'
                AND mode NOT IN ('AccessShareLock', 'RowShareLock')
        """)
        return [name for (name,) in cursor.fetchall()]
