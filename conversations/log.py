"""Reading the log: messages exactly as they were written."""

from typing import Any

import msgspec

from conversations.records import Entry
from conversations.stores import store_of
from spaces.responses import instant
from spaces.scopes import Ref

PAGE_BYTES = 32 * 2**20


def entry_json(entry: Entry) -> dict[str, Any]:
    fields = {
        "seq": entry.seq,
        "turn": entry.turn,
        "message": msgspec.Raw(entry.body),
        "tokens": entry.tokens,
        "created_at": instant(entry.created_at),
    }
    return fields | {"redacted": True} if entry.traits.redacted else fields


def read(
    ref: Ref, after: int, before: int, limit: int, *, newest_first: bool = False
) -> tuple[list[Entry], bool]:
    """A page of the messages between two seqs, and whether more follow it."""
    store = store_of(ref.space)
    head = store.head(ref.key)
    if head is None:
        return [], False
    ref.check_owner(head.user_id)
    first, last = after + 1, min(before - 1, head.last_seq)
    if newest_first:
        found = store.backwards(head, max(first, last - limit + 1), last, 100)
    else:
        found = store.pages(head, first, min(last, first + limit - 1), 100)
    entries, size = [], 0
    for entry in found:
        entries.append(entry)
        if (size := size + len(entry.body)) > PAGE_BYTES:
            break
    return entries, bool(entries) and (entries[-1].seq > first if newest_first else entries[-1].seq < last)
