"""A connection that notices when PostgreSQL has frozen, gone or turned read-only.

No timeout can tell a frozen server from a slow statement, and its kernel still answers keepalives. So after
a second of silence, a web process asks whether the server takes a new connection, and gives up if not.
"""

import threading
import time
from typing import Any, Self, TypeVar

import psycopg
from django.db import connections
from psycopg.abc import PQGen

SILENCE = 1
PROBE_TIMEOUT = 3
# A prepared statement keeps its plan, so one planned on a small table would scan it still when it is large.
PLANNING = "SET enable_seqscan = off; SET jit = off"

T = TypeVar("T")


class Connection(psycopg.Connection[Any]):
    impatient = False  # migrations, backups and workers have no caller waiting, and sit a freeze out
    _address: tuple[tuple[Any, ...], dict[str, Any]]

    @classmethod
    def connect(cls, *args: Any, **options: Any) -> Self:
        connection = super().connect(*args, **options)
        connection._address = args, options | {"connect_timeout": PROBE_TIMEOUT}
        connection.execute(PLANNING)
        connection.commit()
        return connection

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        try:
            return super().wait(self._watched(gen) if self.impatient else gen, *args, **options)
        except psycopg.errors.ReadOnlySqlTransaction as error:
            self.pgconn.finish()  # after a failover, a new connection leads to the new primary
            raise psycopg.OperationalError("The server takes no writes.") from error
        except psycopg.OperationalError:
            if self.closed:
                connections["default"].pool.drain()  # type: ignore[attr-defined]  # the idle ones are dead too
            raise

    def _watched(self, gen: PQGen[T]) -> PQGen[T]:
        """psycopg resumes this ten times a second even if the socket is not ready."""
        silent_since = 0.0
        try:
            wanted = next(gen)
            while True:
                if ready := (yield wanted):
                    silent_since = 0
                elif not silent_since:
                    silent_since = time.monotonic()
                elif time.monotonic() - silent_since > SILENCE and _probe.finds_frozen(*self._address):
                    self.pgconn.finish()
                    raise psycopg.OperationalError("The server has stopped answering.")
                wanted = gen.send(ready)
        except StopIteration as done:
            return done.value


class Probe:
    """One thread asks, and its answer serves all the others for a second."""

    def __init__(self) -> None:
        self._lock, self._frozen, self._known_until = threading.Lock(), False, 0.0

    def finds_frozen(self, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
        with self._lock:
            if time.monotonic() > self._known_until:
                try:
                    psycopg.connect(*args, **options).close()
                    self._frozen = False
                except psycopg.OperationalError as error:
                    # A refusal, such as "too many clients", is an answer.
                    self._frozen = isinstance(error, psycopg.errors.ConnectionTimeout)
                self._known_until = time.monotonic() + SILENCE
            return self._frozen


_probe = Probe()
