"""A call that waits holds a thread. Some threads are kept from such calls, so that quick ones never queue."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from spaces.errors import ApiError

_free = threading.BoundedSemaphore(max(settings.WEB_THREADS * 7 // 8, 1))


@contextmanager
def held() -> Iterator[None]:
    if not _free.acquire(blocking=False):
        message = "Too many slow calls are open. Try again shortly, or raise MEMSPACE_WEB_THREADS."
        raise ApiError(503, "too_busy", message, retry_after=1)
    try:
        yield
    finally:
        _free.release()


def sleep(seconds: float) -> bool:
    """False, and at once, if no thread can be spared."""
    try:
        with held():
            time.sleep(seconds)
    except ApiError:
        return False
    return True
