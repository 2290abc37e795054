"""What goes wrong. Each fault lasts until the agents have shown how the service takes it."""

import signal
from contextlib import contextmanager, suppress

import psutil
import redis

from tests.support.server import eventually

STEPS = ("record", "recall", "claim")


@contextmanager
def frozen(process):
    process.suspend()
    family = [process, *process.children(recursive=True)]
    try:
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.suspend()
        yield
    finally:
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.resume()


class Trial:
    """It waits for `enough` answers of each kind that it expects."""

    def __init__(self, cluster, workload, enough):
        self.cluster, self.workload, self.enough = cluster, workload, enough

    def recover(self):
        eventually(self.cluster.is_whole, 180)
        # Its last requests are those that the next fault cuts off.
        self._goes_on("all is well, until the next fault")
        assert not (stopped := self.cluster.stopped()), f"{stopped} ended by itself."

    def _goes_on(self, phase, *, flawless=False):
        counts = self._watch(phase, STEPS)
        assert not (flawless and counts["refused"]), f"Requests were refused while {phase}."

    def _is_refused(self, phase):
        counts = self._watch(phase, ["refused"])
        assert not any(counts[step] for step in STEPS), f"Requests were served while {phase}."

    def _watch(self, phase, awaited):
        """Count the answers to requests that begin from now on, until there are enough."""
        before = self.workload.answers.copy()
        self.workload.phase = phase

        def counts():
            self.workload.raise_what_failed()
            now = self.workload.answers
            return {each: now[phase, each] - before[phase, each] for each in (*STEPS, "refused")}

        eventually(lambda: all(counts()[each] >= self.enough for each in awaited), 180)
        return counts()


class Faults(Trial):
    def __init__(self, cluster, endpoint, workload, enough):
        super().__init__(cluster, workload, enough)
        self.endpoint = endpoint
        self.all = [
            self.kill_a_web_process,
            self.kill_a_worker,
            self.kill_postgres,
            self.kill_pgbouncer,
            self.stop_redis,
            self.empty_redis,
            self.break_the_embedder,
        ]

    def kill_a_web_process(self):
        with self._down("web-1"):
            self._goes_on("a web process is dead")

    def kill_a_worker(self):
        pulse = self.cluster.folder / "worker-1.pulse"
        with self._down("worker-1"):
            pulse.unlink(missing_ok=True)
            self._goes_on("a worker is dead", flawless=True)
        # The other worker alone would make the service look whole.
        eventually(pulse.exists, 180)

    def kill_postgres(self):
        with self._down("Postgres"):
            self._is_refused("Postgres is dead")

    def kill_pgbouncer(self):
        with self._down("pgbouncer"):
            self._is_refused("PgBouncer is dead")

    def stop_redis(self):
        with self._down("Valkey", signal.SIGTERM):
            self._goes_on("Redis is stopped", flawless=True)

    def empty_redis(self):
        with redis.Redis.from_url(self.cluster.data.redis_url) as client:
            client.flushall()
        self._goes_on("Redis is emptied", flawless=True)

    def break_the_embedder(self):
        self.endpoint.failures += [500] * 100_000
        self._goes_on("the embedder is broken", flawless=True)
        assert len(self.endpoint.failures) < 100_000
        self.endpoint.failures.clear()

    @contextmanager
    def _down(self, name, how=signal.SIGKILL):
        self.cluster.stop(name, how)
        try:
            yield
        finally:
            self.workload.phase = "recovering"
            self.cluster.start(name)
