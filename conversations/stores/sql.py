"""Plain SQL for the hot paths, on PostgreSQL and SQLite. Placeholders are `?`."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import psycopg
from django.db import transaction

from conversations.stores import codec
from spaces import database
from spaces.sqlite import commits
from spaces.sqlite.turns import turn

Row = dict[str, Any]
Statement = tuple[str, Sequence[Any]]
BYTES_IN_USE = (
    "SELECT (page_count - freelist_count) * page_size"
    " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
REST_AFTER_BATCH = 0.3  # of the time that it held the lock


@dataclass(frozen=True, eq=False)
class Insert:
    """Rows for one table. With `replacing`, a row whose key exists is updated."""

    table: str
    columns: tuple[str, ...]
    replacing: tuple[str, ...] = ()

    def sql(self, source: str) -> str:
        statement = f"INSERT INTO {self.table} ({self.names()}) {source}"
        if not self.replacing:
            return statement
        updates = ", ".join(
            f'"{name}" = excluded."{name}"' for name in self.columns if name not in self.replacing
        )
        return f"{statement} ON CONFLICT ({', '.join(self.replacing)}) DO UPDATE SET {updates}"

    def names(self) -> str:
        return ", ".join(f'"{name}"' for name in self.columns)


def in_transaction() -> bool:
    return bool(database.current().in_atomic_block)


def after_commit(action: Callable[[], object]) -> None:
    if in_transaction():
        transaction.on_commit(action)
    else:
        action()


def is_postgres() -> bool:
    return bool(database.current().vendor == "postgresql")


def query(statement: str, params: Sequence[Any]) -> list[Any]:
    wrapper = database.current()
    if wrapper.vendor == "sqlite":
        return _sqlite(wrapper).execute(statement, params).fetchall()
    if wrapper.connection is not None:
        wrapper.validate_no_broken_transaction()
        return _execute(wrapper.connection, statement, params)
    # Straight from Django's pool: opening the wrapper costs more than the statement does.
    pool = wrapper.pool
    if pool.closed:
        pool.open()
    connection = pool.getconn()
    try:
        return _execute(connection, statement, params)
    finally:
        pool.putconn(connection)


def write_if(guard: Statement, inserts: Sequence[tuple[Insert, list[Row]]]) -> bool:
    """Runs `guard`, and only if it returns a row, the inserts. All or nothing; on PostgreSQL, one statement.

    False if the guard returned nothing or a plain insert met its key.
    """
    try:
        if not is_postgres():
            return _write_sqlite(guard, inserts)
        return bool(_write_postgres(guard, inserts, "EXISTS (SELECT FROM guard)"))
    except (psycopg.errors.UniqueViolation, sqlite3.IntegrityError):
        if in_transaction():
            transaction.set_rollback(True)
        return False


def write_each(guard: Statement, inserts: Sequence[tuple[Insert, list[Row]]]) -> set[int]:
    """The ids that `guard` returns. Only rows with one of them as `conversation_id` are inserted.

    For PostgreSQL, outside a transaction. If one row is refused, nothing is written and no id is returned.
    """
    try:
        return {row[0] for row in _write_postgres(guard, inserts, "conversation_id IN (TABLE guard)")}
    except (psycopg.IntegrityError, psycopg.DataError, psycopg.errors.DeadlockDetected):
        return set()


def _write_postgres(guard: Statement, inserts: Sequence[tuple[Insert, list[Row]]], test: str) -> list[Any]:
    statement = _combined(guard[0], tuple([insert for insert, _ in inserts]), test)
    return query(statement, [*guard[1], *[codec.text(rows) for _, rows in inserts]])


def _execute(connection: psycopg.Connection[Any], statement: str, params: Sequence[Any]) -> list[Any]:
    return psycopg.RawCursor(connection).execute(_numbered(statement), params, prepare=True).fetchall()


@cache
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()


@cache
def _combined(guard: str, inserts: tuple[Insert, ...], test: str) -> str:
    source = "SELECT {} FROM json_populate_recordset(NULL::{}, ?) WHERE " + test
    steps = [
        f"i{n} AS ({insert.sql(source.format(insert.names(), insert.table))})"
        for n, insert in enumerate(inserts)
    ]
    return f"WITH {', '.join([f'guard AS ({guard})', *steps])} TABLE guard"


@cache
def _with_values(insert: Insert) -> str:
    return insert.sql(f"VALUES ({', '.join(':' + name for name in insert.columns)})")


def _sqlite(wrapper: Any) -> sqlite3.Connection:
    if wrapper.connection is None:
        wrapper.ensure_connection()
    return wrapper.connection


def _write_sqlite(guard: Statement, inserts: Sequence[tuple[Insert, list[Row]]]) -> bool:
    def apply(connection: sqlite3.Connection) -> bool:
        if not connection.execute(*guard).fetchall():
            return False
        for insert, rows in inserts:
            connection.executemany(_with_values(insert), rows)
        return True

    own = _sqlite(database.current())
    return apply(own) if own.in_transaction else commits.commit(own, apply)


@contextmanager
def batch() -> Iterator[None]:
    """One transaction of a long job. SQLite has one writer, so the job then rests and lets appends in."""
    with transaction.atomic():
        started = time.monotonic()
        yield
    if not (is_postgres() or in_transaction()):
        time.sleep(min((time.monotonic() - started) * REST_AFTER_BATCH, 0.1))


@contextmanager
def by_index() -> Iterator[None]:
    """For queries with many ids. Until a grown table is analyzed, PostgreSQL would read it all for each."""
    if not is_postgres():
        yield
        return
    with transaction.atomic(savepoint=False):
        query("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)", ())
        yield


def analyze() -> None:
    """After a space has grown manyfold. While PostgreSQL takes it for empty, it walks it for each lookup."""
    if is_postgres():
        with database.current().cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) conversations_conversation")


def scrub(rewrite_up_to: float = 0) -> bool:
    """SQLite zeroes what it deletes, but old copies stay in its log and in pages that rows have left.

    This empties the log. The pages go only with a rewrite of the file, which holds up writers, so it is done
    only if the data takes at most that many bytes. False if a long read or write was in the way.
    """
    if is_postgres() or in_transaction():
        return True
    with turn(), closing(sqlite3.connect(database.current().settings_dict["NAME"], timeout=2)) as own:
        try:
            if rewrite_up_to and own.execute(BYTES_IN_USE).fetchall()[0][0] <= rewrite_up_to:
                own.execute("VACUUM")
            return not own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
        except sqlite3.OperationalError:
            return False
