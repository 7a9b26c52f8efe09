"""Where conversations are kept: one interface, and one implementation for each `store` setting."""

from django.conf import settings

from conversations.stores.base import Store
from conversations.stores.cached import CachedStore
from conversations.stores.database import DatabaseStore
from conversations.stores.draft import Draft
from conversations.stores.volatile import RedisStore
from spaces.models import Space

__all__ = ["Draft", "Store", "store_of"]


def store_of(space: Space) -> Store:
    if space.store == "redis":
        return RedisStore(space)
    return CachedStore(space) if space.store == "both" and settings.REDIS_URL else DatabaseStore(space)
