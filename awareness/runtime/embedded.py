"""Run Postgres and Valkey on private unix sockets, unless the operator has their own."""

import contextlib
import os
import pwd
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import psycopg

from awareness.runtime import binaries
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder, is_root
from awareness.runtime.supervisor import Child, FolderInUse, Supervisor, is_alive

_POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "jit": "off",
    "shared_buffers": "384MB",
    "maintenance_work_mem": "192MB",
    "work_mem": "16MB",
    "random_page_cost": "1.1",
    "max_wal_size": "2GB",
    "autovacuum_naptime": "15s",
    "timezone": "UTC",
    "log_checkpoints": "off",
    # Statements and error details quote users' text, which must stay out of logs.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


@contextlib.contextmanager
def backing_services(data: DataFolder) -> Iterator[bool]:
    """Make Postgres and Redis available to one command. Yields whether it had to start them."""
    with contextlib.ExitStack() as stack:
        started = False
        if embeds("DATABASE") or embeds("REDIS"):
            with contextlib.suppress(FolderInUse):
                start_embedded(stack.enter_context(Supervisor(data)))
                started = True
            # For `manage.py dbshell`.
            os.environ["PATH"] = f"{binaries.ensure_installed()}:{os.environ.get('PATH', '')}"
        yield started


def start_embedded(supervisor: Supervisor) -> None:
    if not (embeds("DATABASE") or embeds("REDIS")):
        return
    data = supervisor.data
    programs = binaries.ensure_installed()
    account = _server_account(data)
    _check_reachable(programs, account)
    _claim_socket_folder(data.sockets, account)
    shutil.rmtree(data.sockets)
    if embeds("REDIS"):
        supervisor.start(_valkey(data, programs, account))
        supervisor.wait_until((data.sockets / "valkey.sock").exists, "Valkey")
    if embeds("DATABASE"):
        _create_cluster(data, programs, account)
        supervisor.start(_postgres(data, programs, account))
        supervisor.wait_until(lambda: _accepts_connections(data), "Postgres", seconds=600)


def embeds(service: str) -> bool:
    return not os.environ.get(f"AWARENESS_{service}_URL", "").strip()


def _server_account(data: DataFolder) -> pwd.struct_passwd | None:
    """Postgres refuses to run as root, so root hands the servers to a plain user."""
    if not is_root():
        return None
    with contextlib.suppress(FileNotFoundError, KeyError):
        if owner := data.postgres.stat().st_uid:
            return pwd.getpwuid(owner)
    for name in ("awareness", "postgres", "nobody"):
        with contextlib.suppress(KeyError):
            return pwd.getpwnam(name)
    raise CommandError("Postgres cannot run as root. Add a system user named awareness.")


def _run_as(account: pwd.struct_passwd | None, cwd: Path) -> dict[str, Any]:
    # PGPORT and the like are meant for the user's other databases.
    options = {"cwd": cwd, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if account is None:
        return options
    return {**options, "user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _check_reachable(programs: Path, account: pwd.struct_passwd | None) -> None:
    try:
        version = [str(programs / "postgres"), "--version"]
        subprocess.run(version, check=True, capture_output=True, **_run_as(account, Path("/")))
    except (OSError, subprocess.CalledProcessError):
        user = f"The user {account.pw_name}" if account else "You"
        raise CommandError(
            f"{user} cannot run Postgres from {programs}. "
            "Set AWARENESS_CACHE_DIR to a folder that every user can enter."
        ) from None


def _claim_socket_folder(folder: Path, account: pwd.struct_passwd | None) -> None:
    """Whoever can enter this folder can use the database, so nobody else may have made it."""
    with contextlib.suppress(FileExistsError):
        _make_private(folder, account)
    found = folder.lstat()
    ours = (os.geteuid(), account.pw_uid if account else None)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid not in ours:
        raise CommandError(f"{folder} belongs to another user. Remove it and try again.")


def _make_private(folder: Path, account: pwd.struct_passwd | None) -> None:
    folder.mkdir(mode=0o700)
    if account:
        os.chown(folder, account.pw_uid, account.pw_gid)


def _cluster_path(folder: Path, account: pwd.struct_passwd | None) -> str:
    # The server's user starts inside the folder, but may not be able to enter its parents.
    return "/proc/self/cwd" if account and Path("/proc/self/cwd").exists() else str(folder)


def _create_cluster(data: DataFolder, programs: Path, account: pwd.struct_passwd | None) -> None:
    if data.postgres.exists():
        version_file = data.postgres / "PG_VERSION"
        if not version_file.exists() or version_file.read_text().strip() != binaries.POSTGRES_MAJOR:
            raise CommandError(
                f"{data.postgres} is not a Postgres {binaries.POSTGRES_MAJOR} database, so it "
                "was left alone. Set AWARENESS_DATA_DIR to another folder."
            )
        return
    # Built aside, so that an interrupted first run leaves no half-made database.
    draft = data.path / "postgres.new"
    shutil.rmtree(draft, ignore_errors=True)
    _make_private(draft, account)
    initdb = subprocess.run(
        [
            programs / "initdb",
            f"--pgdata={_cluster_path(draft, account)}",
            "--username=awareness",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ],
        capture_output=True,
        text=True,
        **_run_as(account, draft),
    )
    if initdb.returncode:
        raise CommandError(f"Could not create the database: {' '.join(initdb.stderr.split())}")
    draft.rename(data.postgres)


def _postgres(data: DataFolder, programs: Path, account: pwd.struct_passwd | None) -> Child:
    def prepare() -> None:
        _claim_socket_folder(data.sockets, account)
        _clear_crashed_postgres(data)

    options = {**_POSTGRES_SETTINGS, "unix_socket_directories": data.sockets}
    return Child(
        "Postgres",
        [
            str(programs / "postgres"),
            *("-D", _cluster_path(data.postgres, account)),
            *(f"--{name}={value}" for name, value in options.items()),
        ],
        options=_run_as(account, data.postgres),
        log=data.log("postgres"),
        stop_signal=signal.SIGINT,
        backing=True,
        before_start=prepare,
        socket=data.sockets / ".s.PGSQL.5432",
    )


def _clear_crashed_postgres(data: DataFolder) -> None:
    """After a crash, stray backends or a reused process id make Postgres refuse to start."""
    pid_file = data.postgres / "postmaster.pid"
    if not pid_file.exists():
        return
    for process in psutil.process_iter(["name"]):
        with contextlib.suppress(psutil.Error):
            if process.info["name"] == "postgres" and Path(process.cwd()) == data.postgres:
                process.kill()
                while is_alive(process):
                    time.sleep(0.02)
    pid_file.unlink(missing_ok=True)
    (data.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)


def _valkey(data: DataFolder, programs: Path, account: pwd.struct_passwd | None) -> Child:
    return Child(
        "Valkey",
        [
            str(programs / "valkey-server"),
            *("--port", "0"),
            *("--unixsocket", str(data.sockets / "valkey.sock")),
            *("--save", ""),
            *("--maxmemory-policy", "noeviction"),
        ],
        options=_run_as(account, data.sockets),
        log=data.log("valkey"),
        backing=True,
        before_start=lambda: _claim_socket_folder(data.sockets, account),
        socket=data.sockets / "valkey.sock",
    )


def _accepts_connections(data: DataFolder) -> bool:
    try:
        psycopg.connect(data.database_url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True
