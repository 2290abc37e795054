"""An MCP client's side of OAuth, step by step, inside the test's own process."""

from django.conf import settings
from django.test import Client

from awareness.accounts.models import ApiKey
from tests.support.api import send, tool_call
from tests.support.oauth_wire import CALLBACK, CHALLENGE, VERIFIER, encoded, query_of


def register(address="127.0.0.1", /, **metadata):
    usual = {"client_name": "Editor", "redirect_uris": [CALLBACK]}
    body = usual | {"token_endpoint_auth_method": "none"} | metadata
    return Client(REMOTE_ADDR=address).post("/oauth/register", body, "application/json")


class App:
    def __init__(self, client_id=None, **metadata):
        self.registered = {"client_id": client_id} if client_id else register(**metadata).json()
        self.id = self.registered["client_id"]

    def query(self, **changes):
        usual = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{settings.PUBLIC_URL}/mcp",
            "scope": "read write",
        }
        return encoded(usual | changes)

    def ask(self, agent, **changes):
        return agent.browser().get(f"/oauth/authorize?{self.query(**changes)}")

    def decide(self, agent, decision="approve", access="write", memory=None, **changes):
        memory = memory or f"{agent.caller.member_id}:{agent.memory_id}"
        form = {"asked": self.query(**changes), "memory": memory, "access": access}
        return agent.browser().post("/oauth/authorize", {**form, "decision": decision})

    def code(self, agent, **choices):
        return query_of(self.decide(agent, **choices)["Location"])["code"]

    def post(self, route, headers=None, **fields):
        form = encoded({"client_id": self.id, **fields})
        kind = "application/x-www-form-urlencoded"
        return Client().post(f"/oauth/{route}", form, content_type=kind, headers=headers)

    def exchange(self, code, **changes):
        usual = {"grant_type": "authorization_code", "redirect_uri": CALLBACK}
        return self.post("token", **usual | {"code": code, "code_verifier": VERIFIER} | changes)

    def connect(self, agent, **choices):
        return self._keep(self.exchange(self.code(agent, **choices)))

    def refresh(self, token=None, **fields):
        token = token or self.tokens["refresh_token"]
        return self.post("token", grant_type="refresh_token", refresh_token=token, **fields)

    def renew(self, **fields):
        return self._keep(self.refresh(**fields))

    def _keep(self, response):
        assert response.status_code == 200, response.text
        self.tokens = response.json()
        return self

    @property
    def grant(self):
        return ApiKey.across_tenants.filter(client_id=self.id).latest("id")

    def send(self, method, path, body=None, **headers):
        bearer = f"Bearer {self.tokens['access_token']}"
        return send(method, path, body, Authorization=bearer, **headers)

    def call(self, tool="recall", route="/mcp", **arguments):
        arguments = arguments or {"query": "anything"}
        return self.send("POST", route, tool_call(f"awareness_{tool}", **arguments))

    def works(self, route="/mcp"):
        response = self.call(route=route)
        assert response.status_code == 401 or response.json()["result"]["isError"] is False
        return response.status_code == 200
