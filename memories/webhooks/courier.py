"""The worker's loop that sends deliveries.

It is no Celery job, since those are woken through Redis and this must go on without it. One thread
talks to Postgres, and all requests share an event loop on another, so a silent receiver costs a
socket and holds neither a thread nor a connection to the database.
"""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import closing
from functools import cache

from django.db import OperationalError, connection

from awareness.core import shutdown
from memories.webhooks import sending, turns
from memories.webhooks.sending import Outcome

logger = logging.getLogger(__name__)

MOST_AT_ONCE = 500
LOOK_EVERY_SECONDS = 1
_PAUSE_AFTER_A_FAILURE_SECONDS = 5


class Courier:
    def __init__(self) -> None:
        self.under_way: dict[Future[Outcome], turns.Turn] = {}
        self._one_has_ended = threading.Event()

    def go_round(self) -> None:
        """Note the attempts that have ended, and begin those that are due."""
        self._one_has_ended.clear()
        for ended in [each for each in self.under_way if each.done()]:
            turn = self.under_way.pop(ended)
            if not turns.finish(turn, _outcome_of(ended)):
                self.under_way[ended] = turn
        for turn in turns.take(MOST_AT_ONCE - len(self.under_way)):
            attempt = sending.attempt(turn.webhook, turn.delivery)
            begun = asyncio.run_coroutine_threadsafe(attempt, _event_loop())
            begun.add_done_callback(lambda _: self._one_has_ended.set())
            self.under_way[begun] = turn

    def wait(self) -> None:
        self._one_has_ended.wait(LOOK_EVERY_SECONDS)

    def run(self) -> None:
        """What is under way when the process ends is sent again, once its lease has run out."""
        self.wait()
        while not shutdown.begun.is_set():
            try:
                with closing(connection):
                    self.go_round()
            except Exception as error:
                # The database's backend reports an outage itself, and only once.
                if not isinstance(error, OperationalError):
                    logger.exception("Sending webhooks failed.")
                shutdown.begun.wait(_PAUSE_AFTER_A_FAILURE_SECONDS)
            self.wait()


@cache
def start() -> None:
    threading.Thread(target=Courier().run, name="webhooks", daemon=True).start()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="webhook requests", daemon=True).start()
    return loop


def _outcome_of(ended: Future[Outcome]) -> Outcome:
    """A fault of ours counts as a failed attempt, or it would come back without end."""
    if error := ended.exception():
        logger.error("A webhook's request could not be made.", exc_info=error)
        return Outcome(error="The server failed. Its log has the cause.")
    return ended.result()
