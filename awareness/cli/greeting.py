"""What `awareness up` makes on its first run, and what it prints when it is ready."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.accounts.keys import list_keys, mint_key
from awareness.accounts.login_links import issue_login_link
from awareness.cli.output import own_command, print_snippets, say
from awareness.client.addresses import SERVER_FILE
from awareness.core.ids import digest
from awareness.protocol.client_settings import Snippet, local_snippets, snippets
from awareness.workflows import local, onboarding
from awareness.workflows.credentials import issue_credentials
from memories.catalog import list_memories
from memories.embedding import loader
from memories.models import Memory


@dataclass(frozen=True)
class Welcome:
    dashboard: str
    snippets: list[Snippet]
    project: Memory | None


def prepare(url: str, *, on_loopback: bool) -> Welcome:
    owner = local.first_owner()
    settings_to_paste: list[Snippet] = []
    first_run = owner is None
    if owner is None:
        _download_model()
        owner, settings_to_paste = _open_first_workspace()
    project = None
    if settings.LOCAL_PROJECT:
        project = local.project_memory(owner, Path(settings.LOCAL_PROJECT))
        settings_to_paste = local_snippets(url)
    if not owner.suspended:
        _tell_command_line(url, owner, project)
    # A public server's output is usually kept, and read by more people than its owner.
    private = on_loopback and url == settings.PUBLIC_URL
    link = issue_login_link(owner.user_id) if first_run or private else settings.PUBLIC_URL
    return Welcome(link, settings_to_paste, project)


def greet(welcome: Welcome, health: dict[str, Any]) -> None:
    command = own_command()
    if welcome.snippets:
        if not welcome.project:
            say("\nPaste one of these into your agent. The keys in them are shown only now.")
        print_snippets(welcome.snippets)
    say()
    if welcome.project:
        say(f"Local mode: callers with no key get the memory of {welcome.project.name!r},")
        say(f"the project at {settings.LOCAL_PROJECT}. X-Awareness-Project-Dir names another.")
    else:
        say(f"For a memory of its own, run this in a project: {command} connect")
    if not health["model"]:
        say("The embedding model could not be loaded, so recall uses keywords only for now.")
        say("Writes are kept, and get their vectors when it can be.")
    if not health["redis"]:
        say("Redis cannot be reached. Record and recall work; sign-in and embedding wait for it.")
    say(f"Dashboard: {welcome.dashboard}")
    say(f"Awareness is ready at {settings.PUBLIC_URL}. Ctrl-C stops it.", bold=True)


def _download_model() -> None:
    """Only the first run waits for this. Later ones leave it to the background."""
    say(f"Preparing the embedding model {settings.EMBEDDING_MODEL}…", err=True)
    try:
        loader.ensure_downloaded()
    except Exception as error:
        say(f"It could not be fetched ({type(error).__name__}).", err=True)


@transaction.atomic
def _open_first_workspace() -> tuple[Caller, list[Snippet]]:
    owner, memory = onboarding.open_workspace(onboarding.account_for(None), "My workspace")
    if settings.LOCAL_PROJECT:
        return owner, []
    issued = issue_credentials(owner, memory, name="First run", only_this_memory=False)
    return owner, snippets(settings.PUBLIC_URL, **issued.secrets())


def _tell_command_line(url: str, owner: Caller, project: Memory | None) -> None:
    """Leave the address and a key of their own where the client commands look for them."""
    key = settings.DATA.read(SERVER_FILE).get("api_key", "")
    if not list_keys(owner).filter(digest=digest(key)).exists():
        oldest = list_memories(owner).order_by("id").first()
        default = oldest.id if oldest else None
        key = mint_key(owner, name="Command line", default_memory_id=default).secret
    server = {"url": url, "public_url": settings.PUBLIC_URL, "api_key": key}
    settings.DATA.write(SERVER_FILE, server | ({"memory_id": str(project.id)} if project else {}))
