"""The work of a job. Each stage yields after a batch, and may be stopped there and begun again."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from conversations import correcting, lifecycle
from conversations.records import Head
from conversations.stores import sql, store_of
from conversations.stores.draft import first_id_at
from ops.cleanup.counting import bags_in
from ops.holdings import HOLDINGS
from spaces import lease
from spaces.holdings import PARTITION, Holding, Selection
from spaces.models import Receipt

BATCH = 250
BATCH_MESSAGES = 5000
# As a receipt's conversation: it holds nothing of a user's, and outlives cleanups so that none is run twice.
KEPT = 0


class Progress(Protocol):
    cursor: int  # the conversations from this id up have been seen to; 0 at first

    def add(self, name: str, count: int) -> None:
        """Saves the count and the cursor, in the caller's transaction if there is one."""


Stage = Callable[[Selection, Progress], Iterator[None]]


def erase_conversations(selection: Selection, progress: Progress) -> Iterator[None]:
    if selection.idle_before is not None and not selection.filters:
        # The index of last writes spares a walk through the whole space, unless newer imports crowd it.
        store, newest = store_of(selection.space), first_id_at(selection.created_before)
        while heads := store.idle(selection.idle_before, BATCH):
            if any(head.id >= newest for head in heads):
                break
            yield from _remove(selection, heads, progress)
        else:
            return
    for page in _pages(selection, progress):
        yield from _remove(selection, page, progress)
        yield


def rebuild_summaries(selection: Selection, progress: Progress) -> Iterator[None]:
    # A new prompt or model may have been saved a moment ago, and a worker may still hold the old one.
    lease.wait_out(time.monotonic() - (time.time() - selection.created_before))
    for page in _pages(selection, progress):
        passed = 0
        for head in page:
            passed += 1
            if head.last_segment:
                correcting.rebuild(lifecycle.ref_to(selection.space, head))
            if head.last_segment or head is page[-1]:
                progress.cursor = head.id
                progress.add("conversations", passed)
                passed = 0
                yield
        yield


def erase_shared_state(selection: Selection, progress: Progress) -> Iterator[None]:
    bags = bags_in(selection)
    for start in range(0, len(bags), BATCH):
        chunk = bags[start : start + BATCH]
        with sql.batch():
            store_of(selection.space).drop_shared(chunk, selection.created_before)
            progress.add("shared_state", len(chunk))
        yield


def erase_holding(holding: Holding, selection: Selection, progress: Progress) -> Iterator[None]:
    while count := holding.erase(selection, BATCH):
        progress.add(holding.name, count)
        yield


def erase_receipts(selection: Selection, progress: Progress) -> Iterator[None]:
    """Those of a user, a partition or the space. A conversation's own have gone with it."""
    wanted = selection.among("user_id")
    if wanted is None:
        return
    fields = {"partition" if name == PARTITION else name: value for name, value in wanted.items()}
    store_of(selection.space).drop_receipts(fields, selection.created_before)
    rows = Receipt.objects.filter(space_id=selection.space.pk, created_at__lt=selection.created_before)
    while digests := list(
        rows.filter(**fields).exclude(conversation_id=KEPT).values_list("pk", flat=True)[:900]
    ):
        with sql.batch():
            Receipt.objects.filter(pk__in=digests).delete()
        yield


_HOLDINGS: dict[str, Stage] = {holding.name: partial(erase_holding, holding) for holding in HOLDINGS}
# Each comes before what would take it along uncounted: a conversation its artifacts, a run its sessions.
ERASING: dict[str, Stage] = {
    "shared_state": erase_shared_state,
    **{name: stage for name, stage in _HOLDINGS.items() if name == "artifacts"},
    "conversations": erase_conversations,
    **_HOLDINGS,
    "receipts": erase_receipts,
}
REBUILDING: dict[str, Stage] = {"summaries": rebuild_summaries}
STAGES = ERASING | REBUILDING


def _pages(selection: Selection, progress: Progress) -> Iterator[list[Head]]:
    """The selected conversations, newest first. The cursor moves once the caller is through with a page."""
    store, idle_before = store_of(selection.space), selection.idle_before
    progress.cursor = progress.cursor or first_id_at(selection.created_before)
    while heads := store.heads(selection.filters, BATCH, progress.cursor):
        yield [head for head in heads if idle_before is None or head.updated_at < idle_before]
        progress.cursor = heads[-1].id


def _remove(selection: Selection, heads: Sequence[Head], progress: Progress) -> Iterator[None]:
    for batch in _in_small_batches(heads):
        with sql.batch():
            gone = lifecycle.remove(selection.space, batch, selection.idle_before)
            progress.add("conversations", len(gone))
        yield


def _in_small_batches(heads: Sequence[Head]) -> Iterator[list[Head]]:
    batch: list[Head] = []
    messages = 0
    for head in heads:
        if batch and messages + head.last_seq > BATCH_MESSAGES:
            yield batch
            batch, messages = [], 0
        batch.append(head)
        messages += head.last_seq
    if batch:
        yield batch
