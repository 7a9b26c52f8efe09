"""One step of folding or redoing: what it reads, and how its result is saved if none of that has changed."""

from conversations import unfolding
from conversations.records import Entry, Head, Segment
from conversations.stores import Draft, store_of
from conversations.window import window_of
from spaces.scopes import Ref
from summarizer import cutting
from summarizer.revising import Revision
from summarizer.writers import Writer


class Step:
    def __init__(self, ref: Ref, head: Head, writer: Writer) -> None:
        self.head, self.writer = head, writer
        self.store, self.window = store_of(ref.space), window_of(ref.space)
        self.active = self.store.summary(head)
        self.revision = Revision(head, self.window, self.active, writer)
        self.entries: list[Entry] = []
        self.redone: list[Segment] = []
        self.nothing_to_fold = False

    def run(self) -> "Step":
        work, fold_due = self.head.work, self.window.fold_due(self.head)
        if work.erased or (work.redo and not fold_due and not self.writer.provisional):
            self._redo()
        elif fold_due:
            self._fold()
        self.revision.compact()
        return self

    def _fold(self) -> None:
        head = self.head
        unfolded = self.store.pages(head, head.folded_seq + 1, head.last_seq, 100)
        if cut := cutting.choose(head, self.window, unfolded, self.writer.chunk):
            self.entries = cut.entries
            self.revision.fold(cut)
        else:
            self.nothing_to_fold = True

    def _redo(self) -> None:
        """Parts before what was made from them, and erased segments before all others."""
        waiting = self.store.segments(self.head, redo=True, limit=None if self.head.work.erased else 20)
        waiting = [segment for segment in waiting if segment.erased] or waiting
        ready = [segment for segment in waiting if not {other.id for other in waiting} & set(segment.parts)]
        if not ready:
            return
        # After a failure another goes first, so that one which the model refuses holds up no other.
        segment = ready[self.head.work.failures % len(ready)]
        parts = sorted(self.store.segments(self.head, ids=segment.parts), key=lambda part: part.from_seq)
        self.redone = sorted([segment, *parts], key=lambda each: each.id)
        self.entries = [] if parts else list(self.store.pages(self.head, segment.from_seq, segment.to_seq))
        self.revision.redo(segment, self.entries, parts)

    def still_holds(self, head: Head) -> bool:
        """Whether all that was read is unchanged. Delete, pop and redact win over a step in flight."""
        old = self.head
        if head.id != old.id or head.epoch == old.epoch:
            return head.id == old.id
        if (head.folded_seq, head.last_segment, head.rewound) != (
            old.folded_seq,
            old.last_segment,
            old.rewound,
        ):
            return False
        entries = self.entries and list(self.store.pages(head, self.entries[0].seq, self.entries[-1].seq))
        redone = self.redone and self.store.segments(head, ids=[segment.id for segment in self.redone])
        return (entries, redone, self.store.summary(head)) == (self.entries, self.redone, self.active)

    def save(self, draft: Draft) -> None:
        head, revision = draft.head, self.revision
        if self.nothing_to_fold and head.epoch == self.head.epoch:
            head.work.checked_seq = self.head.last_seq
        new = [segment for segment in revision.changed.values() if segment.id > head.last_segment]
        before = head.live_tokens + head.summary_tokens
        if revision.changed:
            draft.put_segments(revision.changed.values())
            draft.set_summary(revision.active)
            draft.new_prefix(seen=head.work.forced_turn > head.turns_done + 1)
            head.last_segment = revision.last_id
        if revision.folded:
            head.live_tokens -= revision.folded.source_tokens
            unfolding.move_past(head, revision.folded)
        for segment in new:
            segment.made_at_seq = head.last_seq
            segment.context_before, segment.context_after = before, head.live_tokens + head.summary_tokens
        self._note_what_is_left(draft)

    def _note_what_is_left(self, draft: Draft) -> None:
        work = draft.head.work
        stored = []
        if work.redo and not self.revision.folded:
            limit = None if work.erased else len(draft.segments) + 1
            stored = self.store.segments(draft.head, redo=True, limit=limit)
            work.redo = work.erased = False
        for segment in ({segment.id: segment for segment in stored} | draft.segments).values():
            work.redo |= segment.redo
            work.erased |= segment.erased
