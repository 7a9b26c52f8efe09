"""Adding messages to the end of a conversation."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from msgspec.structs import replace

from conversations import state, unfolding
from conversations.incoming import Incoming
from conversations.records import Entry
from conversations.stores import Draft, Store, store_of
from spaces.errors import ApiError
from spaces.receipts import Claim
from spaces.scopes import Ref

MOST_PINS = 1000
FEW_MESSAGES, FEW_CHARACTERS = 32, 64_000  # a larger append would hold up those that share its commit


def append(
    ref: Ref,
    batch: Sequence[Incoming],
    values: state.Values | None = None,
    claim: Claim | None = None,
    *,
    expected_last_seq: int | None = None,
    create: bool = True,
) -> Any:
    store = store_of(ref.space)

    def plan(draft: Draft) -> dict[str, int]:
        head = draft.head if create else draft.existing()
        if expected_last_seq not in (None, head.last_seq):
            message = f"The log now ends at {head.last_seq}, not {expected_last_seq}. Load it again."
            raise ApiError(409, "stale", message, "expected_last_seq")
        add(store, draft, batch)
        if values:
            state.change(draft, values)
        return {"first_seq": draft.base_seq + 1, "last_seq": head.last_seq}

    if any(message.rewinds for message in batch):
        return store.edit(ref, plan, claim)
    if values or len(batch) > FEW_MESSAGES or sum([len(message.body) for message in batch]) > FEW_CHARACTERS:
        return store.edit(ref, plan, claim, quick=True)
    return store.extend(ref, plan, claim)


def add(store: Store, draft: Draft, batch: Sequence[Incoming]) -> None:
    """Numbers the messages and counts them into the head. A rewind among them needs the lock."""
    head = draft.head
    for message in batch:
        traits, seq = message.traits, head.last_seq + 1
        if traits.role == "user":
            head.last_turn, head.turn_seq = head.last_turn + 1, seq
        elif traits.role == "system" and not head.last_turn and len(head.pins) < MOST_PINS:
            traits = replace(traits, preamble=True)
            head.pins.append(seq)
        elif traits.answers and head.pins and head.pins[-1] == head.last_seq and head.last_turn:
            head.pins.append(seq)  # a pinned call keeps its results
        entry = Entry(seq, head.last_turn, message.tokens, draft.now, traits, message.body)
        draft.entries.append(entry)
        head.last_seq = seq
        head.total_tokens += entry.tokens
        head.live_tokens += entry.weight
        head.signed |= traits.signed
        if message.rewinds:
            _rewind(store, draft, message.rewinds)
    draft.touch()


def _rewind(store: Store, draft: Draft, invocation: str) -> None:
    """Hides everything from that ADK invocation's first event on. The log keeps it."""
    head, start = draft.head, 0
    for entry in chain(reversed(draft.entries), store.backwards(head, 1, draft.base_seq)):
        if entry.traits.shape == "adk" and entry.reading().invocation == invocation:
            start = entry.seq
        elif start and entry.starts_turn:
            break
    if start:
        head.rewound.append((start, head.last_seq))
        unfolding.withdraw(store, draft, start)
        draft.reshape()
