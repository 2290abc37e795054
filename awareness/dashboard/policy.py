"""The content security policy of every page: nothing inline, and nothing from another site."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]

_POLICY = "default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
_PAGES = f"{_POLICY}; form-action 'self'"
# Browsers hold each redirect after a form to `form-action`, and an app may make several.
_CONSENT = _POLICY
# Swagger UI styles its elements directly.
_REFERENCE = f"{_PAGES}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


def content_policy(get_response: Handler) -> Handler:
    # These pages show a QR code, and a form on them may lead on to a sign-in provider.
    account = f"{_POLICY}; img-src 'self' data:; form-action 'self' {_providers()}".rstrip()

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            special = {"accounts": account, "api": _REFERENCE, "oauth": _CONSENT}
            response["Content-Security-Policy"] = special.get(request.path.split("/")[1], _PAGES)
        return response

    return middleware


def _providers() -> str:
    """Any https site, since providers pass a sign-in on to others; and one that has no TLS."""
    apps = [each["APPS"][0] for each in settings.SOCIALACCOUNT_PROVIDERS.values()]
    urls = [urlsplit(app["settings"]["server_url"]) for app in apps if "settings" in app]
    return " ".join(["https:", *(f"{url.scheme}://{url.netloc}" for url in urls)]) if apps else ""
