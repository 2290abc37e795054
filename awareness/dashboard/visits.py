"""What a view is given: who is asking and where, what they sent, and the ways to answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import Member
from awareness.core import tracing
from awareness.core.errors import Invalid
from awareness.dashboard import forms
from awareness.dashboard.addresses import address
from awareness.dashboard.paging import PAGE_SIZE, Page, Row, Rows
from awareness.dashboard.replies import Done, show, zone_of
from awareness.protocol.fields import Input, Offset
from memories.models import Memory

OPTIONS_SHOWN = 8
REDACTED = "What was marked private or looked like a secret was redacted first."


class PageInput(Input):
    offset = Offset()


@dataclass(frozen=True)
class Visit:
    """One request by a member of a workspace."""

    request: HttpRequest
    member: Member

    def __post_init__(self) -> None:
        tracing.note_workspace(self.member.workspace_id)

    @property
    def caller(self) -> Caller:
        return Caller.of(self.member)

    @property
    def zone(self) -> ZoneInfo:
        return zone_of(self.request)

    @property
    def query(self) -> dict[str, str]:
        return _cleaned(self.request.GET)

    @property
    def form(self) -> dict[str, str]:
        return _cleaned(self.request.POST)

    @property
    def posted(self) -> bool:
        return self.request.method == "POST"

    def changes(self, now: forms.Values, by: forms.Author = "") -> dict[str, Any]:
        """The fields that the person changed. Refuses if another has changed one of those since."""
        return forms.changes(self.request.POST, now, by)

    def expect(self, now: forms.Values, by: forms.Author = "", what: str = "") -> None:
        """Refuses if this is not the state that was shown. `what` is as in "finished this task"."""
        forms.expect(self.request.POST, now, by, what)

    @property
    def offset(self) -> int:
        return PageInput.parse(self.query).offset

    def paged(self, rows: "Rows[Row]", name: str = "offset", size: int = PAGE_SIZE) -> Page[Row]:
        return Page(rows, name, PageInput.parse({"offset": self.query.get(name)}).offset, size)

    def options(self, found: Iterable[tuple[object, str]]) -> HttpResponse:
        """Answer a picker's search, `query["q"]`. Give it more than `OPTIONS_SHOWN`, if any."""
        first = list(islice(found, OPTIONS_SHOWN + 1))
        has_more = len(first) > OPTIONS_SHOWN
        return self.render("parts/options", options=first[:OPTIONS_SHOWN], has_more=has_more)

    def render(self, template: str, **context: Any) -> HttpResponse:
        rights = {right.name.lower(): self.caller.may(right) for right in Right}
        shared = {"member": self.member, "may": rights, "query": self.query, "zone": self.zone.key}
        return show(self.request, template, shared | context)

    def done(self, message: str, name: str, *arguments: object, warns: bool = False) -> Done:
        """Go on to the named page. If anything was redacted, the message says so too."""
        return self.done_at(message, address(self.member, name, *arguments), warns=warns)

    def done_at(self, message: str, url: str, *, warns: bool = False) -> Done:
        if tracing.has_redacted():
            message, warns = f"{message} {REDACTED}", True
        return Done(url, message, warns=warns)


@dataclass(frozen=True)
class MemoryVisit(Visit):
    memory: Memory

    def render(self, template: str, **context: Any) -> HttpResponse:
        return super().render(template, memory=self.memory, **context)

    def done(self, message: str, name: str, *arguments: object, warns: bool = False) -> Done:
        return self.done_at(message, reverse(name, args=[self.memory.id, *arguments]), warns=warns)


def submitted(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Invalid(f"{name}: {problems[0]}", plainly=str(problems[0]))
    return form.cleaned_data


def require_confirmation(visit: Visit, name: str) -> None:
    if visit.form.get("confirm", "").split() != name.split():
        raise Invalid("confirm: type the name exactly, to confirm. Nothing was deleted.")


def _cleaned(given: QueryDict) -> dict[str, str]:
    return {name: forms.as_typed(text) for name, text in given.items()}
