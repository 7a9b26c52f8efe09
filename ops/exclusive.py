"""Keeps a second server, a restore or a change of key away from a running server's data."""

import fcntl
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection

from config.launcher.options import ROLES
from spaces.errors import conflict

OTHER_SERVERS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name LIKE 'memspace-%%' AND application_name <> %s
"""


@contextmanager
def folder_claimed(roles: Iterable[str], cure: str) -> Iterator[None]:
    """Holds the embedded set-up's folder for these roles. Children inherit the locks, and keep them."""
    with ExitStack() as held:
        for role in roles if connection.vendor == "sqlite" else ():
            lock = held.enter_context((settings.DATA_DIR / f".{role}.lock").open("a"))
            if not _take(lock.fileno()):
                raise conflict(f"Memspace is already running on {settings.DATA_DIR}. {cure}")
        yield


def _take(descriptor: int) -> bool:
    for _ in range(20):  # the children of a killed server take a moment to follow it
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)
        else:
            return True
    return False


@contextmanager
def no_server_running() -> Iterator[None]:
    with folder_claimed(ROLES, "Stop it first."):
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(OTHER_SERVERS, [settings.CONNECTION_NAME])
                if cursor.fetchone()[0]:
                    raise conflict(
                        "Memspace is running on this database. Stop its web and worker processes first."
                    )
        yield
