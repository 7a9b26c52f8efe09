"""Putting together a conversation that was made elsewhere, to be stored in bulk."""

from collections.abc import Sequence

from conversations import appending, unfolding
from conversations.incoming import Incoming
from conversations.records import Bag, Contents, Entry, Segment
from conversations.stores import Draft, store_of
from spaces.models import Space
from spaces.scopes import Ref


class Assembly:
    """Numbers messages by the rules of an append. It hands them back, so that it need not hold them all."""

    def __init__(self, ref: Ref, segments: Sequence[Segment] = ()) -> None:
        self._draft, self._store = Draft(ref, None), store_of(ref.space)
        self.head, self.segments = self._draft.head, list(segments)
        standing = [segment for segment in segments if segment.state != "replaced"]
        self._last = max(standing, key=lambda segment: segment.to_seq, default=None)
        self._folded_tokens = 0

    def add(self, batch: Sequence[Incoming]) -> list[Entry]:
        appending.add(self._store, self._draft, batch)
        entries, self._draft.entries = self._draft.entries, []
        if self._last:
            self._folded_tokens += sum(entry.weight for entry in entries if entry.seq <= self._last.to_seq)
        return entries

    def finish(self) -> Contents:
        head, segments = self.head, self.segments
        if segments:
            unfolding.set_frontier(self._draft, [s for s in segments if s.state == "active"], self._last)
            head.live_tokens -= self._folded_tokens
            head.last_segment = max(segment.id for segment in segments)
            head.work.redo = any(segment.redo for segment in segments)
            head.work.erased = any(segment.erased for segment in segments)
        return Contents(head, segments)


def draft_of(space: Space, contents: Contents) -> Draft:
    """Ready for `Store.insert`. The sweep finds any fold that is due."""
    head = contents.head
    draft = Draft(Ref(space, head.key, head.scope, head.partition, head.user_id), None)
    # The id tells a cleanup under way that this is newer than it, whatever `created_at` says.
    head.id, draft.head = draft.head.id, head
    draft.entries, draft.journal, draft.changed = contents.entries, contents.journal, True
    for change in contents.journal:
        draft.state.setdefault(Bag(head.id), {}).update(change.values)
    if contents.segments:
        draft.put_segments(contents.segments)
        active = (segment for segment in contents.segments if segment.state == "active")
        draft.set_summary(sorted(active, key=lambda segment: segment.from_seq))
    draft.seal()
    return draft
