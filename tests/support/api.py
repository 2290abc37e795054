"""Call the API inside the test's own process, as the holder of a key."""

import copy
import io
import json
from zipfile import ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.functions import Now
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from awareness.accounts.callers import Caller
from awareness.accounts.keys import mint_key
from awareness.accounts.models import Member
from awareness.core.redis import redis_client
from awareness.workflows.onboarding import account_for, open_workspace
from memories.embedding import active, queue
from squads.models import Task
from tests.support.board import BoardCalls

CARDS = "insights/knowledge-cards"


class Agent(BoardCalls):
    _cookies = None

    def __init__(self, caller, memory_id, **key_options):
        self.caller, self.memory_id = caller, str(memory_id)
        new = mint_key(caller, name="Test", **key_options)
        self.key, self.key_id = new.secret, str(new.key.id)
        self.path = f"/api/v1/memories/{memory_id}"

    @classmethod
    def in_new_workspace(cls, email):
        caller, memory = open_workspace(account_for(email), email.partition("@")[0])
        return cls(caller, memory.id)

    def colleague(self, role):
        user = account_for(f"{role}@example.com")
        member = Member.across_tenants.create(
            workspace_id=self.caller.workspace_id, user=user, role=role
        )
        return Agent(Caller.of(member), self.memory_id)

    def narrowed(self, **key_options):
        return Agent(self.caller, self.memory_id, **key_options)

    def token(self):
        return self.narrowed(access="token", only_memory_id=self.memory_id)

    def new_memory(self, name="Other"):
        return Agent(self.caller, self.ok("POST", "/api/v1/memories", {"name": name})["id"])

    def browser(self, **options):
        client = Client(**options)
        if self._cookies:
            client.cookies.update(copy.deepcopy(self._cookies))
        else:
            client.force_login(Member.across_tenants.get(id=self.caller.member_id).user)
        return client

    def stay_signed_in(self):
        """Its later browsers share one session, which spares each of them the signing in."""
        self._cookies = self.browser().cookies

    def send(self, method, path, body=None, **headers):
        """A path with no leading slash lies under the agent's memory."""
        return send(
            method,
            path if path.startswith("/") else f"{self.path}/{path}".rstrip("/"),
            body,
            **{"Authorization": f"Bearer {self.key}", **headers},
        )

    def ok(self, method, path, body=None, **headers):
        response = self.send(method, path, body, **headers)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def write(self, body, **headers):
        return self.ok(
            "POST", "/api/v1/mcp/events", {"memory_id": self.memory_id, **body}, **headers
        )

    def record(self, content, **fields):
        return self.write({"content": content, **fields})

    def record_all(self, events, **fields):
        return self.write({"events": list(events), **fields})

    def recall(self, query, **fields):
        return self.ok("POST", "retrieve", {"query": query, **fields})["results"]

    def recalled(self, query, **fields):
        return [hit["content"] for hit in self.recall(query, **fields)]

    def contents(self, parameters=""):
        return [event["content"] for event in self.ok("GET", f"content?{parameters}")]

    def submit(self, **insights):
        return self.ok("POST", "insights/submit", insights)

    def card(self, summary, **fields):
        return self.ok("POST", CARDS, {"summary": summary, **fields})

    def cards(self, parameters=""):
        return [card["summary"] for card in self.ok("GET", f"{CARDS}?{parameters}")["cards"]]

    def context(self, parameters=""):
        return self.ok("GET", f"context?{parameters}")

    def on_board(self, method, path="", body=None):
        return self.ok(method, f"insights/action-items{path}", body)

    def upload(self, name, data, path=None, method="POST", **fields):
        form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile(name, data), **fields})
        headers, path = {"Authorization": f"Bearer {self.key}"}, path or f"{self.path}/upload_file"
        return Client().generic(method, path, form, MULTIPART_CONTENT, headers=headers)

    def tool(self, name, /, **arguments):
        arguments = {"memory_id": self.memory_id, **arguments}
        return tool_result(self.ok("POST", "/mcp", tool_call(name, **arguments)))


def send(method, path, body=None, **headers):
    data = body if isinstance(body, bytes | str) else "" if body is None else json.dumps(body)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Client().generic(method, path, data, "application/json", headers=headers)


def tool_call(name, /, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def tool_result(reply):
    (block,) = reply["result"]["content"]
    return json.loads(block["text"])


def stop_other_workers():
    """As if their word that they are using the active model had run out."""
    with redis_client() as redis:
        for key in redis.keys("model:in-use:*"):
            redis.delete(key)


def embed_everything():
    """What the worker does."""
    while queue.embed_batch(active.embedder()):
        pass


def run_out_lease(task_id):
    """What the clock does."""
    assert Task.across_tenants.filter(id=task_id).update(lease_expires_at=Now())


def migrate(*targets):
    connection.check_constraints()
    executor = MigrationExecutor(connection)
    return executor.migrate(targets or executor.loader.graph.leaf_nodes()).apps


def on_own_connection(call):
    """For a thread, which must give its connection back."""

    def run():
        try:
            return call()
        finally:
            connection.close()

    return run


def unzipped(response):
    with ZipFile(io.BytesIO(b"".join(response.streaming_content))) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def rows_as_text(tables):
    if not tables:
        return []
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(f'SELECT t::text FROM "{table}" t' for table in tables))
        return [row for (row,) in cursor.fetchall()]


def whole_database():
    """Every row of every table, as text."""
    return "\n".join(rows_as_text(connection.introspection.table_names()))
