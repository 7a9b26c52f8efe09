"""Where a checked file waits to be stored. It is on disk, so that memory stays flat at any size."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from conversations.records import Bag, Contents, Entry
from spaces.errors import conflict

BATCH, BATCH_BYTES = 250, 2**20
TABLES = """
    CREATE TABLE conversation (line INTEGER PRIMARY KEY, key TEXT UNIQUE, contents BLOB);
    CREATE TABLE page (key TEXT, entries BLOB);
    CREATE INDEX page_by_key ON page (key);
    CREATE TABLE record (line INTEGER PRIMARY KEY, kind TEXT, text BLOB);
    CREATE TABLE shared (bag BLOB, name BLOB, value TEXT, PRIMARY KEY (bag, name));
    CREATE TABLE sighting (digest TEXT PRIMARY KEY, times INTEGER);
"""

_encode = msgspec.msgpack.Encoder().encode
_contents = msgspec.msgpack.Decoder(Contents).decode
_entries = msgspec.msgpack.Decoder(list[Entry]).decode


class Spool:
    def __init__(self) -> None:
        self.unknown = 0  # a chat log's messages of no known shape
        self._db = sqlite3.connect("")  # a temporary file, which has no name and goes with the process
        self._db.executescript(f"PRAGMA journal_mode=OFF; PRAGMA secure_delete=OFF; {TABLES}")

    def close(self) -> None:
        self._db.close()

    def check_new(self, key: str) -> None:
        for (earlier,) in self._db.execute("SELECT line FROM conversation WHERE key = ?", (key,)):
            raise conflict(
                f"Line {earlier} has the same scope, so both would be one conversation."
                " Join their messages, or give each an id of its own."
            )

    def add(self, line: int, contents: Contents) -> None:
        """Unless it holds its messages, they have come through `add_page`."""
        self._db.execute(
            "INSERT INTO conversation VALUES (?, ?, ?)", (line, contents.head.key, _encode(contents))
        )

    def add_page(self, key: str, entries: list[Entry]) -> None:
        self._db.execute("INSERT INTO page VALUES (?, ?)", (key, _encode(entries)))

    def add_shared(self, bag: Bag, values: dict[str, str]) -> None:
        """A later value replaces an earlier one, as it would in an append."""
        rows = [(_encode(bag), name.encode(), value) for name, value in values.items()]
        self._db.executemany("INSERT OR REPLACE INTO shared VALUES (?, ?, ?)", rows)

    def add_record(self, line: int, kind: str, text: bytes) -> None:
        self._db.execute("INSERT INTO record VALUES (?, ?, ?)", (line, kind, text))

    def sightings(self, digest: str) -> int:
        """Counts this one too."""
        statement = (
            "INSERT INTO sighting VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        )
        return int(self._db.execute(statement, (digest,)).fetchone()[0])

    def batches(self) -> Iterator[list[tuple[int, Contents]]]:
        batch, size = [], 0
        for line, blob in self._db.execute("SELECT line, contents FROM conversation ORDER BY line"):
            batch.append((line, _contents(blob)))
            if (size := size + len(blob)) > BATCH_BYTES or len(batch) == BATCH:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def pages(self, contents: Contents) -> Iterator[list[Entry]]:
        if is_long(contents):
            statement = "SELECT entries FROM page WHERE key = ? ORDER BY rowid"
            yield from (_entries(blob) for (blob,) in self._db.execute(statement, (contents.head.key,)))
        elif contents.entries:
            yield contents.entries

    def shared(self) -> Iterator[tuple[Bag, dict[str, str]]]:
        for bag, rows in groupby(self._db.execute("SELECT * FROM shared ORDER BY bag, rowid"), itemgetter(0)):
            yield msgspec.msgpack.decode(bag, type=Bag), {name.decode(): value for _, name, value in rows}

    def records(self, kind: str) -> Iterator[Any]:
        """Each with its line."""
        return self._db.execute("SELECT line, text FROM record WHERE kind = ? ORDER BY line", (kind,))


def is_long(contents: Contents) -> bool:
    return len(contents.entries) < contents.head.last_seq


class Pager:
    """Gathers one conversation's messages, and sends them to the spool in pages once they are many."""

    def __init__(self, spool: Spool, key: str) -> None:
        self._spool, self._key = spool, key
        self._held: list[Entry] = []
        self._size, self._paged = 0, False

    def add(self, entry: Entry) -> None:
        self._held.append(entry)
        self._size += len(entry.body) + 100
        if self._size > BATCH_BYTES:
            self._flush()

    def finish(self) -> list[Entry]:
        """All the messages, or none if they are in pages."""
        if self._paged and self._held:
            self._flush()
        return self._held

    def _flush(self) -> None:
        self._spool.add_page(self._key, self._held)
        self._held, self._size, self._paged = [], 0, True
