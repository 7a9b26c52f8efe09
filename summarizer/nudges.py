"""Tells Celery that a fold is due. A thread of its own does it, so a slow broker never delays a write."""

import logging
import os
import queue
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any

from celery import current_app
from django.dispatch import receiver

from conversations.signals import fold_due
from spaces.models import Space

logger = logging.getLogger(__name__)

FOLD = "summarizer.fold"
PAUSE = 0.05
LONGEST_COUNTDOWN = 30  # the sweep sees to later retries

Nudge = tuple[int, str, float]


@receiver(fold_due)
def nudge(space: Space, key: str, delay: float, **kwargs: Any) -> None:
    if delay <= LONGEST_COUNTDOWN:
        with suppress(queue.Full):
            _outbox(os.getpid()).put_nowait((space.pk, key, delay))


@cache
def _outbox(pid: int) -> "queue.Queue[Nudge]":
    outbox: queue.Queue[Nudge] = queue.Queue(10_000)
    threading.Thread(target=_send_forever, args=(outbox,), name="nudges", daemon=True).start()
    return outbox


def _send_forever(outbox: "queue.Queue[Nudge]") -> None:
    while True:
        batches: dict[tuple[int, float], list[str]] = defaultdict(list)
        for space_id, key, delay in [outbox.get(), *(outbox.get() for _ in range(outbox.qsize()))]:
            batches[space_id, round(delay, 1)].append(key)
        try:
            for (space_id, delay), keys in batches.items():
                current_app.send_task(FOLD, (space_id, keys), countdown=delay or None, retry=False)
        except Exception as error:
            logger.warning("The broker is unreachable, so folds wait for the sweep: %s", type(error).__name__)
        time.sleep(PAUSE)  # under load, what arrives meanwhile goes in one message
