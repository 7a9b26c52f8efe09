"""A process's memory of recent results, bounded by their size."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")
ENTRY_BYTES = 500


class Memo(Generic[V]):
    """The entry written longest ago goes first. Keys must name everything that the value depends on."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._used = capacity, 0
        self._entries: dict[Hashable, tuple[V, int]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Hashable, value: V, size: int) -> V:
        size += ENTRY_BYTES
        with self._lock:
            self._forget(key)
            if size <= self._capacity // 4:
                self._entries[key] = (value, size)
                self._used += size
            while self._used > self._capacity:
                self._forget(next(iter(self._entries)))
        return value

    def _forget(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._used -= entry[1]
