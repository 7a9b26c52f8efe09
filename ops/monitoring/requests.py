"""Gives each request an id, counts it, and logs it if it failed. This is on the hot paths, so it is lean."""

import itertools
import logging
import re
import secrets
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.urls import URLResolver, get_resolver

from config.logs import request_id
from ops.monitoring import tallies
from spaces.metrics import count

logger = logging.getLogger("memspace.request")

BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
BUCKETS = (*map(str, BOUNDS), "+Inf")
PROBES = ("/healthz", "/readyz", "/metrics")
METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
GIVEN_ID = re.compile(r"[-\w.:=]{1,128}", re.ASCII)


def observed(application: WSGIApplication) -> WSGIApplication:
    prefix, numbers = secrets.token_hex(5), itertools.count(1)
    known, log_all = frozenset(_route_words(get_resolver())), settings.LOG_REQUESTS
    tallies.keep_saving()

    def observe(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began, given = perf_counter(), environ.get("HTTP_X_REQUEST_ID")
        this_id = given if given and GIVEN_ID.fullmatch(given) else f"{prefix}-{next(numbers)}"
        request_id.set(this_id)

        def start(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            seconds, code = perf_counter() - began, status[:3]
            call, method = _call(environ["PATH_INFO"], known), environ["REQUEST_METHOD"]
            method = method if method in METHODS else "OTHER"
            count("requests", call, method, code, BUCKETS[bisect_left(BOUNDS, seconds)])
            count("request_seconds", call, by=seconds)
            if log_all or code >= "500":
                _log(method, call, int(code), seconds)
            return start_response(status, [*headers, ("X-Request-Id", this_id)], *error)

        return application(environ, start)

    return observe


def _call(path: str, known: frozenset[str]) -> str:
    """One word of our own for the path, whose other parts may be a user's."""
    if not path.startswith("/api/v1/"):
        return path[1:] if path in PROBES else "console"
    parts = path.split("/", 6)
    word = parts[5] if len(parts) > 5 and parts[3] == "spaces" else parts[3]
    return word if word in known else "other"


def _route_words(resolver: URLResolver) -> Iterator[str]:
    for each in resolver.url_patterns:
        yield from filter(str.isalpha, str(each.pattern).split("/"))
        if isinstance(each, URLResolver):
            yield from _route_words(each)


def _log(method: str, call: str, status: int, seconds: float) -> None:
    fields = {"method": method, "call": call, "status": status, "ms": round(seconds * 1000, 1)}
    logger.log(logging.ERROR if status >= 500 else logging.INFO, "Request", extra={"fields": fields})
