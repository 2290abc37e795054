"""The guard on outbound requests. Even with it broken, nothing here can leave loopback."""

import asyncio
import socket
import ssl
from ipaddress import ip_address, ip_network

import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured

from awareness.core import outbound
from awareness.runtime import environment
from tests.support.receiver import Receiver

LOOPBACK = [ip_network("127.0.0.0/8")]
NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.3 168.63.129.16 169.254.169.254
    172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1
    239.255.255.250 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%1 fec0::1 fd00:ec2::254 ff02::1 ff0e::1 2001:db8::1 3fff::1 100::1
    ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:100.64.0.1 ::ffff:0:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 2002:7f00:1:: 2002:a9fe:a9fe::1 2001:0:808:808::1
"""
PUBLIC = "1.1.1.1 100.128.0.1 172.32.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1"


def reachable(addresses, allowed=()):
    return [x for x in addresses.split() if outbound.may_reach(ip_address(x), allowed)]


def test_only_public_addresses_may_be_reached():
    assert reachable(NOT_PUBLIC) == []
    assert reachable(PUBLIC) == PUBLIC.split()


def test_a_listed_network_is_opened_and_no_other():
    allowed = [ip_network("192.168.0.0/16"), ip_network("fec0::/10")]
    assert reachable(f"{NOT_PUBLIC} ::ffff:192.168.0.9", allowed) == [
        "192.168.1.1",
        "fec0::1",
        "::ffff:192.168.0.9",
    ]


def test_the_setting_is_read_as_people_type_it(monkeypatch):
    monkeypatch.setenv("AWARENESS_WEBHOOK_ALLOW", " 127.0.0.1/8, ,FD00::/8 10.1.2.3,\n")
    listed = environment.networks("WEBHOOK_ALLOW")
    assert list(map(str, listed)) == ["127.0.0.0/8", "fd00::/8", "10.1.2.3/32"]
    monkeypatch.setenv("AWARENESS_WEBHOOK_ALLOW", "localhost")
    with pytest.raises(ImproperlyConfigured, match="AWARENESS_WEBHOOK_ALLOW must list networks"):
        environment.networks("WEBHOOK_ALLOW")


@pytest.fixture
def answers(monkeypatch):
    """The stand-in resolver's answers to any name, one for each look-up. After them it has none."""
    waiting = []

    def resolve(host, port, *arguments, **options):
        if not waiting:
            raise socket.gaierror
        found = waiting.pop(0).split()
        assert all(x.removeprefix("::ffff:").startswith("127.") for x in found)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (x, port or 0)) for x in found]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return waiting


def ask(receiver, scheme="http", host="hooks.test", seconds=30, **options):
    url = f"{scheme}://{host}:{receiver.server_port}/hook?a=1"
    return asyncio.run(outbound.request("POST", url, seconds=seconds, **options))


@pytest.mark.parametrize(
    ("host", "answer"),
    [("hooks.test", "127.0.0.1"), ("hooks.test", "::ffff:127.0.0.1"), ("127.0.0.1", "127.0.0.1")],
)
def test_loopback_is_refused_before_any_connection(answers, host, answer):
    answers += [answer, answer]
    with Receiver() as receiver, pytest.raises(outbound.NotPublic, match="WEBHOOK_ALLOW"):
        ask(receiver, host=host)
    assert receiver.connections == 0


@pytest.mark.parametrize("lookups", [["127.0.0.2", "127.0.0.1"], ["127.0.0.1 127.0.0.2"]])
def test_the_connection_goes_only_to_an_address_that_passed(answers, settings, lookups):
    settings.WEBHOOK_ALLOW = [ip_network("127.0.0.2/32")]
    answers += lookups
    with Receiver() as receiver, pytest.raises(outbound.Failure, match="No connection"):
        ask(receiver)
    assert receiver.connections == 0


@pytest.fixture
def allowed(answers, settings):
    settings.WEBHOOK_ALLOW = LOOPBACK
    # Nothing listens on the first.
    answers += ["127.0.0.2 127.0.0.1"] * 3


def test_an_allowed_address_is_asked_by_its_name_and_past_any_proxy(allowed, monkeypatch):
    with Receiver(201, body=b"made") as receiver, Receiver() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        reply = ask(receiver, content=b"{}", most_bytes=4)
    [got] = receiver.received
    assert (reply.status, reply.body, proxy.connections) == (201, b"made", 0)
    assert (got.path, got.body) == ("/hook?a=1", b"{}")
    assert got.headers["host"] == f"hooks.test:{receiver.server_port}"


def test_a_redirect_is_not_followed(allowed):
    with Receiver() as other, Receiver(307, headers={"Location": other.url}) as receiver:
        assert ask(receiver).status == 307
    assert other.connections == 0


@pytest.mark.parametrize(
    ("receiving", "asking", "said"),
    [
        ({"manner": "dripping"}, {"seconds": 0.3}, "No reply came within 0.3 seconds"),
        ({"manner": "garbled"}, {}, "without a valid HTTP reply"),
        ({"body": b"12345"}, {"most_bytes": 4}, "longer than 4 bytes"),
        ({}, {"scheme": "ftp"}, "not a valid HTTP or HTTPS URL"),
    ],
)
def test_a_failure_says_what_went_wrong(allowed, receiving, asking, said):
    with Receiver(**receiving) as receiver, pytest.raises(outbound.Failure, match=said):
        ask(receiver, **asking)


def test_the_certificate_must_be_for_the_name(allowed, monkeypatch, request):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hooks.test").configure_cert(tls)
    outbound._tls.cache_clear()
    request.addfinalizer(outbound._tls.cache_clear)
    with authority.cert_pem.tempfile() as path, Receiver(tls=tls) as receiver:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        assert ask(receiver, "https").status == 200
        with pytest.raises(outbound.Failure, match="certificate"):
            ask(receiver, "https", "other.test")
