"""Creating, loading, ending and deleting conversations, and asking for a fold."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from django.db import transaction

from conversations import signals, state
from conversations.records import Head
from conversations.stores import Draft, Store, store_of
from conversations.window import window_of
from spaces import audit, receipts
from spaces.errors import conflict, not_found
from spaces.models import Space
from spaces.receipts import Claim
from spaces.responses import instant
from spaces.scopes import Ref, digest


def ref_to(space: Space, head: Head) -> Ref:
    return Ref(space, head.key, head.scope, head.partition, head.user_id)


def head_json(space: Space, head: Head, values: state.Values | None = None) -> dict[str, Any]:
    fields = {
        "id": head.public_id,
        "scope": head.scope,
        "partition": head.partition or None,
        "user_id": head.user_id or None,
        "last_seq": head.last_seq,
        "turns": head.last_turn,
        "tokens": head.total_tokens,
        "folded_seq": head.folded_seq,
        "depth": head.depth,
        "fold_pending": window_of(space).pending(head),
        "fold_error": head.work.error or None,
        "created_at": instant(head.created_at),
        "updated_at": instant(head.updated_at),
    }
    return fields if values is None else fields | {"state": values}


def find(ref: Ref) -> Head | None:
    head = store_of(ref.space).head(ref.key)
    if head:
        ref.check_owner(head.user_id)
    return head


def get(ref: Ref) -> Head:
    if head := find(ref):
        return head
    raise not_found("No conversation has this scope. Its first write creates it.")


def load(ref: Ref) -> dict[str, Any]:
    """The counters and the state as of one moment, since a state change commits with its messages."""
    store, head = store_of(ref.space), get(ref)
    values = state.load(store, head, ref.user_id)
    if get(ref).revision == head.revision:
        return head_json(ref.space, head, values)

    def under_the_lock(draft: Draft) -> dict[str, Any]:
        return head_json(ref.space, draft.existing(), state.load(store, draft.head, ref.user_id))

    return store.edit(ref, under_the_lock)


def create(ref: Ref, values: state.Values, claim: Claim | None = None) -> Any:
    return _set_state(ref, values, claim, new=True)


def patch_state(ref: Ref, values: state.Values, claim: Claim | None = None) -> Any:
    return _set_state(ref, values, claim, new=False)


def _set_state(ref: Ref, values: state.Values, claim: Claim | None, *, new: bool) -> Any:
    store = store_of(ref.space)

    def plan(draft: Draft) -> dict[str, Any]:
        if new and not draft.is_new:
            raise conflict("A conversation with this scope exists. Load it, or choose another scope.")
        state.change(draft, values)
        return head_json(ref.space, draft.head, state.load(store, draft.head, ref.user_id, draft))

    return store.edit(ref, plan, claim)


def summarize_now(ref: Ref, claim: Claim | None = None) -> Any:
    """Asks for all but the newest turn to be folded, without waiting out a back-off."""
    window = window_of(ref.space)
    if not window.summarize:
        raise conflict("Summarizing is off in this space. Turn it on in its settings.")

    def plan(draft: Draft) -> dict[str, bool]:
        head = draft.existing()
        if head.last_turn > head.turns_done + 1 and head.work.forced_turn != head.last_turn:
            head.work.forced_turn, head.work.checked_seq, head.work.retry_at = head.last_turn, 0, 0
            draft.changed = True
        elif window.has_work(head) and head.work.retry_at > draft.now + 1:
            head.work.retry_at = draft.now + 1
            draft.changed = True
        return {"fold_pending": window.pending(head)}

    return store_of(ref.space).edit(ref, plan, claim)


def end(ref: Ref, claim: Claim | None = None) -> Any:
    """Clears the Redis copy, which in the `redis` store is the conversation itself."""

    def act(head: Head | None) -> None:
        signals.conversation_ended.send(Store, ref=ref)
        if head:
            store_of(ref.space).end(head)
            if ref.space.store == Space.Store.REDIS:
                remove(ref.space, [head], ended=True)

    return _once(ref, claim, act, "ended")


def delete(ref: Ref, actor: str, claim: Claim | None = None) -> Any:
    def act(head: Head | None) -> None:
        if head is None:
            signals.scope_deleted.send(Store, ref=ref)
        elif remove(ref.space, [head]):
            audit.record(actor, "conversation.deleted", ref.space, head.public_id, messages=head.last_seq)

    answer = _once(ref, claim, act, "deleted")
    if answer != {"deleted": True}:  # a repeat, with a key or without
        store_of(ref.space).settle(ref.key)
    return answer


def _once(ref: Ref, claim: Claim | None, act: Callable[[Head | None], None], done: str) -> Any:
    """Redis does not roll back with the receipt. So there the first attempt notes which conversation it
    found, and a repeat spares one that has been started since."""
    target = None
    if claim and ref.space.store == Space.Store.REDIS:
        note = msgspec.structs.replace(claim, digest=digest(claim.digest, "target"))
        noted = receipts.once(note, lambda: head.id if (head := find(ref)) else 0)
        target = msgspec.json.decode(noted) if isinstance(noted, msgspec.Raw) else noted

    def write() -> dict[str, bool]:
        head = find(ref)
        if head is None or target in (None, head.id):
            act(head)
        return {done: bool(head if target is None else target)}

    return receipts.once(claim, write)


def remove(
    space: Space, heads: Sequence[Head], idle_before: float | None = None, *, ended: bool = False
) -> list[Head]:
    """Deletes conversations and all that is derived from them. One written since `idle_before` is spared."""
    with transaction.atomic():
        gone = store_of(space).delete(heads, idle_before) if heads else []
        if gone:
            signals.conversations_deleted.send(Store, space=space, heads=gone, ended=ended)
    return gone
