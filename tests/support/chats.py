"""Hold a conversation through the API, as a host's hooks do."""

from datetime import timedelta
from uuid import uuid4

from django.utils import timezone


class Chat:
    """`post(route, body)` calls a route of one memory. Each step is a minute after the last."""

    def __init__(self, post, session="s", *, host="codex", start=None):
        self.post, self.session, self.host = post, session, host
        self.at, self.told = start or timezone.now() - timedelta(hours=3), {}

    def ask(self, **fields):
        body = {"session_id": self.session, "host": self.host, "told": self.told, **fields}
        reply = self.post("inject", body | {"as_of": self._tick()})
        self.told = reply["told"]
        return reply

    def say(self, actor, content, **fields):
        turn = {"actor": actor, "content": content, "timestamp": self._tick(), "captured": True}
        turn |= {"session_id": self.session, "source": self.host, "external_id": uuid4().hex}
        reply = self.post("import", {"type": "turn", "records": [turn | fields]})
        return reply["results"][0].get("id")

    def prompt(self, content, *, asking=None, **fields):
        self.ask(prompt=content, **asking or {})
        self.at -= timedelta(seconds=59)
        return self.say("user", content, **fields)

    def exchange(self, prompt, answer, **fields):
        return self.prompt(prompt), self.say("assistant", answer, **fields)

    def _tick(self):
        self.at += timedelta(minutes=1)
        return self.at.isoformat()
