"""Settings and keys are read from the database and then trusted for under a second."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from spaces import database

SECONDS = 0.8
REFRESH_AFTER = 0.6
MOST_ENTRIES = 10_000

K = TypeVar("K")
V = TypeVar("V")


class Lease(Generic[K, V]):
    """Errors from `load` are not kept, so a new key or space works at once."""

    def __init__(self, load: Callable[[K], V]) -> None:
        self._load = load
        self._entries: dict[K, tuple[float, V]] = {}
        self._refreshing = threading.Lock()

    def get(self, key: K) -> V:
        entry = self._entries.get(key)
        if entry is None or (age := time.monotonic() - entry[0]) >= SECONDS:
            return self.reload(key)
        # One thread refreshes early, so that a busy process does not load the same row in all of them.
        if age > REFRESH_AFTER and self._refreshing.acquire(blocking=False):
            try:
                return self.reload(key)
            finally:
                self._refreshing.release()
        return entry[1]

    def reload(self, key: K) -> V:
        asked_at = time.monotonic()  # before the query: the row may change while it runs
        try:
            value = self._load(key)
        except Exception:
            self._entries.pop(key, None)
            raise
        finally:
            database.release()
        if len(self._entries) >= MOST_ENTRIES:
            self._entries.clear()
        self._entries[key] = (asked_at, value)
        return value

    def clear(self) -> None:
        self._entries.clear()


def wait_out(since: float | None = None) -> None:
    """Returns once no process trusts what it read before `since` (a monotonic time; by default, now)."""
    remaining = SECONDS + 0.1 - (0 if since is None else time.monotonic() - since)
    if remaining > 0:
        database.release()
        time.sleep(remaining)
