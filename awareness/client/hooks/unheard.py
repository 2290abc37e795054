"""Requests whose answers a hook gave up on. The server may have recorded them as told.

They go to it with the conversation's next turns, so that its record is put right.
"""

from awareness.client.hooks.spool import Spool
from awareness.core import limits


def note(spool: Spool, host: str, session: str, request: str) -> None:
    requests = [*of(spool, host, session), request][-limits.UNHEARD :]
    spool.write(spool.conversation(host, session, "unheard"), {"requests": requests}, sync=False)


def of(spool: Spool, host: str, session: str) -> list[str]:
    return list(spool.read(spool.conversation(host, session, "unheard")).get("requests", []))
