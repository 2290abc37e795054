"""The context guard: decide when a conversation gets a checkpoint."""

from dataclasses import dataclass

from awareness.client.hooks.options import Guard
from awareness.client.hosts.base import Event, Host, Moment, Work


@dataclass
class Gauge:
    """How full one conversation's window is."""

    tokens: int = 0
    window: int = 0
    checkpoint_at: float = 0

    def see(self, work: Work) -> None:
        self.tokens, self.window = work.tokens or self.tokens, work.window or self.window

    def is_due(self, host: Host, event: Event, at: float, guard: Guard, compacted: bool) -> bool:
        """`compacted` says that the transcript shows a compaction which it did not show before."""
        self.window = event.window or self.window
        share = self.tokens / (guard.window or self.window or host.window)
        full = 100 * share >= guard.percent and self.tokens >= guard.least_tokens
        if host.compacts_at:
            # Such a host does not say when it really compacts.
            full |= compacted or (event.moment == Moment.MAY_COMPACT and share >= host.compacts_at)
        # As a distance, so that a clock which was set back does not stretch the pause.
        rested = abs(at - self.checkpoint_at) >= guard.pause_seconds
        if due := event.moment == Moment.COMPACTING or (full and rested):
            self.checkpoint_at = at
        return due
