"""A migrated, empty Postgres folder that is made once, and copied for each use.

Creating and migrating a database takes seconds, and copying one takes a tenth of a second. The
template is kept between runs, and is made again whenever one of the files that shape it changes.
"""

import fcntl
import shutil
import subprocess
from functools import cache
from hashlib import sha256
from pathlib import Path

from tests.support.server import Server

CHECKOUT = Path(__file__).parents[2]
FOLDER = CHECKOUT / ".pytest_cache" / "postgres"
SHAPED_BY = (
    "constraints.txt",
    "awareness/runtime/binaries.py",
    "awareness/runtime/embedded.py",
    "tests/support/template.py",
    *(f"{app}/migrations/**/*" for app in ("awareness/*", "billing", "memories", "squads")),
)
# A test may kill Postgres, but never the machine, so nothing needs to reach the disk.
NO_SYNCING = "fsync = off\nfull_page_writes = off\n"


def copy_to(data, *, durable=False):
    """Give a data folder its database. A durable one keeps the settings of a real install."""
    data.mkdir(parents=True, exist_ok=True)
    # Under root the files belong to Postgres's own user, which shutil would not keep.
    subprocess.run(["cp", "-Rp", _template(), data / "postgres"], check=True)
    if not durable:
        with (data / "postgres" / "postgresql.auto.conf").open("a") as settings:
            settings.write(NO_SYNCING)


def migrated(server, **options):
    """The server, spared the making of its database. For tests that are not about a first start."""
    copy_to(server.data, **options)
    return server


@cache
def _template():
    template = FOLDER / _fingerprint()
    FOLDER.mkdir(parents=True, exist_ok=True)
    # Locked, since test processes run side by side.
    with FOLDER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            shutil.rmtree(FOLDER)
            draft = Server(FOLDER / "draft")
            draft.run("migrate")
            (draft.data / "postgres").rename(template)
    return template


def _fingerprint():
    digest = sha256()
    for path in sorted(path for pattern in SHAPED_BY for path in CHECKOUT.glob(pattern)):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(bytes(path.relative_to(CHECKOUT)) + path.read_bytes())
    return digest.hexdigest()[:16]
