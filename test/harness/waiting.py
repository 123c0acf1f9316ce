"""Orders the steps of several connections by what the server reports, and never by the clock."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg

from .build import HarnessError

# Only a test that hangs ever reaches this limit.
GIVE_UP_SECONDS = 120


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise HarnessError(f"gave up waiting until {what}")
        time.sleep(0.005)


class Statement:
    """A context manager that runs a query in a thread, and cancels it if it outlasts the block.

    Entering returns once the query has ended or waits for a lock. The observer is another
    connection to the same cluster.
    """

    def __init__(self, connection: psycopg.Connection[Any], query: str,
                 observer: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self._pid = connection.info.backend_pid
        self._query = query
        self._observer = observer
        self._pool = ThreadPoolExecutor(1)

    def __enter__(self) -> "Statement":
        self._future = self._pool.submit(self._connection.execute, self._query)
        try:
            wait_until(lambda: self.ended or self._is_blocked(),
                       f"this ends or waits: {self._query}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.ended:
            self._connection.cancel()
        self._pool.shutdown()

    @property
    def ended(self) -> bool:
        return self._future.done()

    def result(self) -> psycopg.Cursor[Any]:
        """Waits for the query to end, and returns its cursor or raises its error."""
        return self._future.result(GIVE_UP_SECONDS)

    def _is_blocked(self) -> bool:
        return bool(self._observer.execute(
            "SELECT FROM pg_locks WHERE pid = %s AND NOT granted", [self._pid]).rowcount)
