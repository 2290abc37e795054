"""As much of Stripe as a subscription needs, for its real library to talk to.

Paths, fields and statuses follow stripe-python's `_subscription.py` and `checkout/_session*.py`.
Errors and the events of a pause follow Stripe's pages on error codes and on pausing subscriptions.
"""

import hashlib
import hmac
import json
import time
from uuid import uuid4

from tests.support.stand_in import StandIn

WEBHOOK_SECRET = "whsec_made_up"
PERIOD_END = 2_000_000_000


class Stripe(StandIn):
    def __init__(self):
        super().__init__()
        self.subscriptions, self.sessions, self.down = [], {}, False
        # The mode in which each customer was made, or "deleted"; and the mode of the server's key.
        self.customers, self.mode = {}, "test"
        self.prices = {"price_pro", "price_team"}
        # Given each event of a paid checkout.
        self.deliver = lambda event: None

    @property
    def settings(self):
        keys = {"STRIPE_SECRET_KEY": "sk_test_made_up", "STRIPE_WEBHOOK_SECRET": WEBHOOK_SECRET}
        return {"BILLING": True, "STRIPE_API_URL": self.url, **keys}

    def subscribe(self, customer, price):
        subscription = {"id": f"sub_{uuid4().hex}", "object": "subscription", "customer": customer}
        self.subscriptions.insert(0, subscription)
        return self.change(subscription, status="active", price=price)

    def pause(self, subscription):
        return self.change(subscription, event="paused", status="paused")

    def resume(self, subscription):
        return self.change(subscription, event="resumed", status="active")

    def change(self, subscription, price=None, event="updated", **fields):
        """Returns the event that Stripe would send, with the subscription as it was then."""
        if price:
            item = {"price": {"id": price}, "current_period_end": PERIOD_END}
            fields["items"] = {"object": "list", "data": [item]}
        subscription.update(fields)
        return {
            "id": f"evt_{uuid4().hex}",
            "object": "event",
            "type": f"customer.subscription.{event}",
            "data": {"object": dict(subscription)},
        }

    def answer(self, method, path, fields):
        if self.down:
            return 400, {"error": {"type": "invalid_request_error", "code": "made_up"}}
        if missing := self._missing(method, fields):
            return 400, {"error": {"type": "invalid_request_error", **missing}}
        new = uuid4().hex
        match method, path.strip("/").split("/"):
            case "POST", ["v1", "customers"]:
                self.customers[f"cus_{new}"] = self.mode
                return {"id": f"cus_{new}", "object": "customer"}
            case "GET", ["v1", "subscriptions"]:
                return _list(self.subscriptions, fields)
            case "GET", ["v1", "checkout", "sessions"]:
                return _list([x for x in self.sessions.values() if x["status"] == "open"], fields)
            case "POST", ["v1", "checkout", "sessions"]:
                self.sessions[new] = {
                    **fields,
                    "id": new,
                    "url": f"{self.url}/pay/{new}",
                    "status": "open",
                }
                return self.sessions[new]
            case _, ["v1", "checkout", "sessions", session_id, "expire"] | ["pay", session_id] if (
                self.sessions[session_id]["status"] != "open"
            ):
                return 400, {"error": {"type": "invalid_request_error"}}
            case "POST", ["v1", "checkout", "sessions", session_id, "expire"]:
                self.sessions[session_id]["status"] = "expired"
                return self.sessions[session_id]
            case "POST", ["v1", "billing_portal", "sessions"]:
                return {"id": new, "url": f"{self.url}/portal/{fields['customer']}"}
            case "GET", ["pay", session_id]:
                session = self.sessions[session_id]
                session["status"] = "complete"
                self.deliver(self.subscribe(session["customer"], session["line_items[0][price]"]))
                return session["success_url"]
        return 404, {"error": {"type": "invalid_request_error"}}

    def _missing(self, method, fields):
        customer, price = fields.get("customer"), fields.get("line_items[0][price]")
        made_in = self.customers.get(customer)
        # A deleted customer's subscriptions can still be listed.
        if customer and made_in != self.mode and (made_in, method) != ("deleted", "GET"):
            message = f"No such customer: '{customer}'"
            if made_in in ("test", "live"):
                message += (
                    f"; a similar object exists in {made_in} mode, "
                    f"but a {self.mode} mode key was used to make this request."
                )
            return {"code": "resource_missing", "param": "customer", "message": message}
        if price and price not in self.prices:
            fault = {"param": "line_items[0][price]", "message": f"No such price: '{price}'"}
            return {"code": "resource_missing", **fault}
        return None


def signed(event, *, secret=WEBHOOK_SECRET, age=0):
    """The body and the headers of a webhook."""
    body, at = json.dumps(event), int(time.time()) - age
    signature = hmac.new(secret.encode(), f"{at}.{body}".encode(), hashlib.sha256).hexdigest()
    return body, {"Stripe-Signature": f"t={at},v1={signature}"}


def _list(rows, fields):
    own = [each for each in rows if each["customer"] == fields["customer"]]
    return {"object": "list", "data": own, "has_more": False, "url": ""}
