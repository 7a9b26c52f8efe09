"""Shares a worker's threads among spaces, so that one space's backlog does not hold up another's."""

import threading
from collections import Counter
from collections.abc import Iterable


class Lanes:
    """A task for a space that has its share leaves its conversation here for that space's running tasks.

    Only the order is kept in memory. What is due is in the store, where the sweep finds it again.
    """

    def __init__(self, threads: int) -> None:
        self._width = max(threads * 2 // 3, 1)  # the rest stay free for other spaces and other tasks
        self._lock = threading.Lock()
        self._waiting: dict[int, dict[str, None]] = {}
        self._running: Counter[int] = Counter()

    def enter(self, space_id: int, keys: Iterable[str]) -> None:
        with self._lock:
            self._waiting.setdefault(space_id, {}).update(dict.fromkeys(keys))
            self._running[space_id] += 1

    def next(self, space_id: int) -> str | None:
        """The next conversation for a task that has entered. With None, the task has left."""
        with self._lock:
            waiting = self._waiting.get(space_id)
            if waiting and self._running[space_id] <= self.share():
                key = next(iter(waiting))
                del waiting[key]
                return key
            self._running[space_id] -= 1
            if not self._running[space_id]:
                del self._running[space_id], self._waiting[space_id]
            return None

    def share(self) -> int:
        return max(self._width // max(len(self._running), 1), 1)

    def spare(self, space_id: int) -> int:
        """How many more tasks the space could keep busy."""
        with self._lock:
            return max(min(len(self._waiting.get(space_id, ())), self.share() - self._running[space_id]), 0)
