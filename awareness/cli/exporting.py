"""`awareness export`."""

import re
from pathlib import Path

from awareness.cli.output import say
from awareness.client.connections import current_connection
from awareness.runtime.errors import CommandError


def export_to(path: Path | None, *, personal: bool) -> None:
    server = current_connection().in_personal_memory() if personal else current_connection()
    with server.opened("POST", f"{server.memory_path}/export", {}, seconds=600) as response:
        offered = re.search(
            r'filename="([\w-][\w.-]*)"', response.headers.get("Content-Disposition", "")
        )
        name = offered[1] if offered else "memory.zip"
        path = path / name if path and path.is_dir() else path or Path(name)
        if path.exists():
            raise CommandError(f"{path} is there already. Name another file.")
        # Under another name until it is whole.
        partial = path.with_name(f"{path.name}.part")
        try:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())
            partial.rename(path)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}") from None
        finally:
            partial.unlink(missing_ok=True)
    say(str(path))
