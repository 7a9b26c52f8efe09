"""Brings a conversation's index up to its last message. Appends never do: whoever reads it does."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from conversations.records import Head
from conversations.search.blocks import Block
from conversations.search.layout import BLOCK, FRONT, SAVE_MESSAGES, SAVE_TOKENS, block_of
from conversations.search.shelves import Shelf
from spaces.errors import ApiError

TOKENS_PER_READ = 200_000


def blocks(shelf: Shelf, head: Head, pages: Collection[int] = ()) -> Iterator[Block]:
    """Every block in order, with at least the postings of `pages`."""
    stored = shelf.load(head, [FRONT, *pages])
    for number in range(block_of(head.last_seq) + 1):
        yield complete(shelf, head, number, Block.from_pages(stored.pop(number, {})))


def complete(shelf: Shelf, head: Head, number: int, block: Block | None = None) -> Block:
    """Adds to a block the messages that it lacks."""
    block = block or Block()
    known = len(block.profiles)
    first, last = number * BLOCK + known + 1, min((number + 1) * BLOCK, head.last_seq)
    if first > last:
        return block
    per_read = min(max(TOKENS_PER_READ * head.last_seq // max(head.total_tokens, 1), 1), 512)
    block = block.extended(shelf.store.pages(head, first, last, per_read))
    new = block.profiles[known:]
    if last % BLOCK == 0 or len(new) >= SAVE_MESSAGES or new["tokens"].sum() >= SAVE_TOKENS:
        with suppress(ApiError):  # a full Redis refuses the write, but the search can still be answered
            shelf.save(head, number, block.pages())
    return block
