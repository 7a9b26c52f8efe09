"""Reading JSON from callers, within the stated limits."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, chain
from typing import Any, TypeVar
from wsgiref.types import WSGIEnvironment

import msgspec
from django.conf import settings

from spaces.errors import ApiError, invalid, too_large

T = TypeVar("T")

# Escaped backslashes and whole pairs are matched so that they are passed over.
SURROGATE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)
NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
BLOCK = 2**16
DEPTH_CHANGE = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
FIELD = re.compile(r"field `([^`]+)`|at `\$\.(\w+)")


def read_body(environ: WSGIEnvironment) -> bytes:
    # Not Django's `request.body`, which is empty for a chunked request.
    limit, declared = settings.MAX_REQUEST_BYTES, environ.get("CONTENT_LENGTH") or ""
    if declared.isdecimal():
        size = int(declared)
        body = environ["wsgi.input"].read(size) if size <= limit else b""
    else:
        body = environ["wsgi.input"].read(limit + 1) if "HTTP_TRANSFER_ENCODING" in environ else b""
        size = len(body)
    if size > limit:
        raise too_large(f"The request is larger than {limit} bytes. Send it in parts.")
    return bytes(body)


def decode(data: bytes | str, kind: type[T], *, envelope: int = 0) -> T:
    """JSON as `kind`. Fields typed `msgspec.Raw` keep their text. `envelope` levels are not nesting."""
    try:
        text = data if isinstance(data, str) else data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise ApiError(400, "invalid_json", f"Byte {error.start} is not UTF-8. Send JSON as UTF-8.") from None
    _check_nesting(text, settings.MAX_NESTING + envelope)
    if "\\ud" in text or "\\uD" in text:
        text = SURROGATE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
    try:
        return _decoder(kind).decode(text)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        field = FIELD.search(str(error))
        raise invalid(f"{error!s:.300}.", field and (field[1] or field[2])[:80]) from None
    except msgspec.DecodeError as error:
        raise ApiError(400, "invalid_json", f"This is not valid JSON: {error}.") from None


def compact(raw: msgspec.Raw) -> str:
    """The value's text without the white space between its tokens."""
    return msgspec.json.format(raw, indent=-1).decode()


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, float_hook=float)


def _check_nesting(text: str, limit: int) -> None:
    if text.count("[") + text.count("{") <= limit:
        return
    depths = accumulate(map(DEPTH_CHANGE.__getitem__, chain.from_iterable(_brackets(text))))
    if any(map(limit.__lt__, depths)):
        raise invalid(f"The JSON is nested more than {settings.MAX_NESTING} deep. Flatten it.")


def _brackets(text: str) -> Iterator[bytes]:
    """Those outside strings, a block at a time, so that a million tiny strings take no more memory."""
    # Once escapes are gone, quotes come in pairs. Most strings hold no bracket, and so end up empty.
    unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    structure, inside = unescaped.translate(None, NOT_STRUCTURE).replace(b'""', b""), 0
    for start in range(0, len(structure), BLOCK):
        parts = structure[start : start + BLOCK].split(b'"')
        yield b"".join(parts[inside::2])
        inside = (inside + len(parts) - 1) % 2
