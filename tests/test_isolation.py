"""No route or tool reaches past its tenant, its memory or its user. One with no case fails."""

import re
import uuid
from functools import partialmethod
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from awareness.accounts.models import ApiKey
from awareness.core.redis import redis_client
from memories import catalog
from memories.handle import MemoryHandle
from memories.models import Memory
from tests.support.api import (
    CARDS,
    Agent,
    rows_as_text,
    unzipped,
)
from tests.support.furnishing import furnish, furnish_a_personal_memory, furnish_an_application
from tests.support.isolation_calls import cases, fill, tables_open_for_writing
from tests.support.isolation_cases import (
    API,
    MCP,
    MEMORY,
    NO_IDS,
    NOT_BY_USER,
    SKILL,
    SUPERMEMORY,
)
from tests.support.page_cases import PAGES


def routes(patterns=None, prefix=""):
    for entry in patterns or get_resolver().url_patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(entry.pattern))
        if not isinstance(entry, URLResolver):
            yield route, entry.callback
        # allauth's pages are about the person, and the console is for staff alone.
        elif route not in ("accounts/", "admin/"):
            yield from routes(entry.url_patterns, route)


def test_every_route_and_tool_has_a_case(world, db):
    found = set()
    for route, view in routes():
        if route.startswith("api/") and route not in NO_IDS:
            found |= {
                (method, route) for method in view.cls().allowed_methods if method != "OPTIONS"
            }
        elif hasattr(view, "methods"):
            found |= {(method, route) for method in view.methods}
        else:
            found.add(route)
    assert found == {*API, *SUPERMEMORY, *MCP, *PAGES, *NO_IDS}
    for route, tools in MCP.items():
        path = "/" + fill(route, {"token": world.owner.token().key})
        listed = world.owner.ok("POST", path, {"id": 1, "method": "tools/list"})["result"]["tools"]
        assert {tool["name"] for tool in listed} == tools.keys()


CASES = dict(cases())
EACH_CASE = pytest.mark.parametrize("name", CASES)


def outcome(response):
    """The reply, less what differs between any two calls."""
    secrets = r"awdoc_\d+|(?:timing|searchTime)\W+\d+|awt?_\w+|ses_\w+|[0-9a-f-]{36}|\w{64}|\w{32}"
    varying = rf"{secrets}|\d{{4}}-\d\d-\d\dT[\d:.]+Z|\d+ min ago|just now"
    return response.status_code, re.sub(varying, "", response.text)


def made_up(names):
    return {x: "awdoc_999999" if x == "document_id" else str(uuid.uuid4()) for x in names}


def rows_of(owner, tables):
    """`owner` is an id, or a function that lists the rows."""
    if callable(owner):
        return owner(tables)
    return sorted(row for row in rows_as_text(tables) if owner in row)


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Furnished once. Each test's changes are rolled back."""
    with django_db_blocker.unblock():
        owner, outsider = (
            Agent.in_new_workspace(f"{x}@example.com") for x in ("owner", "outsider")
        )
        owner.stay_signed_in()
        made = SimpleNamespace(
            owner=owner,
            own=furnish(owner, "own"),
            sibling=furnish(owner.new_memory(), "siblingsecret"),
            foreign=furnish(outsider, "theirsecret"),
        )
        made.owner_in_person = owner.narrowed(personal=True)
        made.owner_in_person.ok("POST", f"/api/v1/memories/personal/{CARDS}", {"summary": "Mine"})
        made.member, made.personal = furnish_a_personal_memory(owner)
        made.bound, made.of_alice, made.of_others = furnish_an_application()
    yield made
    with django_db_blocker.unblock():
        call_command("flush", interactive=False)


def attempt(name, agent, ids, *, unharmed):
    """Run a case from the same start each time. The rows of `unharmed` must not change."""
    with redis_client() as redis:
        redis.flushall()
    with transaction.atomic():
        response = CASES[name](agent, ids)
        if response.streaming:
            response = HttpResponse(str(unzipped(response) | {"manifest.json": ""}))
        written = tables_open_for_writing()
        after = rows_of(unharmed, written)
        transaction.set_rollback(True)
    assert after == rows_of(unharmed, written), "Another's rows were changed."
    return response


@EACH_CASE
def test_a_foreign_id_is_answered_like_an_unknown_one(world, db, name):
    theirs = world.foreign
    taken = [each for each in theirs if f"<{each}>" in name]
    # All of the ids foreign, then each one alone among the caller's own.
    for foreign in [taken, *([each] for each in taken if len(taken) > 1)]:
        unharmed, ids = theirs["workspace_id"], {x: theirs[x] for x in foreign}
        real = attempt(name, world.owner, world.own | ids, unharmed=unharmed)
        assert "theirsecret" not in real.text
        # A reply may repeat an id that it was sent.
        assert not any(theirs[x] in real.text for x in theirs if x not in foreign or "api/" in name)
        if foreign:
            unknown = attempt(name, world.owner, world.own | made_up(foreign), unharmed=unharmed)
            assert outcome(real) == outcome(unknown)


@EACH_CASE
def test_the_case_works_for_its_owner_and_shows_no_other_memory(world, db, name):
    """The control: a case that failed for everyone would prove nothing above."""
    ids = world.own | {"key_id": world.owner.narrowed().key_id}
    if "members/<" in name:
        ids["member_id"] = str(world.owner.colleague("member").caller.member_id)
    response = attempt(name, world.owner, ids, unharmed=world.sibling["memory_id"])
    assert response.status_code < 400 or "never calls a language model" in response.text
    # A URL token may not delete.
    assert ('"isError":true' in response.text) == ("<token>" in name and "forget" in name)
    # The list of memories rightly shows each one's settings.
    assert "siblingsecret" not in response.text.replace('"identity":"siblingsecret"}]}', "")
    assert world.sibling["event_id"] not in response.text


IN_A_MEMORY = [
    f"{each}_id"
    for each in (
        *("event", "card", "skill", "entity", "review", "schedule", "worker", "upload"),
        *("webhook", "delivery"),
        *("task", "other_task", "reviewed_task", "failed_task"),
    )
]


@pytest.mark.parametrize("name", [x for x in CASES if any(f"<{y}>" in x for y in IN_A_MEMORY)])
def test_nothing_is_reached_through_a_sibling_memory(world, db, name):
    ids = world.own | {each: world.sibling[each] for each in IN_A_MEMORY}
    response = attempt(name, world.owner, ids, unharmed=world.sibling["memory_id"])
    assert "siblingsecret" not in response.text


@EACH_CASE
def test_a_personal_memory_is_closed_to_an_owner_and_to_other_keys(world, db, name):
    theirs, is_page = world.personal, name.startswith("page")
    home, taken = theirs["memory_id"], {x: theirs[x] for x in theirs if f"<{x}>" in name}

    def its_rows(tables):
        # A write to an unknown tag makes a new memory, with the tag as its external id and name.
        return [row for row in rows_of(home, tables) if f"{home},{home}" not in row]

    def tried(agent, ids):
        response = attempt(name, agent, world.own | ids, unharmed=its_rows)
        assert "theirsecret" not in response.text
        assert not any(theirs[x] in response.text for x in theirs if x not in ids)
        return outcome(response)

    # This key opens the owner's own personal memory.
    owner = world.owner if is_page else world.owner_in_person
    if "memory_id" in taken:
        assert tried(owner, taken) == tried(owner, made_up(taken))
    # In a project, where a member's personal keys do find the ids of their own preferences.
    for agent in [owner] if is_page else [owner, world.member]:
        tried(agent, taken | {"memory_id": world.own["memory_id"]})


def test_the_checks_notice_a_personal_memory_in_a_list(world, db, monkeypatch):
    monkeypatch.setattr(catalog, "projects_in", Memory.objects.of)
    with pytest.raises(AssertionError, match="theirsecret"):
        test_a_personal_memory_is_closed_to_an_owner_and_to_other_keys(
            world, db, "POST v3/documents/list {'containerTag': '<memory_id>'}"
        )


_WORDS = re.compile(r"memories_(event|card|skill|entity|relation|contribution)|squads_(?!board$)")
WITH_A_KEY = [x for x in CASES if not x.startswith("page")]


def rows_but_alices(tables):
    """A search notes which cards it showed, so a card that is not hers must not be found either."""
    stored = rows_as_text([each for each in tables if _WORDS.match(each)])
    return sorted(row for row in stored if ",alice," not in row)


@pytest.mark.parametrize("name", WITH_A_KEY)
def test_a_bound_key_keeps_to_its_users_rows(world, db, name):
    def tried(ids):
        response = attempt(name, world.bound, world.of_alice | ids, unharmed=rows_but_alices)
        assert "theirsecret" not in response.text
        return response

    own = tried({})
    assert not any(x in own.text for ids in world.of_others for x in ids.values())
    if NOT_BY_USER.search(name):
        assert "bound to one user_id" in own.text
        assert own.status_code == 403 or '"isError":true' in own.text
        return
    assert own.status_code < 400
    assert ('"isError":true' in own.text) == ("<token>" in name and "forget" in name)
    for theirs in world.of_others:
        if ids := {x: theirs[x] for x in theirs if f"<{x}>" in name}:
            assert outcome(tried(ids)) == outcome(tried(made_up(ids)))


def test_the_checks_notice_a_handle_that_forgets_its_user(world, db, monkeypatch):
    monkeypatch.setattr(Memory, "rows", lambda x, model: MemoryHandle.rows(x.whole(), model))
    with pytest.raises(AssertionError, match="theirsecret"):
        test_a_bound_key_keeps_to_its_users_rows(world, db, f"GET {MEMORY}/timeline None")
    with pytest.raises(AssertionError, match="Another's rows were changed"):
        test_a_bound_key_keeps_to_its_users_rows(world, db, f"DELETE {SKILL} None")


# A viewer may mint a key that only reads, and look around.
FOR_VIEWERS = ("/workspace/switch", "/keys ", "/connect", "/cli-auth", "/oauth", "/personal")


@pytest.mark.parametrize("name", [x for x in CASES if x.startswith("page")])
def test_a_viewer_can_read_and_cannot_write_whatever_they_post(world, db, name):
    viewer, posted = world.owner.colleague("viewer"), not name.endswith("None")
    if posted and any(each in name for each in FOR_VIEWERS):
        ids = world.own | {"member_id": str(viewer.caller.member_id)}
        assert CASES[name](viewer, ids).status_code < 400
        assert {*ApiKey.across_tenants.filter(member=ids["member_id"]).values_list("access")} == {
            ("read",)
        }
    elif posted and "/export" not in name:
        response = attempt(name, viewer, world.own, unharmed=world.own["workspace_id"])
        assert response.status_code in (403, 404)
    else:
        # The report of an upload is its sender's alone, and the key is the owner's.
        is_closed = any(x in name for x in ("/audit", "/webhooks", "<upload_id>", "<key_id>"))
        assert (CASES[name](viewer, world.own).status_code < 400) != is_closed


def test_the_checks_notice_a_planted_leak(world, db, monkeypatch):
    monkeypatch.setattr(Memory, "rows", lambda memory, model: model.across_tenants.all())
    name = f"GET {MEMORY}/content/<event_id> None"
    with pytest.raises(AssertionError, match="theirsecret"):
        test_a_foreign_id_is_answered_like_an_unknown_one(world, db, name)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE memories_event SET title = 'planted' WHERE workspace_id = %s",
        "DELETE FROM memories_cardversion WHERE workspace_id = %s",
        "WITH w AS (UPDATE accounts_workspace SET name = 'planted' WHERE id = %s) SELECT",
    ],
)
def test_the_checks_notice_a_planted_foreign_write(world, db, monkeypatch, statement):
    def case(agent, ids):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement, [world.foreign["workspace_id"]])
        return HttpResponse()

    monkeypatch.setitem(CASES, "planted", case)
    with pytest.raises(AssertionError, match="Another's rows were changed"):
        test_a_foreign_id_is_answered_like_an_unknown_one(world, db, "planted")


@pytest.mark.parametrize("name", [x for x in CASES if not x.startswith(("page", "GET"))])
def test_a_retry_under_an_idempotency_key_changes_nothing(world, db, name, monkeypatch):
    def changed_tables():
        # A read is counted too, and an export is noted in the audit log.
        bookkeeping = {"billing_usage", "accounts_apikey", "accounts_auditentry"}
        if re.search("'(q|query)':", name):
            # A search notes which cards it showed.
            bookkeeping.add("memories_card")
        if "/inject " in name:
            # It notes what it told. A retry replaces that note by its `request_id`.
            bookkeeping |= {"memories_injection", "memories_hostday", "memories_toldcard"}
        return sorted(set(tables_open_for_writing()) - bookkeeping)

    ids, token = world.own | {"key_id": world.owner.narrowed().key_id}, world.owner.token()
    monkeypatch.setattr(world.owner, "token", lambda: token)
    send_with_key = partialmethod(Client.generic, HTTP_IDEMPOTENCY_KEY="k")
    monkeypatch.setattr(Client, "generic", send_with_key)
    first = CASES[name](world.owner, ids)
    if changed_tables() or "apikeys" in name:
        tables = [*changed_tables(), "accounts_apikey"]
        assert "core_idempotencyrecord" in tables
        # A key notes its use once a minute, which must not fall due between the two requests.
        ApiKey.across_tenants.update(last_used_at=timezone.now())
        before = sorted(rows_as_text(tables))
        again = CASES[name](world.owner, ids)
        assert again.status_code == first.status_code
        # A webhook's secret is not kept, and a notice stands in its place.
        if "whsec_" in first.text:
            assert again.json() | {"notice": ""} == first.json() | {"secret": None, "notice": ""}
        else:
            assert again.text == first.text
        assert sorted(rows_as_text(tables)) == before
