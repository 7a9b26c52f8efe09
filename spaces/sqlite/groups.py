"""Small writes that wait for their turn together share one commit, and so one flush to the disk."""

import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from spaces.sqlite.turns import turn


@dataclass(eq=False)
class Write:
    apply: Callable[[sqlite3.Connection], bool]
    outcome: bool | Exception | None = None


_waiting: deque[Write] = deque()
_leading = threading.Lock()


def commit(connection: sqlite3.Connection, apply: Callable[[sqlite3.Connection], bool]) -> bool:
    """Returns what `apply` did, once that is durable. It may run on another thread's connection, or twice."""
    write = Write(apply)
    _waiting.append(write)
    with _leading:
        if write.outcome is None:
            _lead(connection)
    if isinstance(write.outcome, Exception):
        raise write.outcome
    return bool(write.outcome)


def _lead(connection: sqlite3.Connection) -> None:
    group = _arrived()
    try:
        with turn():
            group += _arrived()
            try:
                _together(connection, group)
            except sqlite3.IntegrityError:
                for write in group:
                    _alone(connection, write)
    except Exception as error:
        for write in group:
            write.outcome = error if write.outcome is None else write.outcome


def _arrived() -> list[Write]:
    return [_waiting.popleft() for _ in range(len(_waiting))]


def _together(connection: sqlite3.Connection, group: list[Write]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        outcomes = [write.apply(connection) for write in group]
    for write, outcome in zip(group, outcomes, strict=True):
        write.outcome = outcome


def _alone(connection: sqlite3.Connection, write: Write) -> None:
    try:
        _together(connection, [write])
    except sqlite3.IntegrityError as error:
        write.outcome = error
