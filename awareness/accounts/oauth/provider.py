"""The toolkit's rules for codes and tokens, tied to grants."""

import contextlib
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.http import urlencode
from oauth2_provider.models import Application, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import Request
from oauthlib.oauth2 import WebApplicationServer
from oauthlib.oauth2.rfc6749 import errors

from awareness.accounts.oauth import clients, grants, redirects, resources, tokens
from awareness.core import rate_limits
from awareness.core.cleaning import clean_text
from awareness.core.ids import digest, new_secret
from awareness.core.redis import RedisDown

_REFRESHES_PER_HOUR = 120
_OF_A_CLIENT = ("client_id", "client_secret")
# Without `scope`: a token always has the scope of its grant, and the reply says which.
_OF_AN_EXCHANGE = ("grant_type", "code", "code_verifier", "redirect_uri", "refresh_token")

# The headers, the JSON and the status.
Answer = tuple[dict[str, str], str, int]


class Validator(OAuth2Validator):  # type: ignore[misc]
    """The toolkit's `Grant` is an authorization code. Here, `request.grant` is the approval."""

    def _load_application(self, client_id: str | None, request: Request) -> Application | None:
        """An id that was decoded from a header can hold anything."""
        return super()._load_application(clean_text(client_id or ""), request)

    def _check_secret(self, provided_secret: str, stored_secret: str) -> bool:
        return constant_time_compare(digest(provided_secret), stored_secret)

    def validate_redirect_uri(self, client_id: str, uri: str, request: Request) -> bool:
        return redirects.is_safe(uri) and super().validate_redirect_uri(client_id, uri, request)

    def save_authorization_code(
        self, client_id: str, code: dict[str, str], request: Request
    ) -> None:
        request.grant.digest = _stored_code(code["code"])
        request.grant.save()
        super().save_authorization_code(client_id, {"code": request.grant.digest}, request)

    def validate_code(
        self, client_id: str, code: str, client: Application, request: Request
    ) -> bool:
        request.grant = grants.lock_working(digest=code)
        return bool(request.grant and super().validate_code(client_id, code, client, request))

    def invalidate_authorization_code(self, client_id: str, code: str, request: Request) -> None:
        """It stays until it expires, so that `save_bearer_token` can tell a second use."""

    def validate_refresh_token(self, token: str, client: Application, request: Request) -> bool:
        stored = RefreshToken.objects.filter(
            application=client, token_checksum=tokens.checksum(token)
        )
        request.grant = grant = grants.lock_working(id__in=stored.values("token_family"))
        if grant is None:
            return False
        if stored.exclude(revoked=None).exists():
            # Two parties have had this token, and there is no telling which one stole it.
            grants.end(grant, "grant.reuse")
        else:
            _limit_refreshes(grant.id)
        return bool(super().validate_refresh_token(token, client, request))

    def save_bearer_token(self, token: dict[str, Any], request: Request) -> None:
        grant = request.grant
        is_first = request.grant_type == "authorization_code"
        if is_first and RefreshToken.objects.filter(token_family=grant.id).exists():
            grants.end(grant, "grant.reuse")
            raise errors.InvalidGrantError("This code was used already.")
        super().save_bearer_token(token, request)
        new = RefreshToken.objects.filter(token_checksum=tokens.checksum(token["refresh_token"]))
        new.update(token_family=grant.id)
        idle = timedelta(seconds=oauth2_settings.REFRESH_TOKEN_EXPIRE_SECONDS)
        grant.expires_at = timezone.now() + idle
        grant.save(update_fields=["expires_at"])

    def revoke_token(self, token: str, hint: str | None, request: Request) -> None:
        """Either kind of token ends the whole grant."""
        checksum = tokens.checksum(token)
        either = Q(token_checksum=checksum) | Q(access_token__token_checksum=checksum)
        stored = RefreshToken.objects.filter(either, application=request.client)
        if grant := grants.lock_working(id__in=stored.values("token_family")):
            grants.end(grant, "grant.revoke")


server = WebApplicationServer(
    Validator(),
    token_expires_in=oauth2_settings.ACCESS_TOKEN_EXPIRE_SECONDS,
    token_generator=lambda request: tokens.ACCESS_PREFIX + new_secret(),
    refresh_token_generator=lambda request: tokens.REFRESH_PREFIX + new_secret(),
)


def parameters(sent: QueryDict, *names: str) -> dict[str, str]:
    """Only the named ones, since oauthlib makes an attribute of its request out of any other."""
    if repeated := [name for name in names if len(sent.getlist(name)) > 1]:
        raise errors.InvalidRequestFatalError(f"{repeated[0]}: send it only once.")
    return {name: clean_text(str(sent[name])) for name in names if sent.get(name)}


def own_resource(named: str) -> str:
    if resource := resources.canonical(named):
        return resource
    description = f"resource: this server's is {resources.issuer()}{resources.FULL}."
    raise errors.CustomOAuth2Error("invalid_target", description=description)


@transaction.atomic
def exchange(form: QueryDict, authorization: str) -> Answer:
    """Give tokens for a code or a refresh token."""
    given = parameters(form, *_OF_A_CLIENT, *_OF_AN_EXCHANGE, "resource")
    if given.get("grant_type") not in clients.GRANT_TYPES:
        raise errors.UnsupportedGrantTypeError(
            f"grant_type: send {' or '.join(clients.GRANT_TYPES)}, in a URL-encoded form."
        )
    if "code" in given:
        given["code"] = _stored_code(given["code"])
    if "resource" in given:
        given["resource"] = own_resource(given["resource"])
    try:
        answer: Answer = server.create_token_response(*_post(urlencode(given), authorization))
    except errors.OAuth2Error as error:
        # Raising it would roll back the end of a grant whose code was used twice.
        return error.headers, error.json, error.status_code
    return answer


@transaction.atomic
def revoke(form: QueryDict, authorization: str) -> Answer:
    """RFC 7009. A token that is unknown, or another client's, gets the same answer."""
    given = parameters(form, *_OF_A_CLIENT, "token")
    answer: Answer = server.create_revocation_response(*_post(urlencode(given), authorization))
    return answer


def _post(form: str, authorization: str) -> tuple[str, str, str, dict[str, str]]:
    """A request as oauthlib takes it: the address, the method, the body and the headers."""
    # The toolkit fails on a header that is not ASCII.
    headers = {"HTTP_AUTHORIZATION": authorization} if authorization.isascii() else {}
    return "/", "POST", form, headers


def _stored_code(code: str) -> str:
    """No key has a digest of two parts, so a code never works as a key."""
    return digest("code", code)


def _limit_refreshes(grant_id: object) -> None:
    """Each leaves a row behind, by which a second use is noticed."""
    with contextlib.suppress(RedisDown):
        rate_limits.spend(
            f"oauth-refresh:{grant_id}", limit=_REFRESHES_PER_HOUR, seconds=3600, what="refreshes"
        )
