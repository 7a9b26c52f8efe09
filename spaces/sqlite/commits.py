"""Small writes that wait for their turn together share one commit, and so one flush to the disk."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from spaces.groups import Groups, Take
from spaces.sqlite.turns import turn


@dataclass(eq=False)
class Write:
    apply: Callable[[sqlite3.Connection], bool]
    outcome: bool | sqlite3.Error = False


_groups = Groups[Write](patience=5)  # there is one writer, so a second group would only queue


def commit(connection: sqlite3.Connection, apply: Callable[[sqlite3.Connection], bool]) -> bool:
    """Returns what `apply` did, once that is durable. It may run on another thread's connection, or twice."""
    write = Write(apply)
    _groups.join(None, write, partial(_serve, connection))
    if isinstance(write.outcome, sqlite3.Error):
        raise write.outcome
    return write.outcome


def _serve(connection: sqlite3.Connection, take: Take[Write]) -> None:
    with turn():
        group = take()
        try:
            _together(connection, group)
        except sqlite3.IntegrityError:
            for write in group:
                _alone(connection, write)


def _together(connection: sqlite3.Connection, group: list[Write]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        outcomes = [write.apply(connection) for write in group]
    for write, outcome in zip(group, outcomes, strict=True):
        write.outcome = outcome


def _alone(connection: sqlite3.Connection, write: Write) -> None:
    try:
        _together(connection, [write])
    except sqlite3.Error as error:
        write.outcome = error
