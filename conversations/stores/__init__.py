"""Where conversations are kept: one interface, and one implementation for each `store` setting."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from conversations.models import Conversation
from conversations.stores.base import Store
from conversations.stores.cached import CachedStore
from conversations.stores.database import DatabaseStore
from conversations.stores.draft import Draft
from conversations.stores.volatile import RedisStore
from spaces.models import Space

__all__ = ["Draft", "Store", "spaces_with_work", "spaces_written_since", "store_of"]


def store_of(space: Space) -> Store:
    if space.store == "redis":
        return RedisStore(space)
    return CachedStore(space) if space.store == "both" and settings.REDIS_URL else DatabaseStore(space)


def spaces_with_work() -> QuerySet[Space]:
    """Those that may have folding to do, so that a sweep need not ask every space."""
    return _spaces_holding(Q(due_at__isnull=False))


def spaces_written_since(since: float) -> QuerySet[Space]:
    """Those that may have been written to since then."""
    return _spaces_holding(Q(active_at__gt=since - 60))


def _spaces_holding(condition: Q) -> QuerySet[Space]:
    held = Conversation.objects.filter(condition, space_id=OuterRef("pk"))
    return Space.objects.filter(Exists(held) | Q(store=Space.Store.REDIS))
