import time
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.db import Error
from redis import RedisError

from conversations.stores import cached, spaces_with_work, store_of
from spaces.errors import ApiError
from spaces.models import Space

# Of each space, this many of the longest overdue are read to find the backlog's age.
SAMPLE = 200


class Backlog(NamedTuple):
    size: int
    age: float
    errors: dict[str, str]  # by space, why one of its folds failed


def database_answers() -> bool:
    try:
        Space.objects.exists()
    except Error:
        return False
    return True


def redis_answers() -> bool | None:
    """None if there is meant to be no Redis."""
    if not settings.REDIS_URL:
        return None
    try:
        return bool(cached.link.call("PING"))
    except RedisError:
        return False


def backlog() -> Backlog:
    spaces = spaces_with_work() if redis_answers() else spaces_with_work().exclude(store=Space.Store.REDIS)
    now, size, age, errors = time.time(), 0, 0.0, {}
    for space in spaces:
        store = store_of(space)
        with suppress(ApiError):  # Redis has just gone
            size += (waiting := store.backlog())
            for head in store.due(float("inf"), SAMPLE) if waiting else ():
                age = max(age, now - (head.work.since or now))
                if head.work.error:
                    errors[space.slug] = head.work.error
    return Backlog(size, age, errors)
