"""Takes erased messages out of the index, under the lock and in the transaction that erases them."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from conversations import signals
from conversations.records import Head
from conversations.search.layout import block_of
from conversations.search.models import Page
from conversations.search.shelves import shelf_of
from conversations.stores import store_of
from spaces.models import Space


@receiver(signals.messages_erased)
def drop_blocks(space: Space, head: Head, from_seq: int, to_seq: int, **kwargs: Any) -> None:
    shelf = shelf_of(store_of(space))
    for block, end in shelf.ends(head).items():
        if block <= block_of(to_seq) and end >= from_seq:
            shelf.drop(head, block)


@receiver(signals.conversations_deleted)
def drop_indexes(space: Space, heads: Sequence[Head], **kwargs: Any) -> None:
    if space.store != Space.Store.REDIS:
        Page.objects.filter(conversation_id__in=[head.id for head in heads]).delete()
