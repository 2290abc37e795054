"""A webhook to a receiver on loopback, with the worker and the clock played by the test."""

from datetime import timedelta

import standardwebhooks
from django.db.models import F

from memories.models import Delivery, Webhook
from memories.webhooks.courier import Courier


class Hook:
    def __init__(self, agent, receiver, **fields):
        self.agent, self.receiver = agent, receiver
        made = agent.ok("POST", "webhooks", {"url": receiver.url, **fields})
        self.id, self.secret, self.path = made["id"], made["secret"], f"webhooks/{made['id']}"
        self._heard = 0

    def read(self):
        return self.agent.ok("GET", self.path)

    def change(self, **fields):
        return self.agent.ok("PATCH", self.path, fields)

    def log(self, parameters=""):
        return self.agent.ok("GET", f"{self.path}/deliveries?{parameters}")["deliveries"]

    def news(self):
        """Deliver, and return the payloads that have arrived since the last call."""
        deliver()
        arrived, self._heard = self.receiver.received[self._heard :], len(self.receiver.received)
        return [verified(each, self.secret) for each in arrived]

    def told(self, *fields):
        return [(x["type"], *(x["data"][name] for name in fields)) for x in self.news()]


def verified(request, secret):
    return standardwebhooks.Webhook(secret).verify(request.body, request.headers)


def deliver():
    """What the worker does, until nothing more is due."""
    courier = Courier()
    courier.go_round()
    while courier.under_way:
        courier.wait()
        courier.go_round()


def let_pass(**time):
    """What the clock does."""

    def earlier(*names):
        return {name: F(name) - timedelta(**time) for name in names}

    Webhook.across_tenants.update(
        **earlier("failing_since", "rests_until", "busy_until", "former_secret_until")
    )
    Delivery.across_tenants.update(**earlier("due_at", "attempted_at", "created_at"))
