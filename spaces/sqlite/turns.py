"""SQLite has one writer, and its own waiting polls with growing sleeps. This lock wakes the next at once."""

import fcntl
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
def _processes() -> IO[bytes]:
    return open(settings.DATA_DIR / "write-lock", "ab")


@contextmanager
def turn() -> Iterator[None]:
    if not _threads.acquire(timeout=PATIENCE):
        raise sqlite3.OperationalError("database is locked")
    try:
        fcntl.flock(_processes(), fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(_processes(), fcntl.LOCK_UN)
    finally:
        _threads.release()
