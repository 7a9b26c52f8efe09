import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO, Protocol

from django.conf import settings

from spaces.errors import ApiError, too_large

CHUNK = 256 * 2**10


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Source:
    """An upload's bytes, counted, hashed and held to their limit as a storage reads them."""

    def __init__(self, stream: Readable, declared: int | None, on_progress: Callable[[], None]) -> None:
        self._stream, self._declared, self._on_progress = stream, declared, on_progress
        self.size, self.hash, self.finished = 0, hashlib.sha256(), False
        _check_size(declared or 0)

    def tell(self) -> int:
        return self.size

    def read(self, size: int) -> bytes:
        """Gives fewer than `size` bytes only at the end."""
        parts = []
        while size and not self.finished:
            parts.append(self._next(min(size, CHUNK)))
            size -= len(parts[-1])
        return b"".join(parts)

    def _next(self, size: int) -> bytes:
        try:
            part = self._stream.read(size)
        except OSError:
            raise self._cut_off() from None
        self.size += len(part)
        _check_size(self.size)
        if not part and self._declared not in (None, self.size):
            raise self._cut_off()
        self.finished = not part
        self.hash.update(part)
        self._on_progress()
        return part

    def _cut_off(self) -> ApiError:
        return ApiError(
            408, "incomplete_upload", f"The upload broke off at {self.size} bytes. Send it again."
        )


def _check_size(size: int) -> None:
    if size > settings.MAX_ARTIFACT_BYTES:
        raise too_large(f"An artifact is at most {settings.MAX_ARTIFACT_BYTES} bytes. Save it in parts.")


class Storage(ABC):
    """One space's objects. Each is written once, and a failure is an `ApiError` that names its cause."""

    # Whether an object exists only once all of its source has been read.
    whole_or_nothing = False

    @abstractmethod
    def write(self, token: str, source: Source) -> None: ...

    @abstractmethod
    def open(self, token: str, size: int) -> IO[bytes] | None:
        """None unless the whole object is there."""

    @abstractmethod
    def remove(self, token: str) -> None:
        """Silent if there is no such object."""

    def close_down(self) -> None:  # noqa: B027
        """Removes what is left once the space's last object has gone."""
