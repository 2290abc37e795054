"""The settings that connect a client to a memory, and which have been heard from."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils import timezone

from awareness.accounts.models import ApiKey
from awareness.accounts.oauth import resources
from awareness.client.hosts import WITH_HOOKS
from awareness.dashboard.history.naming import host_title
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.client_settings import snippets, supermemory_snippets
from awareness.workflows import credentials
from billing import reports
from memories.events import activity
from memories.events.filters import EventFilter
from memories.models import Memory
from squads.board import queries as board


def is_in_use(memory: Memory) -> bool:
    return EventFilter().searchable(memory).exists() or board.list_tasks(memory).exists()


@memory_page
def connect(visit: MemoryVisit) -> HttpResponse:
    memory = visit.memory
    secrets = {"key": "aw_YOUR_KEY", "memory_id": str(memory.id), "token": "awt_YOUR_TOKEN"}
    if visit.posted:
        name = visit.form.get("name", "").strip() or memory.name
        issued = credentials.issue_credentials(
            visit.caller, memory, name=name, only_this_memory=True
        )
        secrets = issued.secrets()
    return show_settings(visit, secrets, has_key=visit.posted)


def show_settings(visit: MemoryVisit, secrets: dict[str, str], *, has_key: bool) -> HttpResponse:
    key, memory_id = secrets["key"], secrets["memory_id"]
    install, *by_hand = snippets(
        settings.PUBLIC_URL,
        key=key,
        memory_id=memory_id,
        token=secrets["token"],
        connect_first=True,
    )
    return visit.render(
        "connect",
        install=install,
        mcp_url="" if settings.LOCAL_PROJECT else resources.issuer() + resources.FULL,
        snippets=by_hand,
        supermemory=supermemory_snippets(settings.PUBLIC_URL, key=key, memory_id=memory_id),
        has_key=has_key,
        **_heard_from(visit.memory),
    )


@memory_page
def status(visit: MemoryVisit) -> HttpResponse:
    return visit.render("parts/connection", **_heard_from(visit.memory))


def _heard_from(memory: Memory) -> dict[str, Any]:
    """What a person writes in the dashboard connects nothing, so only hosts and keys count."""
    seen = activity.last_seen(memory)
    week_ago = timezone.now().date() - timedelta(days=6)
    usage = reports.usage_since(memory.workspace_id, week_ago, memory.id)
    keys = ApiKey.objects.of(memory.workspace_id).filter(revoked_at=None)
    return {
        "hosts": [(host_title(x), seen.get(x)) for x in dict.fromkeys([*WITH_HOOKS, *seen])],
        "has_host": bool(seen),
        "has_client": keys.filter(id__in=usage.values("actor_id")).exists(),
    }
