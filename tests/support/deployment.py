"""The separate processes of a deployment, which a test can stop and start by name."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from awareness.runtime.supervisor import Child, is_alive
from tests.support.server import AWARENESS, eventually

CHECKOUT = Path(__file__).parents[2]
WEBS = ("web-1", "web-2")
WORKERS = ("worker-1", "worker-2")
# Shared, because making a client costs more than a request does.
_HTTP = httpx.Client(trust_env=False, headers={"Connection": "close"})


class Deployment:
    """A subclass starts them, and sets `folder`, `env`, `ports`, `supervisor` and `_stack`."""

    @property
    def children(self):
        return {child.name: child for child in self.supervisor.children}

    def __exit__(self, *exception):
        self._stack.close()

    def run(self, *arguments, program=AWARENESS):
        done = subprocess.run(
            [program, *arguments], env=self.env, cwd=CHECKOUT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def new_tenants(self, count):
        """Each one's key, memory and sign-in link."""
        made = self.run("-m", "tests.support.tenants", str(count), program=sys.executable)
        return json.loads(made)

    def address(self, web):
        return f"http://127.0.0.1:{self.ports[web]}"

    def log(self, name):
        return self.children[name].log.read_text()

    def process(self, name):
        return psutil.Process(self.children[name].process.pid)

    def is_whole(self):
        with suppress(httpx.HTTPError):
            ready = [_HTTP.get(f"{self.address(web)}/readyz") for web in WEBS]
            return all(each.json()["status"] == "ok" for each in ready)

    def stopped(self):
        return [name for name, x in self.children.items() if x.process.poll() is not None]

    def stop(self, name, how=signal.SIGKILL):
        """With SIGKILL its children go too, as when a machine fails. Returns its exit status."""
        process = self.process(name)
        family = (
            [process, *process.children(recursive=True)] if how == signal.SIGKILL else [process]
        )
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(how)
        eventually(lambda: not any(map(is_alive, family)))
        return self.children[name].process.wait()

    def start(self, name):
        """What a container runtime does by itself."""
        self.supervisor.children.remove(child := self.children[name])
        self.supervisor.start(child)

    def _child(self, name, command, **options):
        return Child(name, command, options, log=self.folder / f"{name}.log")
