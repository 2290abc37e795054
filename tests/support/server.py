"""Run `awareness up` as a user would, on loopback and on a data folder of its own."""

import copy
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.board import BoardCalls

AWARENESS = str(Path(sys.executable).with_name("awareness"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """Wait for something that must happen. The limit is generous, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return result


def user_environment(**variables):
    dropped = ("AWARENESS_", "DJANGO_")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(dropped) or name == "AWARENESS_CACHE_DIR"
    }
    return kept | {name: str(value) for name, value in variables.items()}


class Server:
    def __init__(self, folder, *arguments, program=AWARENESS, cwd=None, **variables):
        self.folder, self.arguments, self.program = Path(folder), arguments, program
        self.folder.mkdir(parents=True, exist_ok=True)
        self.cwd = cwd or self.folder
        self.data = self.folder / "data"
        self.env = user_environment(AWARENESS_DATA_DIR=self.data, **variables)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    def start(self):
        with (self.folder / "output.txt").open("w") as output:
            self.process = subprocess.Popen(
                [self.program, "up", "--port", str(self.port), *self.arguments],
                env=self.env,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            eventually(lambda: "is ready at" in self.output or self.process.poll() is not None, 600)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    @contextmanager
    def another_web_process(self, **variables):
        """On a port of its own, so that a test knows which process it talks to."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            command = [sys.executable, "-m", "awareness.runtime.web", str(listener.fileno())]
            env = self.env | {name: str(value) for name, value in variables.items()}
            process = subprocess.Popen(command, env=env, pass_fds=[listener.fileno()])
        try:
            httpx.get(f"{url}/healthz", timeout=120, trust_env=False).raise_for_status()
            yield url
        finally:
            process.terminate()
            process.wait(60)

    def children(self):
        """The supervised processes, by name. One that is about to be restarted is left out."""
        found = {}
        for name, entry in json.loads((self.data / "children.json").read_text()).items():
            with suppress(psutil.NoSuchProcess):
                found[name] = psutil.Process(entry["pid"])
        return found

    def run(self, *arguments, cwd=None, check=True, stdin="", **variables):
        done = subprocess.run(
            [self.program, *arguments],
            env=self.env | variables,
            cwd=cwd or self.cwd,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def printed(self, pattern):
        return re.search(pattern, self.output, re.MULTILINE | re.DOTALL)[1]

    def first_account(self):
        key = self.printed(r"AWARENESS_API_KEY=(\S+)")
        return Account(self.url, key, self.printed(r"AWARENESS_MEMORY_ID=(\S+)"))

    def new_account(self, name="Test"):
        made = self.json("workspace", "create", name)
        return Account(self.url, made["api_key"], made["memory_id"], made["login_url"])


class Account(BoardCalls):
    def __init__(self, url, key, memory_id, login_url=None, verify=True):
        self.url, self.key, self.memory_id, self.login_url = url, key, memory_id, login_url
        self.http = httpx.Client(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"Bearer {key}"},
            timeout=120,
            trust_env=False,
            verify=verify,
        )

    def call(self, method, path, body=None, **options):
        response = self.http.request(method, path, json=body, **options)
        assert response.is_success, response.text
        return response.json()

    def new_memory(self, name="Test"):
        return self.at(self.call("POST", "/memories", {"name": name})["id"])

    def at(self, memory_id):
        """The same key and connections, for another memory."""
        other = copy.copy(self)
        other.memory_id = memory_id
        return other

    def via(self, url):
        return Account(url, self.key, self.memory_id)

    def on_board(self, method, path="", body=None):
        return self.call(method, f"/memories/{self.memory_id}/insights/action-items{path}", body)

    def token(self):
        wanted = {"access": "token", "memory_id": self.memory_id}
        return self.call("POST", "/apikeys", wanted)["api_key"]

    def record(self, content, **fields):
        body = {"memory_id": self.memory_id, "content": content, **fields}
        return self.call("POST", "/mcp/events", body)

    def recall(self, query, **fields):
        body = {"query": query, **fields}
        return self.call("POST", f"/memories/{self.memory_id}/retrieve", body)["results"]

    def index(self):
        return self.call("GET", f"/memories/{self.memory_id}")["index"]

    def wait_for_vectors(self):
        eventually(lambda: self.index()["pending"] == 0)
