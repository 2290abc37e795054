"""What do metering and quotas add to a request? And is the console slow with many workspaces?"""

import random
import shutil
from contextlib import ExitStack
from functools import partial

import httpx
import numpy as np
import psycopg

from awareness.runtime.folders import DataFolder
from tests.benchmarks.client import Client
from tests.benchmarks.report import ratio_row, table, timed, track
from tests.benchmarks.service import CHECKOUT, FOLDER, wait_until_indexed
from tests.support.browser import browser_page, enter_console
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES
from tests.support.server import Server

EVENTS = 1000
ROUNDS = 500
_PROCESSES = {
    "no meter": {
        "DJANGO_SETTINGS_MODULE": "tests.benchmarks.unmetered_settings",
        "PYTHONPATH": CHECKOUT,
    },
    "metered": {},
    "metered, with billing on": {"AWARENESS_BILLING": True},
}
_WORKSPACES = """
WITH made AS (
    INSERT INTO accounts_workspace (id, name, created_at)
    SELECT uuidv7(), 'Team ' || n, now() FROM generate_series(1, %s) n RETURNING id
), people AS (
    INSERT INTO accounts_user (id, email, password, is_active, is_staff, is_superuser, date_joined)
    SELECT id, id || '@example.com', '!', true, false, false, now() FROM made
), members AS (
    INSERT INTO accounts_member (id, workspace_id, user_id, role, created_at)
    SELECT id, id, id, 'owner', now() FROM made
)
INSERT INTO accounts_apikey (id, workspace_id, member_id, name, digest, hint, access, created_at)
SELECT id, id, id, 'Key', id, 'aw_', 'full', now() FROM made
"""


def run():
    shutil.rmtree(FOLDER / "business", ignore_errors=True)
    with (
        Server(FOLDER / "business", AWARENESS_RATE_LIMIT=10**9) as server,
        psycopg.connect(DataFolder(server.data).database_url, autocommit=True) as database,
    ):
        database.execute("UPDATE billing_plan SET requests_per_minute = 1e9")
        table("Metering", _metering(server))
        table("The console", _console(server, database))


def _metering(server):
    owner, chance = server.first_account(), random.Random(7)
    notes = [*PROJECT_NOTES, *BILLING_NOTES]
    owner.record(None, events=[" ".join(chance.sample(notes, 3)) for _ in range(EVENTS)])
    wait_until_indexed(owner)
    home = f"/api/v1/memories/{owner.memory_id}"
    requests = {
        "recall": (f"{home}/retrieve", lambda: {"query": chance.choice(notes)}),
        "record": (
            f"{home}/content",
            lambda: {"content": f"{chance.choice(notes)} {chance.random()}"},
        ),
    }
    rows = []
    with ExitStack() as stack:
        urls = [stack.enter_context(server.another_web_process(**x)) for x in _PROCESSES.values()]
        clients = [Client(url, owner.key) for url in urls]
        for name, (path, body) in requests.items():
            times = {client: [] for client in clients}
            for _ in track(range(ROUNDS), name):
                for client in chance.sample(clients, len(clients)):
                    times[client] += timed(partial(client.send, "POST", path), [body()])
            bare, *others = (np.median(each) for each in times.values())
            labels = (f"p50 ms of {name}, {each}" for each in [*_PROCESSES][1:])
            rows += [ratio_row(x, y, "No meter", bare) for x, y in zip(labels, others, strict=True)]
    return rows


def _console(server, database):
    with browser_page(server) as page:
        enter_console(server, page)
        cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    pages, times = ("workspace/", "workspace/?q=Team+7", "user/", "apikey/"), []
    with httpx.Client(
        base_url=f"{server.url}/admin/accounts", cookies=cookies, trust_env=False
    ) as http:
        for count in (500, 9500):
            database.execute(_WORKSPACES, [count])
            database.execute("ANALYZE")
            times.append(
                [
                    np.median(timed(lambda x: http.get(x).raise_for_status(), [x] * 30))
                    for x in pages
                ]
            )
    return [
        ratio_row(f"p50 ms of {page} with 10,000 workspaces", many, "500 workspaces", few)
        for page, few, many in zip(pages, *times, strict=True)
    ]
