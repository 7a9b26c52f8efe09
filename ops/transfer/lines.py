"""A file's lines, numbered, so that any error can name its own."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.conf import settings

from spaces.errors import ApiError, too_large


class Lines:
    """Iterates over those that are not blank. `number` is that of the one at hand."""

    def __init__(self, stream: IO[bytes]) -> None:
        # Latin-1 passes bytes through: this only splits, at any line ending, and the JSON reader decodes.
        self._text = io.TextIOWrapper(stream, "latin-1")
        self._pushed_back: bytes | None = None
        self.number = 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> bytes:
        if (line := self._pushed_back) is not None:
            self._pushed_back = None
            return line
        while text := self._text.readline(settings.MAX_IMPORT_LINE + 1):
            self.number += 1
            if len(text) > settings.MAX_IMPORT_LINE:
                raise too_large(f"It is longer than {settings.MAX_IMPORT_LINE} bytes. {ONE_A_LINE}")
            line = text.encode("latin-1").removeprefix(b"\xef\xbb\xbf")
            if line and not line.isspace():
                return line
        raise StopIteration

    def peek(self) -> bytes | None:
        self._pushed_back = next(self, None)
        return self._pushed_back

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise at_line(self.number, error) from None


ONE_A_LINE = "The file must be JSON Lines: one whole JSON object on each line."


def at_line(number: int, error: ApiError) -> ApiError:
    if not number or error.status == 503:
        return error
    return ApiError(error.status, error.code, f"Line {number}: {error.message}", error.param)
