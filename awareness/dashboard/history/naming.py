"""How hosts and stored things are named and linked to."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from awareness.client import hosts
from awareness.dashboard.addresses import address
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows.things import Thing
from memories.models import Memory


@dataclass(frozen=True)
class Listed:
    thing: Thing
    url: str
    note: str = ""


def host_title(name: str) -> str:
    return hosts.host_named(name).title if name in hosts.NAMES else name


def session_url(memory: Memory, session_id: str, **more: object) -> str:
    return f"{reverse('session', args=[memory.id])}?{urlencode({'id': session_id, **more})}"


def url_of(visit: MemoryVisit, thing: Thing) -> str:
    if thing.row.memory_id != visit.memory.id:
        return address(visit.member, "personal")
    if thing.type == "relation":
        return reverse("entity", args=[visit.memory.id, thing.row.source_id])
    return reverse(thing.type, args=[visit.memory.id, thing.id])
