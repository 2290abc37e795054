"""The primary is lost while agents work, and its replica takes over."""

from contextlib import closing, contextmanager

import psutil

from tests.faults.faults import Trial, frozen
from tests.support.deployment import WEBS, WORKERS
from tests.support.server import eventually

_SENDER = "SELECT pid FROM pg_stat_replication"
_UNCONFIRMED = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
_BLOCKED = "SELECT client_port FROM pg_stat_activity WHERE wait_event = 'relation'"


class Failovers(Trial):
    def kill_the_primary(self):
        """It dies with commits that only it has, so any that it had acknowledged are lost."""
        postgres = self.cluster.postgres
        ((sender,),) = postgres.ask(_SENDER)
        psutil.Process(sender).suspend()
        eventually(lambda: len(postgres.ask(_UNCONFIRMED)) >= 4)
        self.cluster.stop(postgres.primary)
        self._is_refused("only the replica is left")
        for web in WEBS:
            assert self.cluster.passes(web, "liveness")
            assert not self.cluster.passes(web, "readiness")
        postgres.promote()
        postgres.make_replica()
        self.recover()

    @contextmanager
    def frozen_primary(self):
        """Its connections stay open, with requests and each worker's embedding job waiting."""
        postgres = self.cluster.postgres
        with closing(postgres.connect()) as locker:
            locker.execute("BEGIN; LOCK memories_vector")
            eventually(lambda: all(map(self._is_blocked, (*WEBS, *WORKERS))))
            with frozen(self.cluster.process(old := postgres.primary)):
                self._is_refused("the primary is frozen")
                postgres.promote()
                self.recover()
                yield
                self.cluster.stop(old)

    def _is_blocked(self, pod):
        ports = {(each.laddr.port,) for each in self.cluster.process(pod).net_connections()}
        return ports.intersection(self.cluster.postgres.ask(_BLOCKED))
