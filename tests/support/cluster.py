"""The deployment's shape, on loopback: the compose file's commands, behind the shipped proxy.

Two web processes, two workers and beat reach Postgres through PgBouncer in transaction mode.
"""

import os
import secrets
import signal
import ssl
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import yaml

from awareness.runtime.embedded import start_embedded
from awareness.runtime.folders import DataFolder, is_root
from awareness.runtime.supervisor import Supervisor
from tests.support.deployment import CHECKOUT, WEBS, WORKERS, Deployment
from tests.support.programs import need
from tests.support.server import AWARENESS, Account, free_port, user_environment

COMPOSE = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]

_ON_LOOPBACK = "local_certs\ndefault_bind 127.0.0.1\nhttp_port {plain}"
_BOUNCER = """
{shipped}
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users.txt
[databases]
awareness = host={folder} dbname=postgres
"""


class Cluster(Deployment):
    def __init__(self, folder, **variables):
        self.folder, self.data = Path(folder), DataFolder(Path(folder, "backing"))
        self.ports = {name: free_port() for name in (*WEBS, "pgbouncer", "proxy", "plain")}
        self.url = f"https://127.0.0.1:{self.ports['proxy']}"
        self.password, self.metrics_token = secrets.token_hex(16), secrets.token_hex(16)
        database = f"awareness:{self.password}@127.0.0.1:{self.ports['pgbouncer']}/awareness"
        self.env = user_environment(
            AWARENESS_DATABASE_URL=f"postgres://{database}",
            AWARENESS_REDIS_URL=self.data.redis_url,
            AWARENESS_SECRET_KEY=secrets.token_hex(32),
            AWARENESS_PUBLIC_URL=self.url,
            AWARENESS_TRUSTED_PROXIES=1,
            AWARENESS_LOG_LEVEL="info",
            AWARENESS_METRICS_TOKEN=self.metrics_token,
            AWARENESS_DATA_DIR=self.folder / "unused",
            **variables,
        )

    def __enter__(self):
        programs = need("caddy"), need("pgbouncer", "/usr/sbin/pgbouncer")
        with ExitStack() as stack:
            # It only starts and stops them. Nothing is restarted unless a test asks.
            self.supervisor = stack.enter_context(Supervisor(self.data))
            start_embedded(self.supervisor)
            self.supervisor.start(self._bouncer(programs[1]))
            self.supervisor.wait_until(self._bouncer_answers, "PgBouncer")
            self.run(*COMPOSE["migrate"]["command"][1:])
            for name in (*WEBS, *WORKERS, "beat"):
                self.supervisor.start(self._role(name))
            self.supervisor.wait_until(self.is_whole, "The service", seconds=300)
            self.supervisor.start(self._proxy(programs[0]))
            self.supervisor.wait_until(self._proxy_answers, "The proxy")
            self._stack = stack.pop_all()
        return self

    def new_accounts(self, count):
        return [Account(self.url, *each, verify=self.trust) for each in self.new_tenants(count)]

    def database(self):
        return psycopg.connect(self.data.database_url, autocommit=True)

    def _role(self, name):
        service = COMPOSE[name if name in COMPOSE else name.partition("-")[0]]
        here = {"awareness": AWARENESS, "0.0.0.0": "127.0.0.1", "8000": str(self.ports.get(name))}
        command = [here.get(word, word) for word in service["command"]]
        env = {**self.env, "AWARENESS_PULSE_FILE": str(self.folder / f"{name}.pulse")}
        return self._child(name, command, env=env, cwd=self.folder)

    def _bouncer(self, program):
        # The folder that Postgres's own user can read. PgBouncer too refuses to run as root.
        folder, shipped = self.data.sockets, (CHECKOUT / "deploy/pgbouncer.ini").read_text()
        (folder / "users.txt").write_text(f'"awareness" "{self.password}"\n')
        text = _BOUNCER.format(shipped=shipped, port=self.ports["pgbouncer"], folder=folder)
        (folder / "pgbouncer.ini").write_text(text)
        user = {"user": folder.stat().st_uid} if is_root() else {}
        child = self._child("pgbouncer", [program, str(folder / "pgbouncer.ini")], **user)
        child.backing, child.stop_signal = True, signal.SIGQUIT
        return child

    def _bouncer_answers(self):
        with suppress(psycopg.OperationalError):
            psycopg.connect(self.env["AWARENESS_DATABASE_URL"]).close()
            return True

    def _proxy(self, program):
        env = {
            "PATH": os.defpath,
            "HOME": str(self.folder),
            "AWARENESS_PUBLIC_URL": self.url,
            "WEB_ADDRESSES": " ".join(f"127.0.0.1:{self.ports[web]}" for web in WEBS),
            "CADDY_OPTIONS": _ON_LOOPBACK.format(**self.ports),
        }
        command = [program, "run", "--config", str(CHECKOUT / "deploy/Caddyfile")]
        return self._child("proxy", command, env=env)

    def _proxy_answers(self):
        with suppress(OSError, httpx.HTTPError):
            root = self.folder / ".local/share/caddy/pki/authorities/local/root.crt"
            self.trust = ssl.create_default_context(cafile=root)
            return httpx.get(f"{self.url}/healthz", verify=self.trust, trust_env=False).is_success
