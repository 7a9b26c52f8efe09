"""Adds each process's counts to the database, so that any web server can report them for all."""

import logging
import os
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

from django.db import Error, connection, transaction

from ops.models import Tally
from spaces import database, metrics

logger = logging.getLogger(__name__)

SAVE_EVERY = 5
# One statement a series: the ORM's upsert can replace a value, but cannot add to it.
ADD = (
    "INSERT INTO ops_tally (series, value) VALUES (%s, %s) "
    "ON CONFLICT (series) DO UPDATE SET value = ops_tally.value + excluded.value"
)
SWEEP = "summarizer.sweep"
LAST_SWEEP = "last_sweep"


def save() -> None:
    taken = metrics.take()
    if not taken:
        return
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            # In one order everywhere, or two processes could deadlock.
            cursor.executemany(ADD, sorted((" ".join(series), value) for series, value in taken.items()))
    except Error:
        logger.debug("Metrics wait for the database")
        for series, value in taken.items():
            metrics.count(*series, by=value)
    finally:
        database.release()


def keep_saving() -> None:
    _start_saver(os.getpid())


@cache
def _start_saver(pid: int) -> None:
    """Once for each process: a fork does not inherit the thread."""

    def run() -> None:
        while True:
            save()
            time.sleep(SAVE_EVERY)

    threading.Thread(target=run, name="metrics", daemon=True).start()


def totals() -> dict[metrics.Series, float]:
    return {tuple(series.split(" ")): value for series, value in Tally.objects.values_list("series", "value")}


def note_sweep(sender: Any, **kwargs: Any) -> None:
    """Receives Celery's `task_success`."""
    if sender.name == SWEEP:
        with suppress(Error):
            Tally(LAST_SWEEP, time.time()).save()


def last_sweep() -> float:
    """When the scheduler, the broker and a worker were last seen to work together. 0 is never."""
    return Tally.objects.filter(series=LAST_SWEEP).values_list("value", flat=True).first() or 0
