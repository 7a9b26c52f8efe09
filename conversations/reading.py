"""Serving contexts. A process keeps what it built, and reuses it while the store confirms its revision."""

import time
from typing import NamedTuple

import msgspec

from conversations import context, search
from conversations.context import Context, Recall
from conversations.memo import Memo
from conversations.records import Entry, Head, View
from conversations.stores import Draft, Store, store_of
from conversations.stores.base import UNCHANGED
from conversations.window import window_of
from spaces import database, slots
from spaces.scopes import Ref


class Ready(NamedTuple):
    revision: int
    owner: str
    body: bytes


_ready: Memo[Ready] = Memo(32 * 2**20)


def context_body(ref: Ref, max_tokens: int | None = None, *, text: bool = False, q: str = "") -> bytes:
    """The context for an agent, as JSON or plain text."""
    if q:
        return _encoded(read_context(ref, max_tokens, q), text)
    store, key = store_of(ref.space), (ref.space.uid, ref.space.updated_at, ref.key, max_tokens, text)
    ready = _ready.get(key)
    view = store.view(ref.key, ready.revision if ready else 0)
    if ready and view is UNCHANGED:
        ref.check_owner(ready.owner)
        return ready.body
    view = _for_an_agent(store, ref, view)
    body = _encoded(built(ref, view, max_tokens), text)
    if view:
        _ready.put(key, Ready(view.head.revision, view.head.user_id, body), len(body))
    return body


def read_context(ref: Ref, max_tokens: int | None = None, q: str = "") -> Context:
    """The context for an agent that is about to call its model with it."""
    return built(ref, read_view(ref), max_tokens, q)


def read_view(ref: Ref) -> View | None:
    store = store_of(ref.space)
    return _for_an_agent(store, ref, store.view(ref.key))


def peek(ref: Ref, max_tokens: int | None = None) -> tuple[View | None, Context]:
    """The same context for someone who only looks. It changes nothing."""
    view = store_of(ref.space).view(ref.key)
    return view, built(ref, view, max_tokens)


def wait_for_folds(ref: Ref, seconds: float) -> None:
    """Holds no connection while it sleeps, and gives up early if no worker will try in time."""
    store, window = store_of(ref.space), window_of(ref.space)
    deadline, pause = time.monotonic() + seconds, 0.01
    while (head := store.head(ref.key)) and window.pending(head):
        ref.check_owner(head.user_id)
        if not head.work.due_at:
            _catch_up(store, ref)
        left = deadline - time.monotonic()
        if left <= 0 or (not head.work.claim and head.work.due_at - time.time() > left):
            return
        database.release()
        if not slots.sleep(min(pause, left)):
            return
        pause = min(pause * 1.3, 0.25)


def built(ref: Ref, view: View | None, max_tokens: int | None, q: str = "") -> Context:
    if view is None:
        return Context()
    return context.build(view, window_of(ref.space), max_tokens, _recall(ref, view.head, q) if q else None)


def _recall(ref: Ref, head: Head, q: str) -> Recall:
    def recall(before: int, budget: int) -> list[Entry]:
        hits = search.hits(ref, head, q, budget, before)
        return [hit.entry for hit in sorted(hits, key=lambda hit: hit.rank)]

    return recall


def _encoded(made: Context, text: bool) -> bytes:
    return context.as_text(made).encode() if text else msgspec.json.encode(made)


def _for_an_agent(store: Store, ref: Ref, view: View | None) -> View | None:
    if view is None:
        return None
    head, window = view.head, window_of(ref.space)
    ref.check_owner(head.user_id)
    if (head.signed and head.fresh_after is None) or (not head.work.due_at and window.has_work(head)):
        _catch_up(store, ref)
        return store.view(ref.key)
    return view


def _catch_up(store: Store, ref: Ref) -> None:
    """Records that the present prefix has been read, and schedules work that new settings made due."""

    def plan(draft: Draft) -> None:
        head = draft.head
        draft.changed = not draft.is_new
        if head.signed and head.fresh_after is None:
            head.fresh_after = head.last_seq

    store.edit(ref, plan)
