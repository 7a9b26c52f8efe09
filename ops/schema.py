"""Reaching the database and bringing its tables up to date, with errors that an operator can act on."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from spaces.errors import unavailable

SET_UP_LOCK = 0x6D656D73


def cure() -> str:
    if connection.vendor == "sqlite":
        return f"Check the space and permissions of {settings.DATA_DIR}, or restore a backup."
    return "Start PostgreSQL, or correct MEMSPACE_DATABASE_URL."


def direct_connection() -> Any:
    """One from outside the pool, which on failure names the cause, where the pool says only "timeout"."""
    try:
        with connection.wrap_database_errors:
            return connection.Database.connect(**connection.get_connection_params())  # type: ignore[attr-defined]
    except DatabaseError as error:
        raise unavailable(f"The database cannot be reached: {' '.join(str(error).split())}") from None


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    if is_behind():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def set_up_lock() -> Iterator[None]:
    """Servers that start together take turns."""
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / ".set-up.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    else:
        with direct_connection() as holder:
            holder.autocommit = True
            holder.execute("SELECT pg_advisory_lock(%s)", [SET_UP_LOCK])
            yield
