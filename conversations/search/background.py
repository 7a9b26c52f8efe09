"""Indexes long conversations before their first search, at times when that competes with no writer."""

import threading
import time
from collections.abc import Iterator
from importlib import import_module

from conversations.records import Head
from conversations.search.layout import BLOCK, SAVE_MESSAGES, block_of
from conversations.search.shelves import shelf_of
from conversations.stores import store_of
from spaces.models import Space

QUIET = 3  # seconds without a write anywhere in the space
# A space that is never quiet has each conversation looked at once it has been idle for this long.
IDLE, IDLE_UNTIL = 300, 360
FOREVER = 2**40
MOST = 500

_running = threading.Lock()


def index_ahead(space: Space) -> None:
    # A long build outlasts the interval between two runs, and the second would only repeat it.
    if space.frozen_until < time.time() and _running.acquire(blocking=False):
        try:
            _index_ahead(space)
        finally:
            _running.release()


def _index_ahead(space: Space) -> None:
    store, now = store_of(space), time.time()
    shelf, is_busy = shelf_of(store), store.written(now - QUIET, FOREVER, 1)
    for head in store.written(now - IDLE_UNTIL, now - IDLE if is_busy else now, MOST, min_seq=BLOCK):
        for number in _behind(head, shelf.ends(head)):
            if head.updated_at > now - IDLE and store.written(now, FOREVER, 1):
                return
            # Imported here, so that a worker with no long conversation never loads numpy.
            import_module("conversations.search.index").complete(shelf, head, number)


def _behind(head: Head, ends: dict[int, int]) -> Iterator[int]:
    for number in range(block_of(head.last_seq) + 1):
        if min(head.last_seq, (number + 1) * BLOCK) - ends.get(number, number * BLOCK) >= SAVE_MESSAGES:
            yield number
