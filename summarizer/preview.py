"""What a space's unsaved settings would make of a conversation. It saves nothing."""

import time

from msgspec.structs import replace

from conversations import unfolding
from conversations.records import Head, Segment, Work
from conversations.stores import Store
from conversations.window import window_of
from spaces.models import Space
from summarizer import cutting
from summarizer.revising import Revision
from summarizer.writers import provider_of, writer_for

MOST_FOLDS = 3
PATIENCE = 20


def preview(store: Store, head: Head, unsaved: Space) -> list[Segment]:
    """The summary after the conversation's first few folds. Raises `model.ModelError`."""
    window, writer = window_of(unsaved), writer_for(unsaved, provider_of(unsaved))
    end = head.folded_seq or head.last_seq
    head = replace(head, live_tokens=head.total_tokens, last_segment=0, work=Work())
    unfolding.move_past(head, None)
    head.work.forced_turn = head.last_turn
    writer.chunk = min(writer.chunk, max(window.due.tokens, 1000))
    revision, started = Revision(head, window, [], writer), time.monotonic()
    for _ in range(MOST_FOLDS):
        cut = cutting.choose(
            head, window, store.pages(head, head.folded_seq + 1, head.last_seq, 100), writer.chunk
        )
        if cut is None or head.folded_seq >= end or time.monotonic() - started > PATIENCE:
            break
        revision.fold(cut)
        revision.compact()
        head.live_tokens -= sum(entry.weight for entry in cut.entries)
        unfolding.move_past(head, revision.folded)
    return revision.active


def redo_newest(store: Store, head: Head, unsaved: Space) -> list[Segment]:
    """The summary's newest segments, made again from the same messages, so that like is compared with like.

    One that covers more than a call can take is passed over. Raises `model.ModelError`.
    """
    writer, active = writer_for(unsaved, provider_of(unsaved)), store.summary(head)
    revision, started = Revision(head, window_of(unsaved), active, writer), time.monotonic()
    for segment in [segment for segment in active if segment.source_tokens <= writer.chunk][-MOST_FOLDS:]:
        if time.monotonic() - started <= PATIENCE:
            entries = list(store.pages(head, segment.from_seq, segment.to_seq))
            revision.redo(replace(segment, parts=[]), entries, [])
    return list(revision.changed.values())
