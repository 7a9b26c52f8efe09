"""Drives calls with urllib3. Every client in a process shares its connections."""

import functools
import os
import ssl
import time

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from memspace._wire.protocol import CHUNK, CONNECT_TIMEOUT, Request, Response, Steps, Stream, T, failure
from memspace._wire.settings import Settings
from memspace.errors import ConnectionFailed

IDLE_CONNECTIONS = 64


class Blocking:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def drive(self, steps: Steps[T]) -> T:
        outcome: Response | ConnectionFailed | None = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as done:
                return done.value
            if not isinstance(step, Request):
                time.sleep(step)
                continue
            try:
                outcome = self._send(step)
            except HTTPError as error:
                outcome = failure(self.settings, error, sent=not isinstance(error, ConnectTimeoutError))

    def _send(self, request: Request) -> Response:
        settings, body = self.settings, request.body
        # urllib3 sends under its timeout for connecting.
        connect = settings.timeout if isinstance(body, Stream) else CONNECT_TIMEOUT
        answer = _pool(settings.origin, settings.ssl_context).urlopen(
            request.method,
            request.target,
            body=iter(body.read, b"") if isinstance(body, Stream) else body,
            headers=request.headers,
            timeout=urllib3.Timeout(connect=connect, read=settings.timeout + request.wait),
            retries=False,
            redirect=False,
            assert_same_host=False,
            preload_content=request.sink is None,
        )
        if request.sink is None or answer.status >= 300:
            return Response(answer.status, answer.headers, answer.data)
        with answer:
            for chunk in answer.stream(CHUNK):
                request.sink.write(chunk)
        return Response(answer.status, answer.headers, b"")


@functools.lru_cache(maxsize=32)
def _pool(origin: str, context: ssl.SSLContext | None) -> urllib3.HTTPConnectionPool:
    tls = {"ssl_context": context} if origin.startswith("https:") else {}
    return urllib3.connection_from_url(origin, maxsize=IDLE_CONNECTIONS, **tls)


# A child that kept its parent's sockets could read an answer meant for another process.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
