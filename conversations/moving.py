"""What a change of a space's settings means for the conversations that it holds."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.dispatch import receiver

from conversations import lifecycle
from conversations.records import Bag, Head
from conversations.stores import Draft, Store, store_of, switch
from conversations.stores.database import DatabaseStore
from conversations.stores.volatile import RedisStore
from spaces import signals
from spaces.errors import conflict
from spaces.models import Space

REDIS = Space.Store.REDIS


@receiver(signals.space_changing)
def refuse_stranding(space: Space, old: Space, **kwargs: Any) -> None:
    rescoped = set(space.scope) != set(old.scope)
    repartitioned = space.partition_key != old.partition_key
    rebound = space.flow and space.flow_id != old.flow_id and "flow_id" in (*old.scope, old.partition_key)
    to_redis = space.store == REDIS != old.store
    if not (rescoped or repartitioned or rebound or to_redis):
        return
    store = store_of(old)
    count = store.count({})
    if not count and not store.shared_bags():
        return
    held = (
        f"This space holds {count} conversation{'s' * (count != 1)}"
        if count
        else "This space holds shared state"
    )
    cure = "Clean the space out first, or make a new one."
    if rescoped:
        raise conflict(f"{held}, which a different scope would no longer find. {cure}", "scope")
    if repartitioned:
        raise conflict(
            f"{held}, which a different partition key would strand or mix. {cure}", "partition_key"
        )
    if to_redis:
        raise conflict(f"{held} in the database, and durable data never moves to Redis. {cure}", "store")
    if space.flow and (others := count - store.count({"flow_id": space.flow.slug})):
        raise conflict(
            f"Binding would strand {others} of this space's conversations, from other flows. {cure}", "flow"
        )


@receiver(signals.space_moving)
def move_to_database(space: Space, old: Space, keep_frozen: Callable[[], object], **kwargs: Any) -> None:
    if space.store == old.store or not settings.REDIS_URL:
        return
    if old.store == REDIS:
        # Redis stays the truth until the settings are saved, so a move that died is simply done again.
        source, target = RedisStore(old), DatabaseStore(old)
        _empty(target, keep_frozen)
        for heads in source.all_heads({}, 100):
            for head in heads:
                _copy(source, target, head)
            keep_frozen()
        for bag in source.shared_bags():
            target.put_shared(bag, source.state([bag]))


@receiver(signals.space_changed)
def clear_redis(space: Space, old: Space, **kwargs: Any) -> None:
    if space.store == old.store or not settings.REDIS_URL:
        return
    if old.store == REDIS:
        _empty(RedisStore(old), lambda: None)
    elif old.store == Space.Store.BOTH:
        switch.turn_off()  # coming back on, it clears what is cached of this space


@receiver(signals.space_deleting)
def delete_conversations(space: Space, keep_frozen: Callable[[], object], **kwargs: Any) -> None:
    if space.store == REDIS and not settings.REDIS_URL:
        return
    store = store_of(space)
    for heads in store.all_heads({}):
        lifecycle.remove(space, heads)
        keep_frozen()
    store.drop_shared(store.shared_bags())


def _copy(source: RedisStore, target: Store, head: Head) -> None:
    def plan(draft: Draft) -> None:
        draft.head = head
        draft.entries = list(source.pages(head, 1, head.last_seq))
        draft.put_segments(source.segments(head))
        draft.state[Bag(head.id)] = source.state([Bag(head.id)])
        draft.journal = source.journal(head)
        draft.receipts = source.receipts(head)

    target.edit(lifecycle.ref_to(target.space, head), plan)


def _empty(store: Store, keep_frozen: Callable[[], object]) -> None:
    """Drops a copy of the data. The conversations live on in the other store, so nobody is told."""
    for heads in store.all_heads({}):
        store.delete(heads)
        keep_frozen()
    store.drop_shared(store.shared_bags())
