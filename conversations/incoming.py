"""Checks and measures messages before any store is touched."""

from collections.abc import Sequence

import msgspec
from django.conf import settings

from conversations import shapes
from conversations.records import Traits
from spaces import payloads
from spaces.errors import invalid, too_large


class Incoming(msgspec.Struct):
    body: str
    tokens: int
    traits: Traits
    rewinds: str = ""


def prepare(messages: Sequence[msgspec.Raw]) -> list[Incoming]:
    """`messages` come from `payloads.decode`, which has checked their nesting and mended their surrogates."""
    if len(messages) > settings.MAX_BATCH:
        raise too_large(f"A batch holds at most {settings.MAX_BATCH} messages. Send it in parts.", "messages")
    return prepare_all(messages)


def prepare_all(messages: Sequence[msgspec.Raw]) -> list[Incoming]:
    for index, raw in enumerate(messages):
        if len(raw) > settings.MAX_MESSAGE_BYTES:
            limit = settings.MAX_MESSAGE_BYTES
            message = f"messages[{index}] is larger than {limit} bytes. Save it as an artifact."
            raise too_large(message, "messages")
    return [_checked(index, raw) for index, raw in enumerate(messages)]


def measure(body: str, tokens: int | None = None) -> Incoming:
    """`tokens` is the count, if it is known already."""
    reading = shapes.read(shapes.parse(body))
    traits = Traits(
        reading.role,
        reading.shape,
        tuple([call.id for call in reading.calls]),
        tuple([result.id for result in reading.results]),
        reading.signed,
        reading.rigid,
    )
    return Incoming(body, reading.count_tokens() if tokens is None else tokens, traits, reading.rewinds)


def _checked(index: int, raw: msgspec.Raw) -> Incoming:
    try:
        return measure(payloads.compact(raw))
    except msgspec.DecodeError as error:
        example = '{"role": "user", "content": "Hello"}'
        raise invalid(
            f"messages[{index}] must be an object such as {example}: {error}.", "messages"
        ) from None
