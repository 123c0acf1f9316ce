"""A backend's own memory, without the shared buffers that a large table makes it touch."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg


def _private_kb(pid: int) -> int:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon:"))


def peak_private_kb(connection: psycopg.Connection[Any], query: str) -> int:
    """Runs the query. The kernel keeps no peak of this figure, so it is sampled meanwhile."""
    pid = connection.info.backend_pid
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(connection.execute, query)
        while not running.done():
            peak = max(peak, _private_kb(pid))
            time.sleep(0.002)
        running.result()
    return max(peak, _private_kb(pid))
