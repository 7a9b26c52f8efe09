"""SQLite has one writer, and its own waiting polls with growing sleeps. This lock wakes the next at once."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO

from django.conf import settings

PATIENCE = 30

_threads = threading.Lock()


@cache
def _file(name: str) -> IO[bytes]:
    return open(settings.DATA_DIR / name, "ab")


# A lock belongs to the open file, so processes that inherited it would all hold the lock at once.
os.register_at_fork(after_in_child=_file.cache_clear)


@contextmanager
def turn() -> Iterator[None]:
    if not _threads.acquire(timeout=PATIENCE):
        raise sqlite3.OperationalError("database is locked")
    try:
        lock, queue = _file("write-lock"), _file("write-queue")
        # The next in line holds the queue, or a busy process would take the lock back before it woke.
        fcntl.flock(queue, fcntl.LOCK_EX)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        finally:
            fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)
    finally:
        _threads.release()
