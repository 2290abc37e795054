"""What the Helm chart renders, run as local processes on a primary and a replica.

This plays the kubelet and the Ingress. Each pod gets its rendered command and environment and
nothing else, with a folder of its own for each volume. Only its address and port are changed.
"""

import itertools
import os
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx

from awareness.runtime import binaries
from awareness.runtime.folders import DataFolder, cache_dir
from awareness.runtime.supervisor import Child, Supervisor
from tests.support import helm
from tests.support.deployment import WEBS, WORKERS, Deployment
from tests.support.replicas import Replicas
from tests.support.server import AWARENESS, Account, free_port

URL = "https://memory.example.com"
PODS = (*WEBS, *WORKERS, "beat")
VALUES = {
    "publicUrl": URL,
    "ingress": {"enabled": True},
    # It stands for the tests' own cache, which has the model.
    "modelCache": {"existingClaim": "models"},
}
# These are only ever sent in headers.
_CLIENT, _POD = "192.0.2.1", "192.0.2.7:8000"


class _Ingress(httpx.HTTPTransport):
    """Whatever a request's host is, it goes to each web pod in turn, by plain HTTP."""

    def __init__(self, addresses):
        super().__init__()
        self._turns = itertools.cycle(addresses)

    def handle_request(self, request):
        forwarded = httpx.Request(
            request.method,
            next(self._turns) + request.url.raw_path.decode(),
            headers={**request.headers, "x-forwarded-proto": "https", "x-forwarded-for": _CLIENT},
            stream=request.stream,
            extensions=request.extensions,
        )
        return super().handle_request(forwarded)


class Pods(Deployment):
    def __init__(self, folder):
        self.folder, self.templates = Path(folder), helm.templates(helm.render(**VALUES))
        self.ports = {name: free_port() for name in (*WEBS, "redis")}

    def __enter__(self):
        with ExitStack() as stack:
            self.supervisor = stack.enter_context(Supervisor(DataFolder(self.folder / "backing")))
            self.postgres = stack.enter_context(Replicas(self.supervisor))
            password = secrets.token_hex(16)
            self.supervisor.start(self._redis(password))
            self.secret = {
                "AWARENESS_DATABASE_URL": self.postgres.url,
                "AWARENESS_REDIS_URL": f"redis://:{password}@127.0.0.1:{self.ports['redis']}",
                "AWARENESS_SECRET_KEY": secrets.token_hex(32),
            }
            # For `run`, which then is `kubectl exec`.
            self.env = self.environment("web-1")
            self.first_migration = self.migrate()
            for name in PODS:
                options = {"env": self.environment(name), "cwd": self.folder / name / "data"}
                self.supervisor.start(self._child(name, self._command(name), **options))
            self.supervisor.wait_until(self.is_whole, "The service", seconds=300)
            self._stack = stack.pop_all()
        return self

    def database(self):
        return self.postgres.connect()

    def migrate(self):
        command, env = self._command("migrate"), self.environment("migrate")
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def client(self, path="", **options):
        ingress = _Ingress([self.address(web) for web in WEBS])
        return httpx.Client(base_url=URL + path, transport=ingress, timeout=120, **options)

    def new_accounts(self, count):
        accounts = [Account(URL, *each) for each in self.new_tenants(count)]
        for each in accounts:
            each.http = self.client("/api/v1", headers=each.http.headers)
        return accounts

    def passes(self, name, kind, **headers):
        """Run one of a pod's probes."""
        probe = self._container(name)[f"{kind}Probe"]
        if "exec" in probe:
            command, env = probe["exec"]["command"], self.environment(name)
            return subprocess.run(command, env=env, capture_output=True).returncode == 0
        url = self.address(name) + probe["httpGet"]["path"]
        headers |= {"Host": _POD, "User-Agent": "kube-probe/1.34"}
        reply = httpx.get(url, headers=headers, timeout=60, trust_env=False)
        assert reply.status_code in (200, 503)
        return reply.is_success

    def environment(self, name):
        env = helm.variables(self._container(name), {"awareness": self.secret})
        volumes = {each["name"]: each for each in self._spec(name)["volumes"]}
        places = {}
        for mount in self._container(name)["volumeMounts"]:
            is_own = "emptyDir" in volumes[mount["name"]]
            place = self.folder / name / mount["name"] if is_own else cache_dir()
            place.mkdir(parents=True, exist_ok=True)
            places[mount["mountPath"]] = place
        for variable, value in env.items():
            # The root is read-only, so a path that is on no volume is a KeyError.
            if value.startswith("/"):
                _, top, *rest = value.split("/")
                env[variable] = str(places[f"/{top}"].joinpath(*rest))
        return env | {"PATH": f"{Path(AWARENESS).parent}:{os.defpath}"}

    def _spec(self, name):
        return self.templates[name.partition("-")[0]]["spec"]

    def _container(self, name):
        (container,) = self._spec(name)["containers"]
        return container

    def _command(self, name):
        here = {"0.0.0.0": "127.0.0.1", "8000": str(self.ports.get(name))}
        return [here.get(word, word) for word in self._container(name)["command"]]

    def _redis(self, password):
        program, port = binaries.ensure_installed() / "valkey-server", str(self.ports["redis"])
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", password]
        return Child("redis", [program, *options], log=self.folder / "redis.log", backing=True)
