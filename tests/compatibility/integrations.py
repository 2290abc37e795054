"""What connects a fixture's memory to other programs: a webhook, and an app that signed in."""

import html
import re

from tests.support.oauth_wire import CALLBACK, CHALLENGE, VERIFIER, encoded, query_of
from tests.support.receiver import Receiver
from tests.support.server import eventually


def add_webhook(account):
    """Nothing that a test does is among its events, since its receiver will be gone."""
    webhooks = f"/memories/{account.memory_id}/webhooks"
    with Receiver() as receiver:
        made = account.call("POST", webhooks, {"url": receiver.url, "events": ["flag_deleted"]})
        path = f"{webhooks}/{made['id']}"
        account.call("POST", f"{path}/test")
        eventually(lambda: "delivered" in account.http.get(f"{path}/deliveries").text)
    return {"path": path, "secret": made["secret"]}


def connect_app(owner, memory_id):
    app = {"client_name": "Editor", "redirect_uris": [CALLBACK]}
    registered = owner.post("/oauth/register", json=app | {"token_endpoint_auth_method": "none"})
    client = {"client_id": registered.raise_for_status().json()["client_id"]}
    flow = {"response_type": "code", "code_challenge": CHALLENGE, "code_challenge_method": "S256"}
    asked = encoded(client | flow | {"redirect_uri": CALLBACK})
    page = html.unescape(owner.get(f"/oauth/authorize?{asked}").raise_for_status().text)
    form = {
        "asked": asked,
        "memory": re.search(rf"[\w-]+:{memory_id}", page)[0],
        "access": "write",
        "decision": "approve",
        "csrfmiddlewaretoken": owner.cookies["awareness_csrf"],
    }
    approved = owner.post("/oauth/authorize", data=form, follow_redirects=False)
    code = {"code": query_of(approved.headers["Location"])["code"], "code_verifier": VERIFIER}
    exchange = client | code | {"grant_type": "authorization_code", "redirect_uri": CALLBACK}
    return client | owner.post("/oauth/token", data=exchange).raise_for_status().json()
