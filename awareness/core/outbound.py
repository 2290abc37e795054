"""HTTP requests to addresses that users chose, which must not reach the server's own network.

A name is resolved once, and the connection is made to an address that was checked, so the name
cannot mean one thing to the check and another to the connection. Proxy variables are ignored,
since a proxy would resolve it again, and a redirect is returned like any other reply.
"""

import asyncio
import re
import socket
import ssl
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx
from django.conf import settings

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_MOST_ADDRESSES_TRIED = 4
_HOST = re.compile(rb"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F]*:[0-9a-fA-F:.]+")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# `is_global` lets these through, in some versions of Python or in all.
_ALSO_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # The host of a virtual machine on Azure
    ip_network("192.0.0.0/24"),  # Protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("224.0.0.0/4"),  # Multicast
    ip_network("3fff::/20"),  # Documentation
]
# A look-up cannot be interrupted. In asyncio's own few threads, slow names would hold up the rest.
_look_ups = ThreadPoolExecutor(512, "look-up")


class Failure(Exception):
    """No reply was had. The message is for people, and quotes nothing that the other side sent."""


class NotPublic(Failure):
    def __init__(self) -> None:
        super().__init__(
            "The address is not public. Whoever runs this server can list its network in "
            "AWARENESS_WEBHOOK_ALLOW."
        )


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes


def is_requestable(url: httpx.URL) -> bool:
    has_a_host = url.host and _HOST.fullmatch(url.raw_host)
    return url.scheme in ("http", "https") and bool(has_a_host) and 0 <= (url.port or 0) < 2**16


def may_reach(address: Address, allowed: Iterable[Network]) -> bool:
    """An IPv6 address that stands for an IPv4 address is judged as that one."""
    meant = _ipv4_within(address) or address
    return _is_public(meant) or any(address in x or meant in x for x in allowed)


def _ipv4_within(address: Address) -> IPv4Address | None:
    if isinstance(address, IPv4Address):
        return None
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour


def _is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _ALSO_NOT_PUBLIC)


async def request(
    method: str,
    url: str,
    *,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    most_bytes: int = 0,
) -> Reply:
    """Send one request, or raise `Failure`. Outside a loop, call it with `asyncio.run`.

    `seconds` limits the whole exchange, however slowly the other side drips its reply. The reply's
    body is read only if `most_bytes` is given.
    """
    try:
        async with asyncio.timeout(seconds):
            target = httpx.URL(url)
            addresses = await _reachable_addresses(target)
            async with httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=None) as client:
                # A compressed body could unpack to any size.
                headers = {**(headers or {}), "Accept-Encoding": "identity"}
                asking = client.build_request(method, target, headers=headers, content=content)
                reply = await _send(client, asking, addresses, seconds)
                body = await _read(reply, most_bytes) if most_bytes else b""
                return Reply(reply.status_code, reply.headers, body)
    except (TimeoutError, httpx.TimeoutException):
        raise Failure(f"No reply came within {seconds:g} seconds.") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise Failure("The address is not a valid HTTP or HTTPS URL.") from None
    except socket.gaierror:
        raise Failure("The host's name could not be resolved.") from None
    except (httpx.HTTPError, OSError) as error:
        raise Failure(_in_words(error)) from None


async def _reachable_addresses(url: httpx.URL) -> list[Address]:
    if not is_requestable(url):
        raise httpx.InvalidURL(url.scheme)
    found = await asyncio.get_running_loop().run_in_executor(
        _look_ups, socket.getaddrinfo, url.raw_host.decode(), None, 0, socket.SOCK_STREAM
    )
    addresses = dict.fromkeys(ip_address(place[0]) for *_, place in found)
    if not (reachable := [x for x in addresses if may_reach(x, settings.WEBHOOK_ALLOW)]):
        raise NotPublic
    return reachable[:_MOST_ADDRESSES_TRIED]


async def _send(
    client: httpx.AsyncClient, asking: httpx.Request, addresses: list[Address], seconds: float
) -> httpx.Response:
    # The Host header and the check of the certificate keep to the name.
    asking.extensions["sni_hostname"] = asking.url.raw_host.decode()
    asking.extensions["timeout"] = {"connect": seconds / len(addresses)}
    failures: list[Exception] = []
    for address in addresses:
        asking.url = asking.url.copy_with(host=str(address))
        try:
            return await client.send(asking, stream=True)
        except (httpx.ConnectError, httpx.ConnectTimeout) as failure:
            failures.append(failure)
    # A bad certificate says more than an address at which nothing listens.
    raise max(failures, key=_is_about_a_certificate)


async def _read(reply: httpx.Response, most_bytes: int) -> bytes:
    body = b""
    async for part in reply.aiter_raw():
        if len(body := body + part) > most_bytes:
            raise Failure(f"The reply is longer than {most_bytes:,} bytes.")
    return body


def _in_words(error: Exception) -> str:
    if _is_about_a_certificate(error):
        return "The TLS certificate is not trusted, has expired, or is for another name."
    if isinstance(error, httpx.ConnectError):
        return "No connection could be made."
    return "The connection ended without a valid HTTP reply."


def _is_about_a_certificate(error: BaseException) -> bool:
    if isinstance(error, ssl.SSLCertVerificationError):
        return True
    cause = error.__cause__ or error.__context__
    return cause is not None and _is_about_a_certificate(cause)


@cache
def _tls() -> ssl.SSLContext:
    """It trusts SSL_CERT_FILE or SSL_CERT_DIR, where one is set, for a company's own authority."""
    return httpx.create_ssl_context()
