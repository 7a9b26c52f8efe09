"""The per-key rate limit, counted in memory that the web workers of one machine share."""

import mmap
import os
import struct
import time
from functools import cache

from django.conf import settings

from spaces.errors import ApiError

SLOT = struct.Struct("QII")  # key id, second, requests
SLOTS = 4096


@cache
def _counters() -> mmap.mmap:
    size = SLOT.size * SLOTS
    with open(settings.DATA_DIR / "rate-counters", "a+b") as file:
        # Real bytes: a write to a sparse mapping on a full disk would kill the process.
        file.write(bytes(max(size - os.fstat(file.fileno()).st_size, 0)))
        file.flush()
        return mmap.mmap(file.fileno(), size)


def spend(key_id: int) -> None:
    # There is no lock, so a race can miss a request, but never refuses one below the limit.
    counters, offset, now = _counters(), key_id % SLOTS * SLOT.size, int(time.time())
    owner, second, requests = SLOT.unpack_from(counters, offset)
    if owner != key_id or second != now:
        requests = 0
    if requests >= settings.MAX_KEY_RATE:
        message = f"This key is past its limit of {settings.MAX_KEY_RATE} requests a second. Slow down."
        raise ApiError(429, "rate_limited", message, retry_after=1)
    SLOT.pack_into(counters, offset, key_id, now, requests + 1)
