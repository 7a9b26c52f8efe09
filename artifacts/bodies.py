"""A request's body as a stream whose early end is an error.

Granian ends a chunked body that broke off just as it ends a whole one, and does not say which socket is ours.
But it keeps that socket until we answer, while it closes any other that was hung up within moments. So a body
is whole unless a hung-up socket stays. Taking another's for ours costs a retry, and never a truncated file.
"""

import io
import os
import select
import socket
import time
from contextlib import suppress
from wsgiref.types import WSGIEnvironment

from artifacts.storage import Readable

HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)  # on Linux, a socket that never connected has POLLHUP
LINGERING = 0.5  # seconds


def of(environ: WSGIEnvironment) -> tuple[Readable, int | None]:
    """The stream, and its length if that was declared."""
    if "HTTP_TRANSFER_ENCODING" in environ:
        return _Chunked(environ["wsgi.input"], int(environ["SERVER_PORT"])), None
    length = environ.get("CONTENT_LENGTH") or ""
    return (environ["wsgi.input"], int(length)) if length.isdecimal() else (io.BytesIO(), 0)


class _Chunked:
    def __init__(self, stream: Readable, port: int) -> None:
        self._stream, self._port = stream, port

    def read(self, size: int, /) -> bytes:
        if part := self._stream.read(size):
            return part
        suspects, deadline = _hung_up(self._port), time.monotonic() + LINGERING
        while suspects:
            if time.monotonic() > deadline:
                raise ConnectionAbortedError
            time.sleep(0.01)
            suspects &= _hung_up(self._port)
        return b""


def _hung_up(port: int) -> set[int]:
    """The inodes of this process's connections on `port` that the other side has closed."""
    poller, found = select.poll(), set()
    for name in os.listdir("/dev/fd"):
        poller.register(int(name), HUNG_UP)
    for descriptor, events in poller.poll(0):
        with suppress(OSError):  # it is no socket, or was closed meanwhile
            if events & HUNG_UP and (inode := _inode_if_on(port, descriptor)) is not None:
                found.add(inode)
    return found


def _inode_if_on(port: int, descriptor: int) -> int | None:
    connection = socket.socket(fileno=descriptor)
    try:
        address = connection.getsockname()
        return os.fstat(descriptor).st_ino if isinstance(address, tuple) and address[1] == port else None
    finally:
        connection.detach()  # it is the server's to close
