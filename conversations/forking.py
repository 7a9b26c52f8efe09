"""Copying a conversation, up to a message, into a new one."""

from typing import Any

from conversations import appending, state, unfolding
from conversations.incoming import Incoming
from conversations.lifecycle import get, head_json
from conversations.records import Bag, Head
from conversations.stores import Draft, Store, store_of
from conversations.stores.base import Replan
from spaces.errors import conflict, invalid
from spaces.receipts import Claim
from spaces.scopes import Ref


def fork(
    source: Ref,
    target: Ref,
    at_seq: int | None = None,
    claim: Claim | None = None,
    values: state.Values | None = None,
) -> Any:
    """Nothing after `at_seq` reaches the fork: no message, no summary of one, and no state set since.

    `values` are then set in the fork's state.
    """
    store = store_of(source.space)

    def plan(draft: Draft) -> dict[str, Any]:
        origin = get(source)
        if not draft.is_new:
            raise conflict("A conversation with the fork's scope exists. Choose another scope.", "scope")
        draft.head.user_id = draft.head.user_id or origin.user_id
        _copy(store, origin, draft, origin.last_seq if at_seq is None else at_seq)
        state.change(draft, values or {})
        # The source is not locked. Appends and folds leave what was read valid, and a backlog of folds
        # must not keep a long copy from ever finishing. A pop, redaction or rewind means reading again.
        now = get(source)
        if (now.id, now.erasures, now.rewound) != (origin.id, origin.erasures, origin.rewound):
            raise Replan
        return head_json(target.space, draft.head, state.load(store, draft.head, target.user_id, draft))

    return store.edit(target, plan, claim)


def _copy(store: Store, origin: Head, draft: Draft, at_seq: int) -> None:
    if not 0 <= at_seq <= origin.last_seq:
        raise invalid(f"at_seq must be from 0 to {origin.last_seq}, where the log ends.", "at_seq")
    head = draft.head
    entries = list(store.pages(origin, 1, at_seq, 2000))
    appending.add(store, draft, [Incoming(entry.body, entry.tokens, entry.traits) for entry in entries])
    draft.entries = entries
    head.pins = [seq for seq in origin.pins if seq <= at_seq]
    head.rewound = [span for span in origin.rewound if span[1] <= at_seq]
    _copy_segments(store, origin, draft, at_seq)
    if _prefix(head) != _prefix(origin):
        draft.new_prefix(seen=True)
    else:  # signed thinking that fits the source's context fits the fork's
        head.fresh_after = origin.fresh_after and min(origin.fresh_after, at_seq)
    for change in store.journal(origin):
        if change.seq <= at_seq:
            draft.journal.append(change)
            draft.state.setdefault(Bag(head.id), {}).update(change.values)


def _prefix(head: Head) -> tuple[object, ...]:
    return head.folded_seq, head.summary_tokens, head.pins, head.rewound


def _copy_segments(store: Store, origin: Head, draft: Draft, at_seq: int) -> None:
    # Summaries made after a rewind leave its turns out, and a fork from before the rewind has them again.
    end = min([at_seq, *(first - 1 for first, last in origin.rewound if first <= at_seq < last)])
    segments = [segment for segment in store.segments(origin, overlapping=(0, end)) if segment.to_seq <= end]
    merged = {part for segment in segments for part in segment.parts}
    roots = [segment for segment in segments if segment.id not in merged]
    head = draft.head
    for segment in segments:
        segment.made_at_seq = min(segment.made_at_seq, at_seq)
    draft.put_segments(segments)
    last = max(roots, key=lambda segment: segment.to_seq, default=None)
    unfolding.set_frontier(draft, [root for root in roots if root.state != "retired"], last)
    head.last_segment = max((segment.id for segment in segments), default=0)
    head.live_tokens -= sum(root.source_tokens for root in roots)
    head.work.redo = any(segment.redo for segment in segments)
    head.work.erased = any(segment.erased for segment in segments)
