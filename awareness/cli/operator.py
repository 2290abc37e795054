"""Commands for whoever runs the server. They work on the database, and need no key."""

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from rich.console import Console
from rich.progress import Progress

from awareness.accounts import account_log, recovery
from awareness.accounts.login_links import issue_login_link
from awareness.accounts.models import User
from awareness.cli.keys import warn_if_personal
from awareness.cli.output import print_json, print_snippets, say
from awareness.core.cleaning import clean_text
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.core.timestamps import timestamp
from awareness.protocol.client_settings import snippets
from awareness.workflows import local, onboarding, staff
from awareness.workflows.credentials import issue_credentials
from memories.embedding import queue
from memories.events.filters import EventFilter
from memories.events.timeline import count_events
from memories.models import Memory
from memories.search import reindexing


def create_workspace(name: str, email: str | None, *, as_json: bool) -> None:
    with transaction.atomic():
        user = onboarding.account_for(email)
        owner, memory = onboarding.open_workspace(user, clean_text(name))
        account_log.note(user, "create_workspace", only_in=owner.workspace_id)
        issued = issue_credentials(
            owner,
            memory,
            name="First key",
            only_this_memory=False,
            with_token=not as_json,
            personal=True,
        )
        link = issue_login_link(owner.user_id)
    if as_json:
        ids = {"workspace_id": str(owner.workspace_id), "memory_id": str(memory.id)}
        print_json({**ids, "api_key": issued.key.secret, "login_url": link})
        return
    say(f"Created the workspace {owner.workspace_id}. Its keys are shown only now.")
    print_snippets(snippets(settings.PUBLIC_URL, **issued.secrets(), connect_first=True))
    warn_if_personal(issued.key.secret)
    say(f"\nDashboard: {link}")


def print_login_link(
    email: str | None, *, reset_password: bool = False, reset_second_factor: bool = False
) -> None:
    user = _person(email)
    if reset_password:
        recovery.remove_password(user)
    if reset_second_factor and recovery.remove_second_factor(user):
        say(f"Removed the authenticator app and the recovery codes of {user.email}.", err=True)
    elif reset_second_factor:
        say(f"{user.email} has no second factor to remove.", err=True)
    elif is_mfa_enabled(user):
        say("It will ask for their second factor. If that is lost, add --reset-2fa.", err=True)
    say(issue_login_link(user.id))


def _person(email: str | None) -> User:
    """With no address, the first owner, even if they have deleted their workspace."""
    people = User.objects.filter(is_active=True).order_by("id")
    if email is not None:
        if user := people.filter(email=clean_text(email).lower()).first():
            return user
        raise NotFound(f"Nobody here has the address {email!r}.")
    former = None if local.first_owner() else people.filter(closed_a_workspace=True).first()
    return former or people.get(id=local.require_first_owner().user_id)


def set_staff(email: str, *, is_staff: bool) -> None:
    if not is_staff:
        if (user := User.objects.filter(email=clean_text(email).lower()).first()) is None:
            raise NotFound(f"Nobody here has the address {email!r}.")
        if not staff.set_staff(user, is_staff=False):
            say(f"{user.email} was not staff.", err=True)
        return
    user = onboarding.account_for(clean_text(email))
    staff.set_staff(user, is_staff=True)
    say("The console asks for a password and an authenticator app to be set up first.", err=True)
    say(f"{issue_login_link(user.id)}?next=/admin/")


def print_account_log(limit: int, *, as_json: bool) -> None:
    lines = [
        {
            "at": timestamp(x.created_at),
            "action": x.action,
            "what": account_log.what(x),
            "whose": x.whose,
            "by": x.by,
        }
        for x in account_log.entries()[:limit]
    ]
    if as_json:
        print_json(lines)
        return
    for line in lines:
        say("{at}  {what}: {whose}  ({by})".format_map(line))
    if not lines:
        say("Nothing has been recorded yet.")


def chosen_memories(memory_id: str | None) -> QuerySet[Memory]:
    """That one, or else those of every workspace."""
    memories = Memory.across_tenants.order_by("id")
    if memory_id is not None and not (memories := memories.filter(id=parse_id(memory_id))):
        raise NotFound(f"No memory has the id {memory_id!r}.")
    return memories


def retry_refused(memory_id: str | None) -> None:
    refused = queue.refused()
    if memory_id:
        refused = refused.filter(memory__in=[each.id for each in chosen_memories(memory_id)])
    say(f"Refused passages that the worker will try again: {queue.retry(refused):,}.")


def reindex(memory_id: str | None) -> None:
    memories, done = chosen_memories(memory_id), 0
    with Progress(console=Console(stderr=True), transient=True) as progress:
        total = sum(count_events(memory, EventFilter()) for memory in memories)
        bar = progress.add_task("Reindexing", total=total)
        for memory in memories:
            for events in reindexing.reindex(memory):
                done += events
                progress.advance(bar, events)
    say(f"Reindexed {done} events. The worker fills in their vectors; `awareness status` shows it.")
