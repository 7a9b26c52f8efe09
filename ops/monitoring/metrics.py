"""The Prometheus metrics. They cover the whole installation, whichever web server is asked."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ops.monitoring import health, tallies
from ops.monitoring.requests import BUCKETS
from spaces.metrics import Series

# What `spaces.metrics.count` may count: a description, and the labels in order.
COUNTERS = {
    "requests": ("Requests answered.", ("call", "method", "status")),
    "folds": ("Folds saved.", ()),
    "fold_failures": ("Folds that failed, to be tried again.", ()),
    "model_calls": ("Calls to a summarizing model.", ()),
    "model_tokens": ("Tokens sent to and received from summarizing models.", ("direction",)),
}


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        tallies.save()
        totals = tallies.totals()
        yield from (_counter(name, totals) for name in COUNTERS)
        yield _durations(totals)
        yield from _gauges()


def exposition() -> bytes:
    return generate_latest(Installation())


def _counter(name: str, totals: dict[Series, float]) -> Metric:
    description, labels = COUNTERS[name]
    sums: defaultdict[Series, float] = defaultdict(float, {} if labels else {(): 0})
    for series, value in totals.items():
        if series[0] == name:
            sums[series[1 : len(labels) + 1]] += value
    family = CounterMetricFamily(f"memspace_{name}", description, labels=labels)
    for values, total in sorted(sums.items()):
        family.add_metric(values, total)
    return family


def _durations(totals: dict[Series, float]) -> Metric:
    """A request's series ends with its bucket, so that one count serves both metrics."""
    calls: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for series, value in totals.items():
        if series[0] == "requests":
            calls[series[1]][series[-1]] += int(value)
    family = HistogramMetricFamily(
        "memspace_request_duration_seconds", "Time until the answer began.", labels=["call"]
    )
    for call, counts in sorted(calls.items()):
        buckets = list(zip(BUCKETS, accumulate(counts[bucket] for bucket in BUCKETS), strict=True))
        family.add_metric([call], buckets, totals.get(("request_seconds", call), 0))
    return family


def _gauges() -> Iterator[Metric]:
    backlog = health.backlog()
    gauges = {
        "fold_backlog": ("Conversations with a fold waiting, under way or to be retried.", backlog.size),
        "fold_backlog_age_seconds": ("How long the oldest of them has waited.", backlog.age),
        "last_sweep_age_seconds": ("Time since a worker ran the sweep.", time.time() - tallies.last_sweep()),
    }
    if (redis_up := health.redis_answers()) is not None:
        gauges["redis_up"] = ("Whether Redis answers.", redis_up)
    for name, (description, value) in gauges.items():
        yield GaugeMetricFamily(f"memspace_{name}", description, value)
