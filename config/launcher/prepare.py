"""What `serve` makes sure of before it starts anything."""

import fcntl
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

SET_UP_LOCK = 0x6D656D73


@contextmanager
def claimed_folder(roles: tuple[str, ...]) -> Iterator[None]:
    """Hold the embedded folder for these roles. Children inherit the locks, and hold them to their end."""
    with ExitStack() as held:
        for role in roles if connection.vendor == "sqlite" else ():
            lock = held.enter_context((settings.DATA_DIR / f".{role}.lock").open("a"))
            if not _take(lock.fileno()):
                raise CommandError(
                    f"Another Memspace is already running on {settings.DATA_DIR}. "
                    "Stop it, or give this one its own folder with MEMSPACE_DATA_DIR."
                )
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


def free_address(host: str, port: int) -> str:
    """The IP address to bind. Granian sets SO_REUSEPORT, and would silently share a port with another."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0])
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port or --host."
        ) from None
    return str(address[0])


@contextmanager
def migrated_database() -> Iterator[None]:
    """Bring the schema up to date, and keep other starting servers out until the block ends."""
    try:
        with _set_up_lock():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            yield
    except DatabaseError as error:
        where = settings.DATA_DIR if connection.vendor == "sqlite" else "MEMSPACE_DATABASE_URL"
        raise CommandError(f"The database cannot be used: {str(error).strip()}\nCheck {where}.") from None
    finally:
        # A connection must not cross a fork.
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()  # type: ignore[attr-defined]


@contextmanager
def _set_up_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / ".set-up.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    # Connecting past the pool gives the real cause of a failure, where the pool reports only a timeout.
    with connection.wrap_database_errors:
        holder = connection.Database.connect(**connection.get_connection_params(), autocommit=True)  # type: ignore[attr-defined]
    with holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [SET_UP_LOCK])
        yield
