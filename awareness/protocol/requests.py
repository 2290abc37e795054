"""Read the caller and the body from an HTTP request."""

import base64
from pathlib import Path
from typing import Any, cast

from django.conf import settings
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError

from awareness.accounts.authentication import authenticate
from awareness.accounts.bound_keys import another_user
from awareness.accounts.callers import Caller
from awareness.core import tracing
from awareness.core.cleaning import clean_text, decode_text, parse_json
from awareness.core.errors import Invalid, Unauthenticated
from awareness.core.limits import LABEL_CHARS
from awareness.protocol.fields import Identifier, Input
from awareness.workflows.local import local_caller
from billing import quotas

_CALLER = "awareness.caller"


def identify(request: HttpRequest, url_token: str = "") -> Caller:
    if known := request.META.get(_CALLER):
        return cast(Caller, known)
    # A request that the server asks again while its client waits counts once.
    trace = tracing.current.get() or tracing.Trace("")
    caller = _credentials(request, url_token, counted=not trace.is_counted)
    if not trace.is_counted:
        quotas.limit_rate(caller.workspace_id)
    trace.is_counted, request.META[_CALLER] = True, caller
    return caller


class _UserInput(Input):
    user_id = Identifier()


def require_own_user(caller: Caller, sent: object) -> None:
    """A bound key that asks about another user is told so, and not merely shown nothing."""
    if not (caller.only_user_id and isinstance(sent, dict)):
        return
    if _UserInput.parse(sent).user_id not in ("", caller.only_user_id):
        raise another_user()


def bearer_key(request: HttpRequest) -> str:
    scheme, _, secret = header(request, "Authorization").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _credentials(request: HttpRequest, url_token: str, *, counted: bool) -> Caller:
    if secret := url_token or bearer_key(request):
        return authenticate(
            secret, path=request.path_info, from_url=bool(url_token), counted=counted
        )
    if settings.LOCAL_PROJECT:
        return local_caller(_project_folder(request))
    raise Unauthenticated("Send a key, as `Authorization: Bearer aw_…`.")


def header(request: HttpRequest, name: str) -> str:
    return clean_text(request.META.get("HTTP_" + name.upper().replace("-", "_"), "")).strip()


def json_body(request: HttpRequest) -> Any:
    """Whatever the content type: clients send none, or JSON's with no bytes at all."""
    return parse_json(request.body) if request.body.strip() else {}


def query_parameters(request: HttpRequest) -> dict[str, str]:
    return {clean_text(name): clean_text(str(value)) for name, value in request.GET.items()}


def uploaded_text(request: HttpRequest) -> tuple[str, str]:
    """The name and the text of the multipart field `file`."""
    try:
        file = request.FILES.getlist("file")[0]
    except (IndexError, MultiPartParserError):
        raise Invalid("file: required, as a field of a multipart form.") from None
    try:
        text = decode_text(file.read())
    except ValueError:
        raise Invalid(
            "file: not text in UTF-8 or UTF-16. Convert it to text or Markdown first."
        ) from None
    if not text.strip():
        raise Invalid("file: empty.")
    return clean_text(file.name or ""), text


def idempotency_key(request: HttpRequest) -> str:
    key = header(request, "Idempotency-Key")
    if len(key) > LABEL_CHARS:
        raise Invalid(f"Idempotency-Key: longer than {LABEL_CHARS} characters. Send a UUID.")
    return key


def named_memory(memory_id: object) -> object:
    """Plugins that have no memory id send `local`. It means the caller's own memory."""
    return None if memory_id == "local" else memory_id


def _project_folder(request: HttpRequest) -> Path:
    try:
        if encoded := header(request, "X-Awareness-Project-Dir-B64"):
            named = base64.b64decode(encoded).decode()
        else:
            # WSGI reads header bytes as Latin-1.
            named = header(request, "X-Awareness-Project-Dir").encode("latin-1").decode()
        folder = Path(named or settings.LOCAL_PROJECT)
        if folder.is_absolute() and folder.is_dir():
            return folder
    except (ValueError, OSError):
        pass
    raise Invalid("X-Awareness-Project-Dir: must be the absolute path of a folder on this machine.")
