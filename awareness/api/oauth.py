"""The routes of OAuth that a client calls by itself. They answer in OAuth's shapes, not ours."""

from collections.abc import Callable
from functools import wraps

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from oauthlib.oauth2 import InvalidRequestError, OAuth2Error

from awareness.accounts.oauth import clients, provider, resources, tokens
from awareness.core.middleware import refusal_for
from awareness.protocol.requests import header

View = Callable[..., HttpResponse]

# These routes use no cookie, so a client that runs on any site's page may call them.
_CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, *",
    "Access-Control-Expose-Headers": "Retry-After",
}


def _route(method: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @csrf_exempt
        @never_cache
        @wraps(view)
        def serve(request: HttpRequest, **kwargs: str) -> HttpResponse:
            # Some clients start a sign-in wherever they find metadata, and local mode needs none.
            if settings.LOCAL_PROJECT:
                raise Http404
            response = _answer(request, method, lambda: view(request, **kwargs))
            for name, value in {**_CORS, "Allow": method}.items():
                response[name] = value
            return response

        return serve

    return decorate


def _answer(request: HttpRequest, method: str, view: View) -> HttpResponse:
    if request.method == "OPTIONS":
        return HttpResponse(status=204)
    try:
        if request.method != method:
            raise InvalidRequestError(f"This route takes {method}.", status_code=405)
        return view()
    except OAuth2Error as error:
        return _sent((error.headers, error.json, error.status_code))
    except Exception as error:
        # A limit or an outage must not look like a bad token, which a client would throw away.
        if refusal := refusal_for(error):
            body = {"error": "temporarily_unavailable", "error_description": refusal.message}
            return JsonResponse(body, status=refusal.status, headers=refusal.headers())
        raise


def _sent(answer: provider.Answer) -> HttpResponse:
    headers, body, status = answer
    return HttpResponse(
        body, status=status, headers={**headers, "Content-Type": "application/json"}
    )


@_route("GET")
def resource_metadata(request: HttpRequest, resource: str) -> HttpResponse:
    """RFC 9728."""
    return JsonResponse(
        {
            "resource": resources.origin_for(request.get_host()) + resource,
            "resource_name": "Awareness",
            "authorization_servers": [resources.issuer()],
            "scopes_supported": [tokens.READ, tokens.WRITE],
            "bearer_methods_supported": ["header"],
        }
    )


@_route("GET")
def server_metadata(request: HttpRequest) -> HttpResponse:
    """RFC 8414."""
    issuer = resources.issuer()
    return JsonResponse(
        {
            "issuer": issuer,
            "authorization_endpoint": issuer + reverse("authorize"),
            "token_endpoint": issuer + reverse(token),
            "registration_endpoint": issuer + reverse(register),
            "revocation_endpoint": issuer + reverse(revoke),
            "scopes_supported": [tokens.READ, tokens.WRITE],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": clients.GRANT_TYPES,
            "token_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.OAUTH_CLIENT_DOCUMENTS,
        }
    )


@_route("POST")
def register(request: HttpRequest) -> HttpResponse:
    address = get_adapter().get_client_ip(request)
    return JsonResponse(clients.register(address, request.body), status=201)


@_route("POST")
def token(request: HttpRequest) -> HttpResponse:
    return _sent(provider.exchange(request.POST, header(request, "Authorization")))


@_route("POST")
def revoke(request: HttpRequest) -> HttpResponse:
    return _sent(provider.revoke(request.POST, header(request, "Authorization")))


urlpatterns = [
    *(
        path(resources.METADATA_PATH[1:] + each, resource_metadata, {"resource": each})
        for each in ("", resources.FULL, resources.LEAN)
    ),
    path(".well-known/oauth-authorization-server", server_metadata),
    path("oauth/register", register),
    path("oauth/token", token),
    path("oauth/revoke", revoke),
]
