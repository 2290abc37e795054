"""A client's request for access, and a person's answer to it."""

import re
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.http import QueryDict
from django.utils import timezone
from django.utils.http import urlencode
from oauth2_provider.models import Application
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2.rfc6749 import errors

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import Access, ApiKey, User
from awareness.accounts.oauth import clients, provider, redirects, resources, tokens
from awareness.core.errors import Invalid
from awareness.core.limits import LABEL_CHARS

_OF_THE_FLOW = ("response_type", "state", "code_challenge", "code_challenge_method")
_UNKNOWN_CLIENT = (
    "This server does not know the app that sent you here. Remove the server from the app's "
    "settings, and add it again."
)
_WRONG_REDIRECT = "The app asked to send you to an address that it has not registered."


class Faulty(Invalid):
    """A request that its client can be told about, by following `report`.

    The person is never sent there unasked: anyone may register any site as a client.
    """

    def __init__(self, error: errors.OAuth2Error, redirect_uri: str, state: str | None) -> None:
        super().__init__(error.description or f"It was refused as {error.error}.")
        error.state = state
        self.destination = redirects.destination(redirect_uri)
        self.report = _from_issuer(error.in_uri(redirect_uri))


@dataclass(frozen=True)
class Asked:
    """A request that has been checked."""

    client: Application
    redirect_uri: str
    resource: str
    wants_to_write: bool
    # The parameters that the toolkit is given.
    given: dict[str, str]

    @property
    def destination(self) -> str:
        return redirects.destination(self.redirect_uri)


def read_request(query: QueryDict, user: User) -> Asked:
    try:
        given = provider.parameters(query, "client_id", "redirect_uri", *_OF_THE_FLOW)
        if clients.is_document(client_id := given.get("client_id", "")):
            clients.read_document(client_id, user.id)
        _, found = provider.server.validate_authorization_request(f"/?{urlencode(given)}")
    except (errors.InvalidClientIdError, errors.MissingClientIdError):
        raise Invalid(_UNKNOWN_CLIENT) from None
    except (errors.MismatchingRedirectURIError, errors.InvalidRedirectURIError):
        raise Invalid(_WRONG_REDIRECT) from None
    except errors.FatalClientError as error:
        raise Invalid(f"The app's request cannot be used. {error.description}") from None
    except errors.OAuth2Error as error:
        raise Faulty(error, error.redirect_uri, error.state) from None
    try:
        _require_s256(given["code_challenge"], given.get("code_challenge_method"))
        wanted = provider.parameters(query, "resource", "scope")
        # Clients of MCP's first revision with OAuth name no resource.
        resource = provider.own_resource(wanted.get("resource", resources.issuer()))
    except errors.OAuth2Error as error:
        raise Faulty(error, found["redirect_uri"], found["state"]) from None
    # Clients add scopes such as offline_access out of habit, so unknown ones are passed over.
    scopes = wanted.get("scope", "").split()
    wants_to_write = tokens.WRITE in scopes or tokens.READ not in scopes
    return Asked(found["request"].client, found["redirect_uri"], resource, wants_to_write, given)


def _require_s256(challenge: str, method: str | None) -> None:
    if method != "S256" or not re.fullmatch(r"[A-Za-z0-9_-]{43}", challenge):
        raise errors.InvalidRequestError("code_challenge: must be made with the method S256.")


@transaction.atomic
def approve(caller: Caller, asked: Asked, memory_id: UUID, *, write: bool) -> str:
    """Returns where to send the person. The caller has checked that the memory is its own."""
    caller.require(Right.MANAGE_KEYS)
    # A later promotion must not widen what a viewer approved.
    may_write = write and asked.wants_to_write and caller.may(Right.WRITE)
    # Unless its code is exchanged, it lasts no longer than that does.
    life = timedelta(seconds=oauth2_settings.AUTHORIZATION_CODE_EXPIRE_SECONDS)
    grant = ApiKey(
        workspace_id=caller.workspace_id,
        member_id=caller.member_id,
        name=asked.client.name,
        hint="OAuth",
        access=Access.FULL if may_write else Access.READ,
        memory_id=memory_id,
        expires_at=timezone.now() + life,
        client_id=asked.client.client_id,
        client_destination=asked.destination[-LABEL_CHARS:],
    )
    headers, _, _ = provider.server.create_authorization_response(
        f"/?{urlencode(asked.given)}",
        scopes=tokens.SCOPES[grant.access],
        credentials={"user": grant.member.user, "resource": [asked.resource], "grant": grant},
    )
    audit(caller, "grant.create", grant.id)
    return _from_issuer(headers["Location"])


def deny(asked: Asked) -> str:
    """Returns where to send the person."""
    denial = errors.AccessDeniedError(state=asked.given.get("state"))
    return _from_issuer(denial.in_uri(asked.redirect_uri))


def _from_issuer(address: str) -> str:
    """RFC 9207: a client of several servers can tell which one has answered."""
    return str(add_params_to_uri(address, [("iss", resources.issuer())]))
