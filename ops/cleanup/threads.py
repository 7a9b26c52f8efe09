"""The threads in which a worker removes data.

A worker lowers its priority, so that folds yield to requests. Removal must not: a busy server would starve
it, and appends would wait for the locks that it holds meanwhile. On Linux a thread keeps the priority that
it was started with, so these are started first.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spaces import database

T = TypeVar("T")


class Threads:
    def __init__(self, count: int) -> None:
        self._count, self._free = count, threading.Semaphore(count)
        self._pool = ThreadPoolExecutor(count, "removal")

    def start(self) -> None:
        together = threading.Barrier(self._count)  # or the pool would use one thread again and again
        list(self._pool.map(lambda _: together.wait(), range(self._count)))

    def run_if_free(self, work: Callable[[], T]) -> T | None:
        """If all are busy, the next sweep asks again."""
        if not self._free.acquire(blocking=False):
            return None
        return self._pool.submit(self._run, work).result()

    def _run(self, work: Callable[[], T]) -> T:
        try:
            return work()
        finally:
            self._free.release()
            database.release()


for_jobs, for_retention = Threads(3), Threads(1)


def start() -> None:
    for_jobs.start()
    for_retention.start()
