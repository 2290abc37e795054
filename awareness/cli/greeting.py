"""What `awareness up` makes on its first run, and what it prints when it is ready."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.accounts.login_links import issue_login_link
from awareness.cli.keys import warn_if_personal
from awareness.cli.output import own_command, print_snippets, say
from awareness.protocol.client_settings import install_snippet, local_snippets, snippets
from awareness.workflows import local, onboarding
from awareness.workflows.credentials import issue_credentials
from memories.embedding import loader
from memories.models import Memory

# It is there from the making of the first workspace until somebody has been shown its keys.
_KEYS_OWED = "keys-owed"


@dataclass(frozen=True)
class Welcome:
    owner: Caller
    url: str
    is_private: bool
    project: Memory | None


def prepare(url: str, *, on_loopback: bool) -> Welcome:
    """What must exist before the first request. Keys wait for `greet`, since a start can fail."""
    owner = local.first_owner()
    if owner is None:
        _download_model()
        (settings.DATA.path / _KEYS_OWED).touch()
        with transaction.atomic():
            owner, _ = onboarding.open_workspace(onboarding.account_for(None), "My workspace")
    project = local.own_project(owner)
    if not owner.suspended:
        local.tell_command_line(url, owner, project)
    # A public server's output is usually kept, and read by more people than its owner.
    return Welcome(owner, url, on_loopback and url == settings.PUBLIC_URL, project)


def greet(welcome: Welcome, health: dict[str, Any], *, background: bool) -> None:
    command, owner = own_command(), welcome.owner
    first_run = settings.DATA.has(_KEYS_OWED)
    if welcome.project:
        print_snippets(local_snippets(welcome.url, command=command))
    elif first_run and not owner.suspended and (memory := local.oldest_memory(owner)):
        issued = issue_credentials(
            owner, memory, name="First run", only_this_memory=False, personal=welcome.is_private
        )
        print_snippets(snippets(settings.PUBLIC_URL, **issued.secrets(), command=command))
        say("\nThe keys in these settings are shown only now.")
        warn_if_personal(issued.key.secret)
    else:
        print_snippets([install_snippet(command)])
        say(f"For another client's settings, run this there: {command} connect")
    say()
    if welcome.project:
        say(f"Local mode: callers with no key get the memory of {welcome.project.name!r},")
        say(f"the project at {settings.LOCAL_PROJECT}. X-Awareness-Project-Dir names another.")
    if not health["model"]:
        say("The embedding model could not be loaded, so recall uses keywords only for now.")
        say("Writes are kept, and get their vectors when it can be.")
    if not health["redis"]:
        say("Redis cannot be reached. Record and recall work; sign-in and embedding wait for it.")
    with_link = first_run or welcome.is_private
    say(f"Dashboard: {issue_login_link(owner.user_id) if with_link else settings.PUBLIC_URL}")
    if background:
        say(f"It runs in the background, and logs to {settings.DATA.log('server')}")
    stopper = f"`{command} down`" if background else "Ctrl-C"
    say(f"Awareness is ready at {settings.PUBLIC_URL}. {stopper} stops it.", bold=True)


def note_delivered() -> None:
    (settings.DATA.path / _KEYS_OWED).unlink(missing_ok=True)


def _download_model() -> None:
    """Only the first run waits for this. Later ones leave it to the background."""
    say(f"Preparing the embedding model {settings.EMBEDDING_MODEL}…", err=True)
    try:
        loader.ensure_downloaded()
    except Exception as error:
        say(f"It could not be fetched ({type(error).__name__}).", err=True)
