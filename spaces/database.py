"""This thread's database connection."""

import threading
from typing import Any

from django.db import connections

_local = threading.local()


def current() -> Any:
    # Django's own lookup goes through an async-aware local, which costs several microseconds a time.
    try:
        return _local.wrapper
    except AttributeError:
        _local.wrapper = connections["default"]
        return _local.wrapper


def release() -> None:
    """Gives the connection back to the pool. Call it before any wait, and at the end of a thread's job."""
    wrapper = current()
    if wrapper.connection is not None and not wrapper.in_atomic_block:
        wrapper.close_if_unusable_or_obsolete()
