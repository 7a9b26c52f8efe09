"""A request's body as a stream whose early end is an error.

Granian ends a chunked body that broke off just as it ends a whole one, and does not say which socket is ours.
But it keeps that socket until we answer, while it closes any other that was hung up within moments. So a body
is whole unless a hung-up socket stays. Taking another's for ours costs a retry, and never a truncated file.
"""

import io
import os
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from wsgiref.types import WSGIEnvironment

from artifacts.storage import Readable

HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)  # on Linux, a socket that never connected has POLLHUP
BYTES_RECEIVED = slice(128, 136)  # of Linux's `struct tcp_info`
# Seconds. The first upload to see a socket is nearly always its owner, so the others outwait that one.
FIRST_WAITS, OTHERS_WAIT = 0.5, 3

_seen: set[int] = set()
_looking = threading.Lock()


def of(environ: WSGIEnvironment) -> tuple[Readable, int | None]:
    """The stream, and its length if that was declared."""
    if "HTTP_TRANSFER_ENCODING" in environ:
        return _Chunked(environ["wsgi.input"], int(environ["SERVER_PORT"])), None
    length = environ.get("CONTENT_LENGTH") or ""
    return (environ["wsgi.input"], int(length)) if length.isdecimal() else (io.BytesIO(), 0)


class _Chunked:
    def __init__(self, stream: Readable, port: int) -> None:
        self._stream, self._port, self._size = stream, port, 0

    def read(self, size: int, /) -> bytes:
        if part := self._stream.read(size):
            self._size += len(part)
            return part
        deadlines = self._suspects()
        while deadlines:
            if time.monotonic() > min(deadlines.values()):
                raise ConnectionAbortedError
            time.sleep(0.01)
            deadlines = {inode: deadlines[inode] for inode in deadlines.keys() & _hung_up(self._port).keys()}
        return b""

    def _suspects(self) -> dict[int, float]:
        """The sockets that may be ours, each with the time by which it must have gone."""
        with _looking:
            found, now = _hung_up(self._port), time.monotonic()
            deadlines = {
                inode: now + (OTHERS_WAIT if inode in _seen else FIRST_WAITS)
                for inode, received in found.items()
                if not 0 < received < self._size
            }
            _seen.intersection_update(found)
            _seen.update(deadlines)
        return deadlines


def _hung_up(port: int) -> dict[int, int]:
    """This process's hung-up connections on `port`, by inode, each with its bytes received or 0."""
    poller, found = select.poll(), {}
    for name in os.listdir("/dev/fd"):
        poller.register(int(name), HUNG_UP)
    for descriptor in (descriptor for descriptor, events in poller.poll(0) if events & HUNG_UP):
        with suppress(OSError):  # it is no socket, or was closed meanwhile
            connection = socket.socket(fileno=descriptor)
            try:
                if connection.getsockname()[1:2] == (port,):
                    found[os.fstat(descriptor).st_ino] = _received(connection)
            finally:
                connection.detach()  # it is the server's to close
    return found


def _received(connection: socket.socket) -> int:
    if sys.platform != "linux":
        return 0
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, BYTES_RECEIVED.stop)
    return int.from_bytes(info[BYTES_RECEIVED], sys.byteorder)
