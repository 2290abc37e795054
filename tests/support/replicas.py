"""Two Postgres servers on loopback: a primary, and a replica that confirms each of its commits."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from awareness.runtime import binaries
from awareness.runtime.folders import is_root
from awareness.runtime.supervisor import Child
from tests.support.databases import query
from tests.support.server import eventually, free_port
from tests.support.template import NO_SYNCING

_SETTINGS = f"{NO_SYNCING}listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\njit = off\n"
_IS_CONFIRMING = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'"


class Replicas:
    def __init__(self, supervisor):
        self.supervisor, self.password = supervisor, secrets.token_hex(16)
        self.ports = {"postgres-1": free_port(), "postgres-2": free_port()}
        self.primary, self.replica = self.ports
        # The replica comes first, so a client that took whichever answers could not write.
        self.url = self._url(self.replica, self.primary)

    def __enter__(self):
        # Not under pytest's folder, which Postgres's own user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="awareness-replicas-"))
        self._options = {"cwd": self.folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        (self.folder / "password").write_text(self.password)
        if is_root():
            self._options["user"] = pwd.getpwnam("nobody").pw_uid
            shutil.chown(self.folder, "nobody")
        access = ["--username=awareness", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", self.primary, "--encoding=UTF8", "--no-sync", *access)
        with (self.folder / self.primary / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
        self._start(self.primary)
        self.make_replica()
        return self

    def __exit__(self, *exception):
        shutil.rmtree(self.folder, ignore_errors=True)

    def connect(self):
        return psycopg.connect(self._url(self.primary), autocommit=True)

    def ask(self, statement):
        return query(self._url(self.primary), statement)

    def make_replica(self):
        """From a new copy of the primary, in place of any that has died."""
        shutil.rmtree(self.folder / self.replica, ignore_errors=True)
        source = f"--dbname={self._url(self.primary)}"
        self._run("pg_basebackup", f"--pgdata={self.replica}", source, "-R", "-cfast", "--no-sync")
        self._start(self.replica)
        self._set_confirming("*")
        eventually(lambda: self.ask(_IS_CONFIRMING))

    def promote(self):
        """As a failover manager does. The new primary has no replica to wait for, at first."""
        self.primary, self.replica = self.replica, self.primary
        self._set_confirming("")
        assert self.ask("SELECT pg_promote(wait_seconds => 180)") == [(True,)]

    def _set_confirming(self, names):
        self.ask(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        self.ask("SELECT pg_reload_conf()")

    def _url(self, *names):
        hosts = ",".join(f"127.0.0.1:{self.ports[name]}" for name in names)
        return f"postgres://awareness:{self.password}@{hosts}/postgres"

    def _run(self, program, *arguments):
        command = [binaries.ensure_installed() / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stderr

    def _start(self, name):
        def answers():
            with suppress(psycopg.OperationalError):
                return query(self._url(name), "SELECT 1")

        supervisor = self.supervisor
        command = [binaries.ensure_installed() / "postgres", "-D", name, f"-p{self.ports[name]}"]
        log = supervisor.data.log(name)
        supervisor.children = [each for each in supervisor.children if each.name != name]
        supervisor.start(Child(name, command, self._options, log, signal.SIGQUIT, backing=True))
        eventually(answers, 180)
