"""Objects as files in the data folder, where every process sees them."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings

from artifacts.storage.base import CHUNK, Source, Storage
from spaces.errors import unavailable


class DiskStorage(Storage):
    def __init__(self, root: Path, *, durable: bool) -> None:
        self._root, self._durable = root, durable

    def write(self, token: str, source: Source) -> None:
        path, draft = self._paths(token)
        with _usable():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                while chunk := source.read(CHUNK):
                    file.write(chunk)
            if self._durable:
                _sync(draft)
            draft.rename(path)
            if self._durable:
                # Up to the data folder: another upload may have made these and not yet synced them.
                for folder in path.parents[:4]:
                    _sync(folder)

    def open(self, token: str, size: int) -> IO[bytes] | None:
        path = self.path(token)
        with _usable():
            try:
                return path.open("rb") if path.stat().st_size == size else None
            except FileNotFoundError:
                return None

    def remove(self, token: str) -> None:
        with _usable(), self._removing():
            for path in reversed(self._paths(token)):  # the draft first, which may be renamed meanwhile
                path.unlink(missing_ok=True)

    def close_down(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def path(self, token: str) -> Path:
        return self._paths(token)[0]

    @contextmanager
    def _removing(self) -> Iterator[None]:
        with _removal_lock() as lock:
            try:
                if self._durable:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise unavailable("A backup is copying the artifacts. Try again when it is done.") from None
            yield

    def _paths(self, token: str) -> tuple[Path, Path]:
        """The object, and its draft."""
        folder = self._root / token[:2]
        return folder / token, folder / f".{token}"


@contextmanager
def removals_held() -> Iterator[None]:
    """Keeps every object in place for a backup. The sweep removes afterwards what was deleted meanwhile."""
    with _removal_lock() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _removal_lock() -> IO[str]:
    return (settings.DATA_DIR / ".artifacts.lock").open("a")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _usable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unavailable(f"The server's folder for artifacts cannot be used: {error.strerror}.") from None
