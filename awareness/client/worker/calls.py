"""Call a server that may be away for a while."""

from dataclasses import dataclass
from typing import Any

from awareness.client.connections import Connection, Refused, Unreachable
from awareness.client.worker.options import Screen

RETRY_SECONDS = 2


@dataclass(frozen=True)
class Board:
    server: Connection
    screen: Screen

    def attempt(self, method: str, path: str, body: Any = None, seconds: float = 30) -> Any:
        """None for a fault that may pass. The path goes on from that of the tasks."""
        try:
            return self.server.call(method, self.server.tasks_path + path, body, seconds=seconds)
        except (Unreachable, Refused) as error:
            if isinstance(error, Refused) and error.status < 500 and error.status not in (402, 429):
                raise
            self.screen.note(f"{error} Trying again.")
            return None
