"""Passes server-sent events on as they come, and has the reply recorded before its end goes out."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from django.conf import settings

from conversations.shapes.reading import objects
from gateway.deltas import Assembly
from gateway.upstream import failed
from spaces.responses import as_api_error

DONE = b"data: [DONE]\n\n"


def event(data: Any) -> bytes:
    return b"data: " + msgspec.json.encode(data) + b"\n\n"


def relay(pieces: Iterable[bytes], record: Callable[[bytes], None]) -> Iterator[bytes]:
    """Ends with [DONE] if the reply was recorded, and with an error event if it was not."""
    try:
        yield from _relay(pieces, record)
    except Exception as error:
        yield event(as_api_error(error).body())


def _relay(pieces: Iterable[bytes], record: Callable[[bytes], None]) -> Iterator[bytes]:
    assembly, held, done = Assembly(), bytearray(), False
    for text, data in _events(pieces):
        if done := data == b"[DONE]":
            break
        chunk = _chunk(data)
        if _is_failure(chunk):
            yield text
            return
        going_on = assembly.add(chunk)
        held += text
        if assembly.size + len(held) > settings.MAX_REQUEST_BYTES:
            raise failed(f"The provider's reply is larger than {settings.MAX_REQUEST_BYTES} bytes.")
        # A caller may act on finish_reason without waiting for [DONE], so that waits for the record too.
        if going_on or not assembly.finish_reason:
            yield bytes(held)
            held.clear()
    if not (assembly.finish_reason or (done and assembly.begun)):
        raise failed("The provider's stream ended before its reply did.")
    record(assembly.completion())
    yield bytes(held) + DONE


def _events(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each event as it was sent, and its data."""
    text, data = bytearray(), list[bytes]()
    for line in _lines(pieces):
        text += line
        if len(text) > settings.MAX_REQUEST_BYTES:
            raise failed("The provider's stream holds an event with no end.")
        if line.startswith(b"data:"):
            data.append(line[5:].strip())
        elif not line.strip():
            yield bytes(text), b"\n".join(data)
            text, data = bytearray(), []
    if data == [b"[DONE]"]:
        yield bytes(text), data[0]


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unended = bytearray()
    for piece in pieces:
        *ended, rest = piece.split(b"\n")
        for line in ended:
            yield bytes(unended) + line + b"\n"
            unended.clear()
        unended += rest
        if len(unended) > settings.MAX_REQUEST_BYTES:
            break
    if unended:
        yield bytes(unended)


def _chunk(data: bytes) -> dict[str, Any]:
    try:
        # Unlike msgspec, this takes half an emoji, as a model that is cut between tokens may send.
        chunk = json.loads(data or b"{}")
    except (ValueError, RecursionError):
        raise failed("The provider's stream holds an event that is not JSON.") from None
    return chunk if isinstance(chunk, dict) else {}


def _is_failure(chunk: dict[str, Any]) -> bool:
    reasons = [choice.get("finish_reason") for choice in objects(chunk.get("choices"))]
    return bool(chunk.get("error")) or "error" in reasons
