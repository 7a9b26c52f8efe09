"""Requests, answers and retries, with no I/O."""

import email.utils
import functools
import io
import json
import os
import random
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import IO, Any, TypeVar
from urllib.parse import quote

import msgspec

from memspace import errors
from memspace._wire.settings import Settings

T = TypeVar("T")

CHUNK = 1 << 18
CONNECT_TIMEOUT = 5
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8
LONGEST_RETRY_AFTER = 60
REFUSED_UNREAD = (408, 429, 503)
MAY_HAVE_ACTED = (500, 502, 504)


class Stream:
    """A caller's file, with the place that a retry goes back to."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.start = file.tell() if file.seekable() else None
        self.touched = False

    def read(self) -> bytes:
        self.touched = True
        return self.file.read(CHUNK)

    def write(self, chunk: bytes) -> None:
        self.touched = True
        self.file.write(chunk)

    def rewind(self) -> bool:
        if self.start is not None:
            self.file.seek(self.start)
        return self.start is not None or not self.touched


@dataclass(slots=True)
class Request:
    method: str
    target: str  # path and query, already encoded
    headers: dict[str, str]
    body: bytes | Stream | None = None
    sink: Stream | None = None  # takes the body of a successful answer
    wait: float = 0  # how long the server was asked to hold its answer

    def attach(self, body: bytes | IO[bytes]) -> None:
        """A large body goes in chunks, so that the timeout limits a stall and not the whole upload."""
        if isinstance(body, io.TextIOBase | str):
            raise TypeError("The content must be bytes, or a file opened in binary mode.")
        if isinstance(body, bytes) and len(body) <= CHUNK:
            self.body = body
            return
        self.body = stream = Stream(
            io.BytesIO(body) if isinstance(body, bytes | bytearray | memoryview) else body
        )
        if stream.start is not None:
            stream.file.seek(0, os.SEEK_END)
            self.headers["Content-Length"] = str(stream.file.tell() - stream.start)
            stream.rewind()

    @property
    def repeatable(self) -> bool:
        return self.method in ("GET", "PATCH") or "Idempotency-Key" in self.headers


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def parse(self, kind: type[T]) -> T:
        try:
            return _decoder(kind).decode(self.body)  # type: ignore[arg-type]
        except msgspec.DecodeError as error:
            message = f"The answer is not what Memspace sends ({error}). Check the server's URL."
            raise errors.APIError(message, self.status, "unexpected_answer") from None


# A float asks for a pause of that many seconds.
Steps = Generator[Request | float, Any, T]


def exchange(request: Request, settings: Settings) -> Steps[Response]:
    """Send until the request succeeds, or fails in a way that sending it again cannot mend."""
    attempt = 0
    while True:
        outcome = yield request
        if isinstance(outcome, Response):
            if outcome.status < 300:
                return outcome
            outcome = _refusal(outcome)
        pause = _pause_before_retry(request, outcome, attempt)
        streams = [stream for stream in (request.body, request.sink) if isinstance(stream, Stream)]
        if pause is None or attempt >= settings.retries or not all(stream.rewind() for stream in streams):
            raise outcome
        yield pause
        attempt += 1


def failure(settings: Settings, cause: BaseException, *, sent: bool) -> errors.ConnectionFailed:
    reason = str(cause) or type(cause).__name__
    error = errors.ConnectionFailed(f"No answer from Memspace at {settings.origin}: {reason}", sent)
    error.__cause__ = cause
    return error


def _pause_before_retry(
    request: Request, error: errors.APIError | errors.ConnectionFailed, attempt: int
) -> float | None:
    backoff = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.75, 1)
    if isinstance(error, errors.ConnectionFailed):
        return backoff if request.repeatable or not error.sent else None
    if not (error.status in REFUSED_UNREAD or (error.status in MAY_HAVE_ACTED and request.repeatable)):
        return None
    if error.retry_after is None:
        return backoff
    return error.retry_after if error.retry_after <= LONGEST_RETRY_AFTER else None


class _Detail(msgspec.Struct):
    message: str
    code: str = ""
    param: str | None = None


class _Envelope(msgspec.Struct):
    error: _Detail


def _refusal(response: Response) -> errors.APIError:
    kind, after = errors.for_status(response.status), _retry_after(response.headers.get("Retry-After", ""))
    try:
        detail = _decoder(_Envelope).decode(response.body).error
    except msgspec.DecodeError:
        # Adapters read NotFound as "no such conversation", which another server's 404 does not mean.
        kind = errors.APIError if kind is errors.NotFound else kind
        message = f"HTTP {response.status}, and not from Memspace's API. Check the server's URL."
        detail = _Detail(message, "unexpected_answer")
    return kind(detail.message, response.status, detail.code, detail.param, after)


def _retry_after(header: str) -> float | None:
    try:
        return max(0.0, float(header))
    except ValueError:
        date = email.utils.parsedate_tz(header)
        return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else None


@functools.cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, float_hook=float)


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # a reply as the OpenAI or Anthropic SDK hands it over
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A value of type {type(value).__name__} cannot be sent as JSON.")


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_as_builtin)
    except UnicodeEncodeError:
        # A lone surrogate has no UTF-8 form. Escaped, it reaches the server, which stores U+FFFD.
        return json.dumps(msgspec.to_builtins(value, enc_hook=_as_builtin)).encode()


def escape(text: str) -> str:
    return quote(text, safe="", errors="surrogatepass")


def query_string(params: Mapping[str, Any]) -> str:
    pairs = (
        f"{escape(name)}={escape(str(value).lower() if isinstance(value, bool) else str(value))}"
        for name, value in params.items()
        if value is not None
    )
    return "&".join(pairs)
