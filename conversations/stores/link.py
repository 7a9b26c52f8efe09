"""Connections to Redis, without the client's retries: a caller must know when a command may have run."""

import hashlib
import os
import socket
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import hiredis
import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry


class Script:
    """Lua whose ARGV[1] is the run id of the Redis that runs it."""

    def __init__(self, source: str, *, repeatable: bool = True) -> None:
        self.source, self.repeatable = source, repeatable
        self.sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


class Link:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._idle: list[tuple[Any, str]] = []
        os.register_at_fork(after_in_child=self._idle.clear)

    def call(self, *command: Any) -> Any:
        """One command that is safe to send twice."""
        return self._send(None, (), command)

    def run(self, script: Script, keys: Sequence[str], args: Sequence[Any]) -> Any:
        return self._send(script, keys, args)

    def _send(self, script: Script | None, keys: Sequence[str], args: Sequence[Any]) -> Any:
        try:
            connection = self._idle.pop()
        except IndexError:
            return self._exchange(self._connect(), script, keys, args)
        try:
            return self._exchange(connection, script, keys, args)
        except redis.ConnectionError:
            self._idle.clear()  # Redis restarted since these were opened
            if script and not script.repeatable:
                raise
            return self._exchange(self._connect(), script, keys, args)

    def _exchange(
        self, opened: tuple[Any, str], script: Script | None, keys: Sequence[str], args: Sequence[Any]
    ) -> Any:
        connection, run_id = opened
        try:
            if script is None:
                reply = _ask(connection, *args)
            else:
                try:
                    reply = _ask(connection, "EVALSHA", script.sha, len(keys), *keys, run_id, *args)
                except redis.exceptions.NoScriptError:
                    reply = _ask(connection, "EVAL", script.source, len(keys), *keys, run_id, *args)
        except BaseException:
            connection.disconnect()
            raise
        self._idle.append(opened)
        return reply

    def _connect(self) -> tuple[Any, str]:
        connection: Any = _pool(self._timeout).make_connection()
        info = _ask(connection, "INFO", "server").decode()
        _time_out_in_the_kernel(connection._sock, self._timeout)
        return connection, info.partition("run_id:")[2][:12]


def _time_out_in_the_kernel(sock: socket.socket, seconds: float) -> None:
    """Python's own timeout polls before each send and receive, and each poll hands over the GIL."""
    if type(sock) is socket.socket:  # not TLS, which would retry for ever
        limit = struct.pack("ll", int(seconds), 0)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, limit)
        sock.settimeout(None)


def _ask(connection: Any, *command: Any) -> Any:
    connection.send_packed_command([hiredis.pack_command(command)], check_health=False)
    return connection.read_response()


@cache
def _pool(timeout: float) -> redis.ConnectionPool:
    if not settings.REDIS_URL:
        raise redis.ConnectionError("MEMSPACE_REDIS_URL is not set")
    return redis.ConnectionPool.from_url(
        settings.REDIS_URL,
        protocol=2,
        socket_timeout=timeout,
        socket_connect_timeout=timeout,
        retry=Retry(NoBackoff(), 0),
        max_connections=2**31,  # it only makes connections; the link keeps them
    )
