from ipaddress import ip_network

import pytest

from tests.support.receiver import Receiver
from tests.support.webhooks import Hook


@pytest.fixture(autouse=True)
def loopback_is_allowed(settings):
    settings.WEBHOOK_ALLOW = [ip_network("127.0.0.0/8")]


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def hook(agent, receiver):
    return Hook(agent, receiver)
