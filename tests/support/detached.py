"""Run `awareness up --detach` as a user would."""

import json
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil

from awareness.runtime.supervisor import is_alive
from tests.support.server import Server, eventually, user_environment

_REVIVE = """
import sys
from awareness.runtime.detached import revive
from awareness.runtime.folders import DataFolder
print(revive(DataFolder.from_environment()))
assert not {"django", "psutil", "typer", "httpx"} & set(sys.modules)
"""


class DetachedServer(Server):
    output = ""

    def start(self):
        self.output = self.up().stdout
        return self

    def up(self, **options):
        return self.run("up", "--detach", "--port", str(self.port), *self.arguments, **options)

    def stop(self):
        return self.run("down").stdout

    @property
    def log(self):
        return (self.data / "server.log").read_text()

    def supervisor(self):
        return psutil.Process(json.loads((self.data / "server.lock").read_text())["pid"])

    def family(self):
        return [self.supervisor(), *self.supervisor().children(recursive=True)]

    def lose_power(self):
        """What a reboot leaves: the files, and no process."""
        family = self.family()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: not any(map(is_alive, family)))

    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/readyz", trust_env=False).json()["workers"]
        except httpx.HTTPError:
            return False


def revive(data, *, callers=1, **variables):
    """What each of some hooks, run at once and from another folder, is told."""
    env = user_environment(AWARENESS_DATA_DIR=data, **variables)
    command = [sys.executable, "-c", _REVIVE]
    hooks = [
        subprocess.Popen(command, env=env, cwd="/", stdout=subprocess.PIPE, text=True)
        for _ in range(callers)
    ]
    answers = [hook.communicate(timeout=60)[0] == "True\n" for hook in hooks]
    assert [hook.returncode for hook in hooks] == [0] * callers
    return answers
