"""The `redis` store. Nothing that it holds reaches the database. Under `memspace:UID:` it keeps:

log:KEY                         a hash: revision, head, active (segment ids), and each message by its seq
segments:ID, journal:ID         the conversation's segments, and its changes of own state
state:BAG, bags, bags:made      state keys, the shared bags that exist, and since when
receipt:DIGEST, receipts:ID     idempotency records, and those of a conversation
staged:ID                       the messages of a long import, until it is whole
all, label:LABEL, written, due  sorted sets of `ID:KEY`
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from redis import RedisError

from conversations.records import Bag, Entry, Head, Segment, StateChange
from conversations.stores import codec
from conversations.stores.base import Filters, Store
from conversations.stores.draft import Draft, Plan, new_token
from conversations.stores.link import Link, Script
from conversations.stores.volatile_scripts import (
    COMMIT,
    COUNT,
    DELETE,
    DROP_BAGS,
    HEADS,
    HEADS_AT,
    LOCK,
    MATCH,
    UNLOCK,
    WRITTEN,
)
from conversations.window import UNLIMITED
from spaces import receipts
from spaces.errors import unavailable
from spaces.models import Space
from spaces.receipts import Claim
from spaces.scopes import Ref

T = TypeVar("T")
Command = tuple[Any, ...]
CHUNK = 500
STAGED_SECONDS = 60

link = Link(timeout=3)


class RedisStore(Store):
    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self.prefix = f"memspace:{space.uid}:"
        self._lock: int | None = None

    def head(self, key: str) -> Head | None:
        text = self._call("HGET", f"log:{key}", "head")
        return codec.head(text) if text else None

    def entries(self, head: Head, first: int, last: int) -> list[Entry]:
        return self.entries_at(head, range(max(first, 1), min(last, head.last_seq) + 1))

    def entries_at(self, head: Head, seqs: Collection[int]) -> list[Entry]:
        return self._fields(f"log:{head.key}", sorted(seqs), codec.entry)

    def summary(self, head: Head) -> list[Segment]:
        active = head.folded_seq and self._call("HGET", f"log:{head.key}", "active")
        return self._fields(f"segments:{head.id}", codec.plain(active), codec.segment) if active else []

    def segments(
        self,
        head: Head,
        *,
        ids: Collection[int] | None = None,
        overlapping: tuple[int, int] = (0, UNLIMITED),
        redo: bool = False,
        limit: int | None = None,
    ) -> list[Segment]:
        wanted = range(1, head.last_segment + 1) if ids is None else sorted(ids)
        found = self._fields(f"segments:{head.id}", wanted, codec.segment)
        first, last = overlapping
        return [s for s in found if s.to_seq >= first and s.from_seq <= last and (s.redo or not redo)][:limit]

    def state(self, bags: Sequence[Bag]) -> dict[str, str]:
        found = [item for bag in bags for item in self._call("HGETALL", f"state:{self.bag_digest(bag)}")]
        return {name.decode(): value.decode() for name, value in zip(found[::2], found[1::2], strict=True)}

    def journal(self, head: Head) -> list[StateChange]:
        return [codec.state_change(text) for text in self._call("LRANGE", f"journal:{head.id}", 0, -1)]

    def receipts(self, head: Head) -> list[dict[str, Any]]:
        digests = self._call("ZRANGE", f"receipts:{head.id}", 0, -1)
        return [
            codec.plain(text)
            for digest in digests
            if (text := self._call("GET", f"receipt:{digest.decode()}"))
        ]

    def edit(self, ref: Ref, plan: Plan, claim: Claim | None = None, *, quick: bool = False) -> Any:
        # Taking the lock is the same one call as reading the head, so there is nothing to gain by guessing.
        return super().edit(ref, plan, claim)

    @contextmanager
    def _locked(self, key: str) -> Iterator[Head | None]:
        """The lock only spares writers from retrying; the commit checks the revision. So it may lapse."""
        self._lock = new_token()
        while (text := self._run(LOCK, key, self._lock)) == 0:
            time.sleep(0.002)
        try:
            yield codec.head(text) if text else None
        finally:
            if self._lock:
                self._run(UNLOCK, key, self._lock)

    def _receipt(self, digest: str) -> tuple[str, str] | None:
        text = self._call("GET", f"receipt:{digest}")
        receipt = text and codec.plain(text)
        return (receipt["fingerprint"], receipt["answer"]) if receipt else None

    def _commit(self, draft: Draft, first: Iterable[Command] = ()) -> bool:
        commands = chain(first, self._writes(draft) if draft.changed else (), self._receipt_writes(draft))
        digest = draft.receipts[-1]["digest"] if draft.receipts else ""
        lock, self._lock = self._lock or 0, None
        return bool(
            self._run(COMMIT, draft.ref.key, lock, draft.base_revision, digest, *_flattened(commands))
        )

    def _writes(self, draft: Draft) -> Iterator[Command]:
        head, log, member = draft.head, f"log:{draft.head.key}", _member(draft.head)
        yield "HSET", log, "revision", head.revision, "head", codec.text(head)
        yield from _sets(log, ((entry.seq, codec.text(entry)) for entry in draft.entries))
        yield from (("HDEL", log, seq) for seq in range(head.last_seq + 1, draft.base_seq + 1))
        yield "ZADD", "written", head.updated_at, member
        if head.work.due_at != draft.base_due_at:
            yield ("ZADD", "due", head.work.due_at, member) if head.work.due_at else ("ZREM", "due", member)
        if draft.is_new:
            yield from (("ZADD", index, 0, member) for index in self._indexes(head))
        yield from _sets(f"segments:{head.id}", ((s.id, codec.text(s)) for s in draft.segments.values()))
        yield from (("HDEL", f"segments:{head.id}", number) for number in draft.dropped_segments)
        if draft.summary is not None:
            yield "HSET", log, "active", codec.text([segment.id for segment in draft.summary])
        for bag, values in draft.state.items():
            yield from self._state_writes(bag, values)
        yield from (("RPUSH", f"journal:{head.id}", codec.text(change)) for change in draft.journal)

    def _state_writes(self, bag: Bag, values: dict[str, str]) -> Iterator[Command]:
        yield from _sets(f"state:{self.bag_digest(bag)}", values.items())
        if not bag.conversation_id:
            yield "HSET", "bags", self.bag_digest(bag), codec.text(bag)
            yield "ZADD", "bags:made", "NX", time.time(), self.bag_digest(bag)

    def _receipt_writes(self, draft: Draft) -> Iterator[Command]:
        index = f"receipts:{draft.head.id}"
        for receipt in draft.receipts:
            yield "SET", f"receipt:{receipt['digest']}", codec.text(receipt), "EX", receipts.LIFETIME
            yield "ZREMRANGEBYSCORE", index, 0, draft.now - receipts.LIFETIME
            yield "ZADD", index, draft.now, receipt["digest"]
            yield "EXPIRE", index, receipts.LIFETIME

    def heads(self, filters: Filters, limit: int, before_id: int | None = None) -> list[Head]:
        start = "+" if before_id is None else f"({before_id:016x}"
        return self._heads(self._run(MATCH, start, limit, *self._sets_for(filters)))

    def count(self, filters: Filters, idle_before: float | None = None) -> int:
        if idle_before is not None and not filters:
            return int(self._call("ZCOUNT", "written", "-inf", f"({idle_before}"))
        return int(self._run(COUNT, "" if idle_before is None else idle_before, *self._sets_for(filters)))

    def idle(self, before: float, limit: int) -> list[Head]:
        return self._heads(self._call("ZRANGEBYSCORE", "written", "-inf", f"({before}", "LIMIT", 0, limit))

    def written(self, since: float, until: float, limit: int, min_seq: int = 1) -> list[Head]:
        return self._heads(self._run(WRITTEN, since, until, limit, min_seq))

    def activity(self, since: float) -> tuple[int, float]:
        last = self._call("ZREVRANGE", "written", 0, 0, "WITHSCORES")
        return self._call("ZCOUNT", "written", since, "+inf"), float(last[1]) if last else 0

    def due(self, before: float, limit: int) -> list[Head]:
        return self._heads(self._call("ZRANGEBYSCORE", "due", "-inf", before, "LIMIT", 0, limit))

    def backlog(self) -> int:
        return int(self._call("ZCARD", "due"))

    def delete(self, heads: Sequence[Head], idle_before: float | None = None) -> list[Head]:
        doomed = [
            (_member(head), str(head.id), self.bag_digest(Bag(head.id)), self._indexes(head))
            for head in heads
        ]
        gone = self._run(DELETE, "" if idle_before is None else idle_before, codec.text(doomed))
        return [heads[position - 1] for position in gone]

    def shared_bags(self, user_id: str | None = None) -> list[Bag]:
        return [bag for bag in map(codec.bag, self._call("HVALS", "bags")) if user_id in (None, bag.user_id)]

    def put_shared(self, bag: Bag, values: dict[str, str]) -> None:
        for command in self._state_writes(bag, values):
            self._call(*command)

    def drop_shared(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        for digests in _chunks(map(self.bag_digest, bags), CHUNK):
            self._run(DROP_BAGS, before, *digests)

    def drop_receipts(self, fields: Mapping[str, str], before: float) -> None:
        cursor = None
        with _reachable():
            while cursor != b"0":
                cursor, keys = link.call(
                    "SCAN", cursor or 0, "MATCH", f"{self.prefix}receipt:*", "COUNT", 5000
                )
                for key, text in zip(keys, link.call("MGET", *keys) if keys else (), strict=True):
                    receipt = text and codec.plain(text)
                    if receipt and receipt["created_at"] < before and fields.items() <= receipt.items():
                        link.call("UNLINK", key)

    def heads_at(self, keys: Sequence[str]) -> list[Head]:
        return [codec.head(text) for text in self._run(HEADS_AT, *keys)]

    def insert_long(self, draft: Draft, pages: Iterable[list[Entry]]) -> bool:
        staged, log = f"staged:{draft.head.id}", f"log:{draft.head.key}"
        for page in pages:
            writes = _sets(staged, ((entry.seq, codec.text(entry)) for entry in page))
            self._run(COMMIT, "", 0, 0, "", *_flattened([*writes, ("EXPIRE", staged, STAGED_SECONDS)]))
        if self._call("HLEN", staged) != draft.head.last_seq:
            raise unavailable("Redis lost part of a conversation before it was whole. Import it again.")
        stored = self._commit(draft, [("RENAME", staged, self.prefix + log), ("PERSIST", log)])
        self._call("UNLINK", staged)
        return stored

    def _indexes(self, head: Head) -> list[str]:
        return ["all", *(f"label:{label}" for label in self.labels(head))]

    def _sets_for(self, filters: Filters) -> list[str]:
        return [f"label:{self.label(*pair)}" for pair in filters.items()] or ["all"]

    def _heads(self, members: list[bytes]) -> list[Head]:
        return [codec.head(text) for text in self._run(HEADS, *members)] if members else []

    def _fields(self, name: str, fields: Iterable[int], decode: Callable[[bytes], T]) -> list[T]:
        chunks = (self._call("HMGET", name, *chunk) for chunk in _chunks(fields, 2 * CHUNK))
        return [decode(text) for chunk in chunks for text in chunk if text]

    def _call(self, command: str, name: str, *args: Any) -> Any:
        with _reachable():
            return link.call(command, self.prefix + name, *args)

    def _run(self, script: Script, *args: Any) -> Any:
        with _reachable():
            return link.run(script, (), (self.prefix, *args))


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        cause = "out of memory" if "maxmemory" in str(error) else "unreachable"
        raise unavailable(
            f"Redis, which holds this space's conversations, is {cause}. Try again shortly."
        ) from None


def _member(head: Head) -> str:
    return f"{head.public_id}:{head.key}"


def _chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def _sets(name: str, pairs: Iterable[tuple[Any, str]]) -> Iterator[Command]:
    return (("HSET", name, *chain.from_iterable(chunk)) for chunk in _chunks(pairs, CHUNK))


def _flattened(commands: Iterable[Command]) -> Iterator[Any]:
    for command in commands:
        yield len(command)
        yield from command
