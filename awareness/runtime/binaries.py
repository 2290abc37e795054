"""Fetch Postgres, pgvector and Valkey from conda-forge, once for each cache folder."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from awareness.runtime.errors import CommandError
from awareness.runtime.folders import cache_dir

POSTGRES_MAJOR = "18"
SPECS = [f"postgresql={POSTGRES_MAJOR}.6", "pgvector=0.8.1", "valkey-server=9.1.0"]
_READY = ".ready"
# Cleaners of caches remove files one by one, and may leave the mark behind.
_NEEDED = (_READY, "bin/postgres", "bin/initdb", "bin/pg_dump", "bin/valkey-server")


def ensure_installed() -> Path:
    """Return the folder of programs. Solving needs the network, so a finished one is trusted."""
    prefix = cache_dir() / ("servers-" + "-".join(spec.split("=")[1] for spec in SPECS))
    if not _is_whole(prefix):
        umask = os.umask(0o022)  # Postgres may run as another user.
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / "install.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not _is_whole(prefix):
                    _install_in_child(prefix)
        except OSError as error:
            raise CommandError(
                f"Cannot write to {prefix.parent}: {error.strerror}. Set AWARENESS_CACHE_DIR."
            ) from None
        finally:
            os.umask(umask)
    return prefix / "bin"


def _is_whole(prefix: Path) -> bool:
    return all((prefix / name).exists() for name in _NEEDED)


def _install_in_child(prefix: Path) -> None:
    print("Downloading Postgres, pgvector and Valkey (about 55 MB, once)…", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    command = [sys.executable, "-P", "-m", __name__, str(prefix), *SPECS]
    child = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if not _is_whole(prefix):
        reason = " ".join(child.stdout.split())[:200] or f"exit status {child.returncode}"
        raise CommandError(
            f"Could not download the servers from conda-forge ({reason}). Check the network, "
            "or set AWARENESS_DATABASE_URL and AWARENESS_REDIS_URL to use your own."
        )


async def _install(prefix: Path, specs: list[str]) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=prefix.parent / "repodata", show_progress=True)
    records = await rattler.solve(
        ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    print(f"Installing {len(records)} packages…", file=sys.stderr)
    # Straight into the final place: the programs have their prefix written into them.
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages")
    (prefix / _READY).touch()


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:
        print(error, flush=True)
    # py-rattler sometimes crashes while the interpreter shuts down.
    os._exit(0)
