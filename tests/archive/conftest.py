import json
from contextlib import nullcontext

import pytest

from awareness.cli import importing
from awareness.client.connections import Refused
from tests.support.repositories import Repository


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
    def run(path, into=agent, dry_run=False, status=0, git=False):
        monkeypatch.setattr(importing, "current_connection", lambda: InProcess(into))
        with pytest.raises(SystemExit, match=f"^{status}$") if status else nullcontext():
            if git:
                importing.import_git(path, dry_run=dry_run, as_json=True)
            else:
                importing.import_path(path, "Europe/Berlin", dry_run=dry_run, as_json=True)
        printed = capsys.readouterr()
        report = json.loads(printed.out)
        assert ("Not everything was imported" in printed.err) == bool(report["skipped"])
        return report

    return run


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository.made_in(tmp_path / "repository")
    monkeypatch.setenv("HOME", str(made.home))
    return made
