"""The `both` store: the database is the truth, and Redis serves reads for as long as it is known to be right.

A writer marks the entry before its commit and settles it before it answers. If it dies in between, the mark
sends readers to the database. If it cannot reach Redis, it turns the whole cache off (see `switch`).
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from redis import RedisError

from conversations.records import Head, View
from conversations.stores import cache_scripts, codec, sql, switch
from conversations.stores.base import UNCHANGED
from conversations.stores.database import DatabaseStore
from conversations.stores.draft import Draft, Edit, new_token
from conversations.stores.link import Link, Script
from spaces import lease

REST_AFTER_FAILURE = 2

link = Link(timeout=1)
_resting_until = 0.0


class CachedStore(DatabaseStore):
    def view(self, key: str, known_revision: int = 0) -> View | None:
        state, reply = switch.state(), None
        if state.serves_reads:
            with suppress(RedisError):
                reply = self._run(cache_scripts.READ, [key], state, new_token(), known_revision)
        if reply == 1:
            return UNCHANGED
        if isinstance(reply, list):
            return _assembled(dict(zip(reply[::2], reply[1::2], strict=True)))
        if not reply:
            return super().view(key, known_revision)
        view = super().view(key)
        with suppress(RedisError):
            content = (view.head.revision, codec.text(view.head), codec.text(view)) if view else ()
            self._run(cache_scripts.FILL, [key], state, reply, *content)
        return view

    @contextmanager
    def _writing(self, edits: Sequence[Edit]) -> Iterator[Iterable[Head]]:
        token, keys, state = new_token(), [edit.ref.key for edit in edits], switch.state()
        hints = self._begin(keys, state, token) or ()
        try:
            yield (codec.head(hint) for hint in hints if hint)
        except Exception:
            # The commit may or may not have happened, but nobody is told that it did.
            with suppress(RedisError):
                if state.enabled:
                    self._run(cache_scripts.FINISH, keys, state, token)
            raise
        outcomes = [part for edit in edits for part in _outcome(edit.draft)]
        sql.after_commit(partial(self._settle, keys, token, *outcomes))

    def delete(self, heads: Sequence[Head], idle_before: float | None = None) -> list[Head]:
        token, keys = new_token(), [head.key for head in heads]
        if (state := switch.state()).enabled:
            try:
                self._run(cache_scripts.BEGIN, keys, state, token)
            except RedisError:
                # A job that dies after its commit does not delete these again, so nothing would settle them.
                switch.flip_off()
        gone = super().delete(heads, idle_before)
        sql.after_commit(partial(self._settle, keys, token))
        return gone

    def settle(self, key: str) -> None:
        sql.after_commit(partial(self._settle, [key], new_token()))

    def end(self, head: Head) -> None:
        with suppress(RedisError):
            self._run(cache_scripts.FINISH, [head.key], switch.state(), new_token())

    def _begin(self, keys: list[str], state: switch.State, token: int) -> Any:
        with suppress(RedisError):
            return self._run(cache_scripts.BEGIN, keys, state, token) if state.enabled else None
        return None

    def _settle(self, keys: list[str], token: int, *outcomes: Any) -> None:
        state = switch.state()  # read after the commit: the cache may have come on while that ran
        if not state.enabled:
            lease.wait_out(state.seen_at)
            return
        try:
            self._run(cache_scripts.FINISH, keys, state, token, *outcomes)
        except RedisError:
            switch.turn_off()

    def _run(self, script: Script, keys: list[str], state: switch.State, *args: Any) -> Any:
        global _resting_until
        if _resting_until and time.monotonic() < _resting_until:
            raise RedisError("Redis failed a moment ago")
        prefix, stamp = (
            f"memspace:{self.space.uid}:cache:",
            f"{state.generation}{self.space.updated_at.timestamp()}",
        )
        try:
            return link.run(script, [prefix + key for key in keys], (stamp, *args))
        except RedisError:
            _resting_until = time.monotonic() + REST_AFTER_FAILURE
            raise


def revive() -> None:
    """Turns the cache on again once Redis answers, and clears out what it kept."""
    if switch.state().enabled:
        return
    with suppress(RedisError):
        cursor = None
        while cursor != b"0":
            cursor, keys = link.call("SCAN", cursor or 0, "MATCH", "memspace:*:cache:*", "COUNT", 2000)
            if keys:
                link.call("UNLINK", *keys)
        switch.turn_on()


def _outcome(draft: Draft | None) -> tuple[Any, ...]:
    if draft is None or (draft.is_new and not draft.changed):
        return "", "", "", ""
    if draft.reshaped:
        return "", draft.head.revision, codec.text(draft.head), "[]"
    return draft.base_revision, draft.head.revision, codec.text(draft.head), codec.text(draft.entries)


def _assembled(fields: dict[bytes, bytes]) -> View:
    view = codec.view(fields[b"view"])
    view.head = codec.head(fields[b"head"])
    for number in range(1, int(fields.get(b"n", 0)) + 1):
        view.tail += codec.entries(fields[b"t%d" % number])
    return view
