import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from celery import shared_task
from django.db.models import Exists, OuterRef, QuerySet

from conversations.stores import sql
from spaces.errors import ApiError
from spaces.models import Space
from workflows import bindings, runs
from workflows.models import Binding, MemoryEntry, Run

SECONDS_A_STEP = 2


@shared_task(name="workflows.sweep")
def sweep() -> None:
    """Removes what has expired. Reads already treat it as gone, so this only frees the room and the text."""
    now = time.time()
    _drain(MemoryEntry.objects.filter(expires_at__lte=now), 1000, lambda rows: rows.delete())
    _drain(Binding.objects.filter(expires_at__lte=now - bindings.GRACE), 1000, lambda rows: rows.delete())
    for space in Space.objects.filter(Exists(Run.objects.filter(space=OuterRef("pk"))), frozen_until__lt=now):
        with suppress(ApiError):  # Redis is down, and the other spaces do not need it
            held = Run.objects.filter(space=space)
            idle = held.filter(finished_at=None, active_at__lte=now - runs.idle_limit(space))
            _drain(idle, 20, partial(_finish, space))
            if ttl := space.effective_idle_ttl:
                _drain(held.filter(finished_at__lte=now - ttl), 100, partial(runs.remove, space))


def _drain(rows: QuerySet[Any], size: int, act: Callable[[QuerySet[Any]], object]) -> None:
    """`act` must take its batch out of `rows`."""
    deadline = time.monotonic() + SECONDS_A_STEP
    while time.monotonic() < deadline and (ids := list(rows.values_list("pk", flat=True)[:size])):
        with sql.batch():
            act(rows.filter(pk__in=ids))


def _finish(space: Space, rows: QuerySet[Run]) -> None:
    for run in rows.select_for_update().defer("context").order_by("id"):
        runs.close(space, run)
