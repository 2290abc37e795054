"""What is said with capture off stays out, though later hooks read the same transcript."""

import time

from awareness.client.hooks.spool import Spool


def mute(spool: Spool, host: str, session: str) -> None:
    now, project = time.time(), spool.path / "conversations" / f"{host}.muted"
    # A prompt is a little older than its hook.
    since = spool.read(project).get("since", now - 60)
    spool.write(project, {"since": since, "until": now}, sync=False)
    spool.write(spool.conversation(host, session, "muted"), {"until": now}, sync=False)


def inherit(spool: Spool, host: str, session: str) -> None:
    """A new conversation may be a fork, with copies of turns from a time when capture was off."""
    own = spool.conversation(host, session, "muted")
    is_known = own.exists() or spool.conversation(host, session, "read").exists()
    if (times := spool.read(own.with_name(f"{host}.muted"))) and not is_known:
        spool.write(own, times, sync=False)


class Muted:
    def __init__(self, spool: Spool, host: str, session: str) -> None:
        self._times = spool.read(spool.conversation(host, session, "muted"))
        # It was itself held with capture off, and has not only inherited the times.
        self.at_all = bool(self._times) and "since" not in self._times

    def covers(self, seconds: float) -> bool:
        return bool(self._times.get("since", 0) <= seconds <= self._times.get("until", -1))
