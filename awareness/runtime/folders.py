"""Where things are kept. Imported by the settings, so it must not need Django."""

import json
import os
import secrets
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote

import platformdirs

from awareness.runtime.errors import CommandError
from awareness.runtime.private_files import SERVER_FILE, read_object, unusable, write_private

DEFAULT_PORT = 8000
LOCAL_PORT = 37800
# What a backup takes from the data folder, beside the database.
KEPT_FILES = ("secret_key", "encryption_key", "machine_id", SERVER_FILE, "projects.json")


def is_root() -> bool:
    return os.geteuid() == 0


def cache_dir() -> Path:
    """Downloads, shared between data folders."""
    # Root's Postgres runs as another user, who cannot enter root's home.
    default = "/var/cache/awareness" if is_root() else platformdirs.user_cache_dir("awareness")
    return Path(os.environ.get("AWARENESS_CACHE_DIR") or default).expanduser().resolve()


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        default = "/var/lib/awareness" if is_root() else platformdirs.user_data_dir("awareness")
        return cls(Path(os.environ.get("AWARENESS_DATA_DIR") or default).expanduser().resolve())

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def sockets(self) -> Path:
        """Outside the data folder, because a socket's path ends at 107 bytes."""
        return Path("/tmp") / f"awareness-{sha256(bytes(self.path)).hexdigest()[:16]}"

    @property
    def database_url(self) -> str:
        return f"postgres://awareness@{quote(str(self.sockets), safe='')}:5432/postgres"

    @property
    def redis_url(self) -> str:
        return f"unix://{self.sockets}/valkey.sock"

    def log(self, name: str) -> Path:
        return self.path / f"{name}.log"

    def has(self, name: str) -> bool:
        try:
            return (self.path / name).exists()
        except OSError as error:
            raise self.unusable(error) from None

    def open_lock(self, name: str) -> IO[str]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            return (self.path / name).open("a+")
        except OSError as error:
            raise self.unusable(error) from None

    def secret_key(self) -> str:
        return self.random_value("secret_key")

    def random_value(self, name: str) -> str:
        """A value that is made on first use and never changes."""
        path = self.path / name
        try:
            if not path.exists():
                write_private(path, secrets.token_urlsafe(48), replace=False)
            return path.read_text().strip()
        except OSError as error:
            raise self.unusable(error) from None

    def value_if_any(self, name: str) -> str:
        """Empty if there is none to read: a deployment's processes need no data folder."""
        try:
            return (self.path / name).read_text().strip()
        except OSError:
            return ""

    def last_url(self) -> str:
        """The address of the latest start, so that other commands print the right links."""
        return str(self.read(SERVER_FILE).get("public_url", f"http://127.0.0.1:{DEFAULT_PORT}"))

    def read(self, name: str) -> dict[str, Any]:
        return read_object(self.path / name)

    def write(self, name: str, value: dict[str, Any]) -> None:
        write_private(self.path / name, json.dumps(value, indent=2) + "\n")

    def unusable(self, error: OSError) -> CommandError:
        return unusable(self.path, error)
