"""Schemathesis tries every operation. No reply is a server error, or outside the document.

The application runs in this process, where a stream or a long poll gives its first answer and ends.
"""

import re
from collections import Counter
from urllib.parse import parse_qsl

import pytest
import schemathesis
from django.db import connection, transaction
from django.test.client import ClientHandler
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support import contracts
from tests.support.isolation_calls import fill, query_for, task_for
from tests.support.isolation_cases import API
from tests.support.seeded import drawn

# They need a language model, so 501 is their documented answer and they have no success.
NOT_SERVED = [f"POST /api/v1/memories/{{memory_id}}/{name}" for name in ("chat", "detect-role")]
CONFORMANCE = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
SOUND = {
    f"{method} /{route.replace('<', '{').replace('>', '}')}": bodies
    for (method, route), bodies in API.items()
} | {
    "POST /api/v1/auth/device/init": [{}],
    "POST /api/v1/auth/device/poll": [{"device_code": "unknown"}],
    "POST /api/v1/memories/{memory_id}/upload_file": [{"file": b"# Notes"}],
}
HANDLER = ClientHandler(enforce_csrf_checks=True)


def application(environ, start_response):
    """Django's own would close the connection that holds the test's transaction."""
    response = HANDLER({"REMOTE_ADDR": "127.0.0.1", **environ})
    start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
    return [response.getvalue()]


def closed(node):
    """The document leaves replies open to new fields. Here, a field that it lacks is a fault."""
    if isinstance(node, list):
        return [closed(each) for each in node]
    if not isinstance(node, dict):
        return node
    strict = {"additionalProperties": False} if "properties" in node else {}
    return strict | {name: closed(each) for name, each in node.items()}


def load():
    document = contracts.openapi()
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["responses"] = closed(operation["responses"])
    schema = schemathesis.openapi.from_dict(document)
    schema.config.generation.update(with_security_parameters=False)
    schema.app = application
    return {each.ok().label: each.ok() for each in schema.get_all_operations()}


OPERATIONS = load()


def real_path(operation, ids):
    ids = ids | {"task_id": ids[task_for(operation.path)]}
    return {name: ids[name] for name in re.findall(r"{(\w+)}", operation.path)}


def sound_cases(operation, ids):
    query = dict(parse_qsl(query_for(operation.path).lstrip("?")))
    for body in SOUND[operation.label]:
        sent = {} if body is None else {"body": fill(body, ids), "media_type": "application/json"}
        if operation.path.endswith("upload_file"):
            sent["media_type"] = "multipart/form-data"
        yield operation.Case(path_parameters=real_path(operation, ids), query=query, **sent)


def generated_cases(operation, ids):
    path = real_path(operation, ids)
    takes_input = bool(operation.body or operation.query or operation.headers)
    cases = drawn(operation.as_strategy(path_parameters=path), 16 if takes_input else 1)
    # Made-up fields seldom name a real memory or have all that is needed. These get further in.
    for case in cases[::2]:
        if isinstance(case.body, dict):
            case.body |= fill(SOUND[operation.label][0] or {}, ids)
    if takes_input:
        wrong = operation.as_strategy(GenerationMode.NEGATIVE, path_parameters=path)
        cases += drawn(wrong, 8)
    if path:
        # Past an unknown memory, no other id would be looked at.
        known = {"memory_id": ids["memory_id"]} if len(path) > 1 else {}
        cases += drawn(operation.as_strategy(path_parameters=known), 4)
    return cases


def attempt(case, owner):
    with transaction.atomic():
        response = case.call(headers={"Authorization": f"Bearer {owner.key}"})
        connection.check_constraints()
        # What was written stays, for later cases to meet. What was deleted comes back.
        transaction.set_rollback(case.method == "DELETE" or case.path.endswith("delete"))
    on_purpose = case.operation.label in NOT_SERVED and response.status_code == 501
    case.validate_response(response, CONFORMANCE + ([] if on_purpose else [not_a_server_error]))
    return response.status_code


@pytest.mark.parametrize("label", OPERATIONS)
def test_every_reply_is_in_the_document(furnished, clean, record_property, label):
    (owner, ids), operation = furnished, OPERATIONS[label]
    # Twice, since a repeat can have an answer of its own.
    cases = [*sound_cases(operation, ids)] * 2 + generated_cases(operation, ids)
    statuses = Counter(attempt(case, owner) for case in cases)
    record_property("statuses", dict(statuses))
    assert any(200 <= status < 300 for status in statuses) == (label not in NOT_SERVED), statuses

    # An odd value that was taken must not break the routes that show it.
    known = {"memory_id", *real_path(operation, ids)}
    for reader in OPERATIONS.values() if operation.body else ():
        if reader.method == "get" and real_path(reader, ids).keys() <= known:
            attempt(next(sound_cases(reader, ids)), owner)
