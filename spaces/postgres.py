"""A connection that notices when PostgreSQL has frozen, gone or turned read-only.

No timeout can tell a frozen server from a slow statement, and its kernel still answers keepalives. So after
a second of silence, a web process asks whether the server takes a new connection, and gives up if not.
"""

import secrets
import threading
import time
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import psycopg
from django.db import connections
from psycopg import generators, pq
from psycopg.abc import PQGen

SILENCE = 1
PROBE_TIMEOUT = 3
# A prepared statement keeps its plan, so one planned on a small table would scan it still when it is large.
PLANNING = "SET enable_seqscan = off; SET jit = off"

T = TypeVar("T")


class Connection(psycopg.Connection[Any]):
    impatient = False  # migrations, backups and workers have no caller waiting, and sit a freeze out
    _names: dict[bytes, bytes]  # of the statements that `count_rows` has prepared
    _address: tuple[tuple[Any, ...], dict[str, Any]]

    @classmethod
    def connect(cls, *args: Any, **options: Any) -> Self:
        connection = super().connect(*args, **options)
        connection._address = args, options | {"connect_timeout": PROBE_TIMEOUT}
        connection._names = {}
        connection.execute(PLANNING)
        connection.commit()
        return connection

    def count_rows(self, statement: bytes, params: Sequence[Any]) -> int:
        """Runs a prepared statement in autocommit, with no cursor: that would cost a tenth of an append.

        Parameters go as text, so they are numbers, None, or strings without NUL.
        """
        if statement not in self._names:
            name = f"memspace_{secrets.token_hex(4)}".encode()
            self.pgconn.send_prepare(name, statement)
            self._result()
            self._names[statement] = name
        values = [None if param is None else str(param).encode() for param in params]
        self.pgconn.send_query_prepared(self._names[statement], values)
        try:
            return self._result()
        except psycopg.errors.InvalidSqlStatementName:  # psycopg drops all prepared statements at a rollback
            self._names.clear()
            return self.count_rows(statement, params)

    def _result(self) -> int:
        result = self.wait(generators.execute(self.pgconn))[-1]
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        return result.ntuples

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
