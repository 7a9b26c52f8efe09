"""Changing what is already in the log: pop, pin and redact."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from conversations import incoming, shapes, signals, unfolding, units
from conversations.appending import MOST_PINS
from conversations.log import entry_json
from conversations.records import Entry, Head
from conversations.stores import Draft, Store, store_of
from spaces import audit
from spaces.errors import conflict, not_found
from spaces.receipts import Claim
from spaces.scopes import Ref

REDACTED = "[redacted]"
NEIGHBOURS = 200


def pop(ref: Ref, claim: Claim | None = None) -> Any:
    store = store_of(ref.space)

    def plan(draft: Draft) -> dict[str, Any]:
        head = draft.existing()
        if not head.last_seq:
            raise not_found("The conversation has no message to pop.")
        entry = _entry(store, head, head.last_seq)
        take_back(store, draft, [entry])
        erased(draft, entry.seq, entry.seq)
        return entry_json(entry)

    return store.edit(ref, plan, claim)


def take_back(store: Store, draft: Draft, entries: Sequence[Entry]) -> None:
    """Takes the log's last `entries`, all of one turn, out of the draft. To commit it, call `erased`."""
    head, seq = draft.head, entries[0].seq
    unfolding.withdraw(store, draft, seq)
    for first, last in head.rewound:
        if last >= seq:  # the turns that come back were not summarized
            unfolding.withdraw(store, draft, first)
    head.rewound = [span for span in head.rewound if span[1] < seq]
    head.last_seq = seq - 1
    head.total_tokens -= sum(entry.tokens for entry in entries)
    head.live_tokens -= sum(entry.weight for entry in entries)
    head.pins = [pinned for pinned in head.pins if pinned < seq]
    if entries[0].starts_turn:
        _step_back_a_turn(store, head)
    head.work.checked_seq = 0
    head.work.forced_turn = min(head.work.forced_turn, head.last_turn)
    head.fresh_after = head.fresh_after and min(head.fresh_after, head.last_seq)


def pin(ref: Ref, seq: int, pinned: bool, actor: str, claim: Claim | None = None) -> Any:
    """A call and its results are pinned together: a model takes neither alone."""
    store = store_of(ref.space)

    def plan(draft: Draft) -> dict[str, Any]:
        head = draft.existing()
        if _entry(store, head, seq).traits.preamble and not pinned:
            raise conflict("System messages before the first input are always pinned.", "seq")
        around = units.group(store.entries(head, max(seq - NEIGHBOURS, 1), seq + NEIGHBOURS))
        seqs = next({entry.seq for entry in unit.entries} for unit in around if unit.entries[-1].seq >= seq)
        pins = sorted({*head.pins, *seqs} if pinned else {*head.pins} - seqs)
        if len(pins) > max(MOST_PINS, len(head.pins)):
            raise conflict(f"A conversation holds at most {MOST_PINS} pinned messages. Unpin some.", "seq")
        if pins != head.pins:
            head.pins = pins
            draft.reshape()
            draft.touch()
            if seq <= head.folded_seq:
                draft.new_prefix(seen=True)
        return {"id": head.public_id, "seq": seq, "pinned": pinned}

    return _audited(
        store.edit(ref, plan, claim), ref, actor, "message.pinned" if pinned else "message.unpinned"
    )


def redact(ref: Ref, seq: int, actor: str, claim: Claim | None = None) -> Any:
    """The message keeps its place, role and call ids, so that turns and pairs stay as they were."""
    store = store_of(ref.space)

    def plan(draft: Draft) -> dict[str, Any]:
        head = draft.existing()
        entry = _entry(store, head, seq)
        if not entry.traits.redacted:
            blank = _blanked(entry)
            draft.entries.append(blank)
            head.total_tokens += blank.tokens - entry.tokens
            if seq > head.folded_seq:
                head.live_tokens += blank.weight - entry.weight
            elif not entry.traits.preamble:
                _erase_segments(store, draft, seq, blank.weight - entry.weight)
            draft.new_prefix(seen=True)
            erased(draft, seq, seq)
        return {"id": head.public_id, "seq": seq, "redacted": True}

    return _audited(store.edit(ref, plan, claim), ref, actor, "message.redacted")


def rebuild(ref: Ref) -> int:
    """Has every segment made again with the space's present settings. Each serves until it is replaced."""
    store = store_of(ref.space)

    def plan(draft: Draft) -> int:
        segments = [] if draft.is_new else store.segments(draft.head)
        for segment in segments:
            segment.redo = True
        if segments:
            draft.put_segments(segments)
            draft.head.work.redo, draft.head.work.retry_at = True, 0
        return len(segments)

    return int(store.edit(ref, plan))


def erased(draft: Draft, first: int, last: int) -> None:
    """Under the lock, so that nothing derived from the message can be saved after its receivers have run."""
    draft.head.erasures += 1
    draft.reshape()
    draft.touch()
    signals.messages_erased.send(Store, space=draft.ref.space, head=draft.head, from_seq=first, to_seq=last)


def _audited(answer: Any, ref: Ref, actor: str, action: str) -> Any:
    if isinstance(answer, dict):  # not a repeat's raw answer
        audit.record(actor, action, ref.space, answer["id"], seq=answer["seq"])
    return answer


def _entry(store: Store, head: Head, seq: int) -> Entry:
    found = store.entries(head, seq, seq) if 1 <= seq <= head.last_seq else []
    if not found:
        raise not_found(f"There is no message {seq}. The log ends at {head.last_seq}.", "seq")
    return found[0]


def _step_back_a_turn(store: Store, head: Head) -> None:
    head.last_turn -= 1
    inputs = (entry.seq for entry in store.backwards(head, 1, head.last_seq, 8) if entry.starts_turn)
    head.turn_seq = next(inputs, 0) if head.last_turn else 0


def _blanked(entry: Entry) -> Entry:
    original = entry.message()
    reading = shapes.read(original)
    blank = replace(
        reading,
        text="" if reading.results else REDACTED,
        name="",
        calls=[replace(call, arguments="{}") for call in reading.calls],
        results=[replace(result, text=REDACTED) for result in reading.results],
    )
    measured = incoming.measure(msgspec.json.encode(shapes.write(blank, original)).decode())
    traits = replace(entry.traits, redacted=True, signed=False)
    return replace(entry, body=measured.body, tokens=measured.tokens, traits=traits)


def _erase_segments(store: Store, draft: Draft, seq: int, token_change: int) -> None:
    head = draft.head
    covering = store.segments(head, overlapping=(seq, seq))
    for segment in covering:
        segment.text, segment.tokens, segment.facts, segment.note = "", 0, [], ""
        segment.erased = segment.redo = True
        segment.source_tokens += token_change
    draft.put_segments(covering)
    draft.set_summary([draft.segments.get(segment.id, segment) for segment in store.summary(head)])
    head.work.redo = head.work.erased = True
