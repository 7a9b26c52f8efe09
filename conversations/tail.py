"""Reads as much of a conversation's end as a context can hold, however long the conversation is."""

from typing import TYPE_CHECKING

from conversations.records import Entry, Head, View
from conversations.window import Size, Window

if TYPE_CHECKING:
    from conversations.stores.base import Store

LONGEST_EXCHANGE = 2000
BACKLOG_TOKENS = 12_000  # read at the least, so that a small window keeps the facts of what awaits a fold


def load(store: "Store", head: Head, window: Window) -> View:
    tail = _newest(store, head, window)
    start = tail[0].seq if tail else head.last_seq + 1
    requests = (head.request_seq if window.summarize else 0, head.turn_seq)
    held = {seq for seq in (*head.pins, *requests) if 0 < seq < start}
    return View(head, store.summary(head) if window.summarize else [], store.entries_at(head, held), tail)


def _newest(store: "Store", head: Head, window: Window) -> list[Entry]:
    """Goes past the limit, and on to the start of an exchange, so that no kept unit is cut short."""
    tail: list[Entry] = []
    turns, tokens, spare = 0, 0, LONGEST_EXCHANGE
    pins, first_page = set(head.pins), min(3 * window.most.turns + 2, 64)
    reach = Size(window.most.turns, max(window.most.tokens, BACKLOG_TOKENS * window.summarize))
    for entry in store.backwards(head, window.floor(head) + 1, head.last_seq, first_page):
        if head.rewound and head.is_rewound(entry.seq):
            continue
        if not reach.holds(turns + 1, tokens):
            spare -= 1
            if not spare or _apart(entry, tail[-1]):
                break
        tail.append(entry)
        turns += entry.starts_turn
        tokens += 0 if entry.seq in pins else min(entry.tokens, window.full.tokens)
    return tail[::-1]


def _apart(earlier: Entry, later: Entry) -> bool:
    if later.traits.role in ("tool", "event") or earlier.traits.role == "reasoning":
        return False
    return not (
        earlier.traits.role == "assistant" and later.traits.shape == "responses" and not later.starts_turn
    )
