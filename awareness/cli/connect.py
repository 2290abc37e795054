"""`awareness connect`: give the project in this folder a memory of its own."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from awareness.cli.keys import warn_if_personal
from awareness.cli.output import own_command, print_json, print_snippets, say
from awareness.client import connections
from awareness.client.addresses import in_a_task
from awareness.client.connections import Connection, Refused
from awareness.protocol.client_settings import keyless_url, snippets
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.projects import Project, project_at

_ME = "/api/v1/users/me"


def connect_here(
    data: DataFolder, url: str | None, memory_id: str | None, *, renewing: bool = False
) -> tuple[Project, Connection]:
    """With `renewing`, a key without personal access may be replaced by signing in again."""
    project = project_at(Path.cwd(), data)
    origin = connections.origin_of(url) if url else connections.named_origin()
    connection = connections.remembered(data, project)
    if not (connection and _still_serves(connection, origin, memory_id)):
        origin = origin or (connection.origin if connection else None)
        connection = _connect_anew(data, project, origin, memory_id)
        connections.remember(data, project, connection)
    elif not (connection.is_personal or in_a_task()):
        # A sign-in waits for a person, so there must be a sign that one is there.
        may_sign_in = renewing and bool(url or sys.stderr.isatty())
        if renewed := _with_personal_access(data, project, connection, may_sign_in=may_sign_in):
            connections.remember(data, project, connection := renewed)
    if renewing and not connection.is_personal:
        say(
            "This project's key does not open your personal memory. For one that does, unset "
            f"AWARENESS_API_KEY and run: {own_command()} install --server {connection.origin}",
            err=True,
        )
    return project, connection


def connect_project(url: str | None, memory_id: str | None, *, as_json: bool) -> None:
    project, connection = connect_here(DataFolder.from_environment(), url, memory_id)
    name = connection.call("GET", connection.memory_path)["name"]
    origin, token = connection.origin, connection.token
    if as_json:
        print_json(
            {
                "base_url": f"{origin}/api/v1",
                "memory_id": connection.memory_id,
                "memory_name": name,
                "api_key": connection.api_key,
                "local_url": token and keyless_url(origin, token),
            }
        )
        return
    say(f"{project.root} uses the memory {name!r} ({connection.memory_id}) at {origin}.")
    key, memory_id = connection.api_key, connection.memory_id
    print_snippets(
        snippets(origin, key=key, memory_id=memory_id, token=token, command=own_command())
    )
    warn_if_personal(key)


def _still_serves(connection: Connection, origin: str | None, memory_id: str | None) -> bool:
    if origin not in (None, connection.origin) or memory_id not in (None, connection.memory_id):
        return False
    try:
        for secret in filter(None, (connection.api_key, connection.token)):
            replace(connection, api_key=secret).call("GET", connection.memory_path)
    except Refused as refusal:
        if refusal.status in (401, 404):
            return False
        raise
    return True


def _connect_anew(
    data: DataFolder, project: Project, origin: str | None, memory_id: str | None
) -> Connection:
    local = connections.local_server(data, origin)
    origin = origin or (local.origin if local else None)
    if origin is None:
        raise CommandError("No server is known. Run `awareness up`, or give a server's URL.")
    if (account := _account_at(data, origin)) is None:
        connection = _sign_in(Connection(origin), project, memory_id)
    else:
        connection = replace(account, memory_id=memory_id or _project_memory(account, project))
        # The project gets a key of its own, so that its settings open no other memory.
        key = _mint(connection, project, "full") or os.environ.get("AWARENESS_API_KEY", "")
        connection = replace(connection, api_key=key)
    return replace(connection, token=_mint(connection, project, "token"))


def _account_at(data: DataFolder, origin: str) -> Connection | None:
    """A key for this server that needs no sign-in."""
    local, key = connections.local_server(data, origin), os.environ.get("AWARENESS_API_KEY")
    # The variable's key belongs to the variable's server, and is sent to no other.
    if key and origin == (connections.named_origin() or (local and local.origin)):
        return Connection(origin, key)
    return local


def _with_personal_access(
    data: DataFolder, project: Project, earlier: Connection, *, may_sign_in: bool
) -> Connection | None:
    """The earlier key is not revoked, since other clients' settings may hold it."""
    me = earlier.call("GET", _ME, allow=403)
    # The server is too old to have personal memories, or the key is bound to an end user.
    if "personal" not in me:
        return None
    account = _account_at(data, earlier.origin)
    if account and account.is_personal:
        with suppress(Refused):
            if account.call("GET", _ME) == me | {"personal": True}:
                key = _mint(replace(account, memory_id=earlier.memory_id), project, "full")
                return replace(earlier, api_key=key) if key else None
    if not may_sign_in or os.environ.get("AWARENESS_API_KEY"):
        return None
    say("To reach your personal memory, this project needs a new key.", err=True)
    try:
        # By its id, so that the page offers the memory that the project uses now.
        renewed = _sign_in(Connection(earlier.origin), replace(project, id=earlier.memory_id))
    except CommandError as error:
        say(f"The project keeps its key. {error}", err=True)
        return None
    return replace(renewed, token=_mint(renewed, project, "token"))


def _project_memory(account: Connection, project: Project) -> str:
    wanted = {"name": project.name, "external_id": project.id}
    try:
        return str(account.call("POST", "/api/v1/memories", wanted)["id"])
    except Refused as refusal:
        if refusal.status != 403:
            raise
    # A key that cannot make memories has only its own to offer.
    return str(account.call("GET", account.memory_path)["id"])


def _mint(connection: Connection, project: Project, access: str) -> str | None:
    """None if the key may not mint, as a read-only one may not."""
    wanted = {"name": project.name, "access": access, "memory_id": connection.memory_id}
    personal = {"personal": True} if access == "full" and connection.is_personal else {}
    minted = connection.call("POST", "/api/v1/apikeys", wanted | personal, allow=403)
    return minted.get("api_key")  # type: ignore[no-any-return]


def _sign_in(server: Connection, project: Project, memory_id: str | None = None) -> Connection:
    about = {
        "client_id": f"awareness connect ({project.name[:100]})",
        # An older server knows no memory_id, and offers the memory that this names.
        "project_id": memory_id or project.id,
        "memory_id": memory_id,
        "project_name": project.name,
        "personal": True,
    }
    flow = server.call("POST", "/api/v1/auth/device/init", about)
    say(f"Open {flow['verification_uri']}?code={flow['user_code']}", err=True)
    say(f"and approve the code {flow['user_code']}. Waiting…", err=True)
    while True:
        time.sleep(flow["interval"])
        poll = server.call("POST", "/api/v1/auth/device/poll", {"device_code": flow["device_code"]})
        if poll["status"] == "approved":
            return replace(server, api_key=poll["api_key"], memory_id=poll["memory_id"])
        if poll["status"] != "pending":
            raise CommandError("The code was denied or has expired. Run the command again.")
