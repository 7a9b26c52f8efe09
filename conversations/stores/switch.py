"""Turns the Redis cache off and on for every process, through one row in the database.

A writer that cannot tell Redis of its write turns the cache off, and waits until no process still believes
that it is on. The sweep turns it on again as a new generation, so whatever Redis kept meanwhile is void.
"""

import time
from typing import NamedTuple

from django.db.models import QuerySet

from conversations.models import CacheSwitch
from spaces import lease
from spaces.models import random_uid

OFF_AT_LEAST = 5


class State(NamedTuple):
    enabled: bool
    generation: str
    seen_at: float  # when this process first saw the generation

    @property
    def serves_reads(self) -> bool:
        # Until then, a writer may still believe that the cache is off, and leave it alone.
        return self.enabled and time.monotonic() - self.seen_at > lease.SECONDS


_last = State(False, "", 0)


def _load(_: None) -> State:
    global _last
    row = CacheSwitch.objects.get_or_create(pk=1, defaults={"generation": random_uid()})[0]
    if row.generation != _last.generation:
        _last = State(row.enabled, row.generation, time.monotonic())
        return _last
    return State(row.enabled, row.generation, _last.seen_at)


_state = lease.Lease(_load)


def state() -> State:
    return _state.get(None)


def turn_off() -> None:
    """Returns once nothing cached so far can be served."""
    _state.reload(None)
    flip_off()
    lease.wait_out(_state.reload(None).seen_at)


def flip_off() -> None:
    """Without the wait, so that it can be part of a transaction."""
    _flip(CacheSwitch.objects.filter(enabled=True), enabled=False)


def turn_on() -> None:
    _flip(CacheSwitch.objects.filter(enabled=False, changed_at__lt=time.time() - OFF_AT_LEAST), enabled=True)


def new_generation() -> None:
    """Voids the cache after the database changed behind its back: a restore, or a run without Redis."""
    CacheSwitch.objects.update_or_create(pk=1, defaults={"generation": random_uid()})


def _flip(rows: QuerySet[CacheSwitch], *, enabled: bool) -> None:
    rows.update(enabled=enabled, generation=random_uid(), changed_at=time.time())
