"""Takes folds back, when the messages that they cover are popped, rewound or left behind by a fork."""

from conversations.records import Head, Segment
from conversations.stores import Draft, Store
from conversations.window import UNLIMITED


def withdraw(store: Store, draft: Draft, seq: int) -> None:
    """Drops each segment that reaches `seq`. Its parts that end before `seq` take its place."""
    head = draft.head
    if seq > head.folded_seq:
        return
    # What this draft has dropped already is still in the store.
    doomed = store.segments(head, overlapping=(seq, UNLIMITED))
    reopened = [s for s in doomed if not s.parts and s.id not in draft.dropped_segments]
    doomed_ids = {segment.id for segment in doomed}
    restored = store.segments(head, ids={part for segment in doomed for part in segment.parts} - doomed_ids)
    standing = [segment for segment in store.summary(head) if segment.id not in doomed_ids]
    draft.dropped_segments = list(doomed_ids)
    draft.segments = {}
    end = min((segment.from_seq for segment in doomed if not segment.parts), default=seq) - 1
    last = next(iter(store.segments(head, overlapping=(end, end), limit=1)), None)
    head.live_tokens += sum(segment.source_tokens for segment in reopened)
    set_frontier(draft, standing + restored, last)


def set_frontier(draft: Draft, active: list[Segment], last: Segment | None) -> None:
    """Makes `active` the summary, with folding to go on after the segment `last`."""
    for segment in active:
        segment.state = "active"
    draft.set_summary(sorted(active, key=lambda segment: segment.from_seq))
    move_past(draft.head, last)


def move_past(head: Head, last: Segment | None) -> None:
    head.folded_seq, head.turns_done, head.request_seq = (
        (last.to_seq, last.turns_done, last.request_seq) if last else (0, 0, 0)
    )
    head.work.checked_seq = 0
