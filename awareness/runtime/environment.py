"""Read AWARENESS_* variables. An empty one counts as unset, and a wrong one is named."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from email.utils import getaddresses
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_YES = ("true", "1", "yes", "y", "on", "ok")
_NO = ("false", "0", "no", "n", "off")


def wrong(name: str, rule: str) -> ImproperlyConfigured:
    """The value is not quoted, since it may hold a password."""
    return ImproperlyConfigured(f"AWARENESS_{name} {rule}.")


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"AWARENESS_{name}") or default


def items(name: str) -> list[str]:
    """Between commas or spaces."""
    return text(name).replace(",", " ").split()


def needed(name: str, reason: str) -> str:
    if not (value := text(name).strip()):
        raise wrong(name, f"is needed {reason}")
    return value


def flag(name: str) -> bool:
    if (value := text(name, "false").strip().lower()) not in (*_YES, *_NO):
        raise wrong(name, "must be true or false")
    return value in _YES


def number(name: str, default: int, *, least: int = 0) -> int:
    if not (value := text(name, str(default)).strip()).isdecimal() or int(value) < least:
        raise wrong(name, f"must be a whole number, {least} or more")
    return int(value)


def choice(name: str, choices: Sequence[str], default: str) -> str:
    if (value := text(name, default).strip().lower()) not in choices:
        raise wrong(name, f"must be one of {', '.join(choices)}")
    return value


def shaped(name: str, pattern: str, example: str) -> str:
    if (value := text(name).strip()) and not re.fullmatch(pattern, value):
        raise wrong(name, f"must look like {example}")
    return value


def keys(name: str) -> list[str]:
    """Newest first. Only that one must be long, since the others can no longer be chosen."""
    listed = items(name)
    if re.search(r"""["';\[\]]""", text(name)):
        raise wrong(name, "must be keys with commas between them, and no quotes or brackets")
    if listed and (len(listed[0]) < 32 or len(set(listed[0])) < 5):
        raise wrong(name, "must begin with a long key. Make one with `openssl rand -hex 32`")
    return listed


def json_object(name: str, example: str) -> dict[str, Any]:
    with suppress(ValueError):
        # Python would take NaN and Infinity, which JSON does not have.
        if isinstance(value := json.loads(text(name).strip() or "{}", parse_constant=int), dict):
            return value
    raise wrong(name, f"must be a JSON object, such as {example}")


def mailbox(name: str, default: str) -> str:
    found = getaddresses([value := text(name, default).strip()])
    if len(found) != 1 or not re.fullmatch(r"[!-~]+@\S+", found[0][1]) or "\n" in value:
        raise wrong(name, 'must look like me@example.com or "Acme, Inc." <me@example.com>')
    return value


def url(name: str, schemes: str, example: str) -> str:
    """`schemes` is a pattern."""
    return readable(name, shaped(name, f"({schemes})://.*", example), example)


def readable(name: str, value: str, example: str) -> str:
    """A URL whose password has a bare `/` or `#` seems to end there, with no number for a port."""
    try:
        _ = urlsplit(value).port
    except ValueError:
        raise wrong(name, f"must look like {example}, with its password percent-encoded") from None
    return value


def origins(name: str) -> list[str]:
    listed = [item.rstrip("/") for item in items(name)]
    if not all(re.fullmatch(r"[A-Za-z][\w+.-]*://[\w.:\[\]-]+", item) for item in listed):
        raise wrong(name, "must list origins with no path or *, as in https://app.example.com")
    return listed


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    """A lone address is a network of one."""
    try:
        return [ip_network(item, strict=False) for item in items(name)]
    except ValueError:
        raise wrong(name, "must list networks, not names, as in 10.0.0.0/8,fd00::/8") from None
