"""Counting for /metrics. A count costs a dictionary update; `ops.monitoring` saves the sums now and then."""

import threading
from collections import defaultdict

Series = tuple[str, ...]  # a name from `ops.monitoring.metrics.COUNTERS`, and then its labels' values

_lock = threading.Lock()
_unsaved: defaultdict[Series, float] = defaultdict(float)


def count(*series: str, by: float = 1) -> None:
    """Labels come from a short, fixed list: never from a user."""
    with _lock:
        _unsaved[series] += by


def take() -> dict[Series, float]:
    with _lock:
        taken = dict(_unsaved)
        _unsaved.clear()
    return taken
