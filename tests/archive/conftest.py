import json

import pytest

from awareness.cli import importing
from awareness.client.connections import Refused


class InProcess:
    """The command's connection, without a socket."""

    def __init__(self, agent):
        self.agent, self.memory_path = agent, agent.path

    def call(self, method, path, body=None, **_):
        response = self.agent.send(method, path, body)
        if response.status_code != 200:
            raise Refused(response.status_code, response.json()["detail"])
        return response.json()


@pytest.fixture
def bring(agent, monkeypatch, capsys):
    def run(path, into=agent, dry_run=False):
        monkeypatch.setattr(importing, "current_connection", lambda: InProcess(into))
        importing.import_path(path, "Europe/Berlin", dry_run=dry_run, as_json=True)
        return json.loads(capsys.readouterr().out)

    return run
