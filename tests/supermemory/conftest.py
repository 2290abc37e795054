import pytest


class Plugin:
    """The calls that the plugins make, under one tag."""

    def __init__(self, agent, tag):
        self.agent, self.tag = agent, tag

    def send(self, method, path, **body):
        return self.agent.send(method, path, {"containerTag": self.tag, **body})

    def ok(self, method, path, **body):
        return self.agent.ok(method, path, {"containerTag": self.tag, **body})

    def add(self, content, **fields):
        return self.ok("POST", "/v3/documents", content=content, **fields)["id"]

    def remember(self, content, **fields):
        return self.ok("POST", "/v4/memories", memories=[{"content": content, **fields}])[
            "memories"
        ][0]

    def say(self, conversation, *turns):
        """Each turn is a role's first letter, a space, and its text."""
        roles = {"u": "user", "a": "assistant", "s": "system"}
        messages = [{"role": roles[turn[0]], "content": turn[2:]} for turn in turns]
        return self.ok("POST", "/v4/conversations", conversationId=conversation, messages=messages)[
            "id"
        ]

    def search(self, q, **fields):
        return self.ok("POST", "/v4/search", q=q, **fields)["results"]

    def found(self, q, **fields):
        return [each.get("memory") or each["chunk"] for each in self.search(q, **fields)]

    def profile(self, **fields):
        return self.ok("POST", "/v4/profile", **fields)["profile"]

    def summaries(self, **fields):
        return [
            each["summary"] for each in self.ok("POST", "/v3/documents/list", **fields)["memories"]
        ]

    def document(self, document_id):
        return self.agent.ok("GET", f"/v3/documents/{document_id}")

    def under(self, tag, agent=None):
        return Plugin(agent or self.agent, tag)


@pytest.fixture
def plugin(agent):
    return Plugin(agent, "demo")
