"""When two messages are the same one, however a client has written it out again."""

import hashlib
from typing import Any, NamedTuple

import msgspec

from conversations import shapes
from conversations.records import Entry
from conversations.shapes.reading import MEDIA_PARTS, as_text, objects


class Likeness(NamedTuple):
    role: str
    call_ids: tuple[str, ...]
    content: bytes | None  # a digest; None for a redacted message, which could have said anything

    def fits(self, sent: "Likeness") -> bool:
        return self[:2] == sent[:2] and self.content in (None, sent.content)


def of_message(body: str | msgspec.Raw) -> Likeness:
    """Leaves out what SDKs drop, add or respell: nulls, extra fields, the form of content, JSON's spacing."""
    message = shapes.parse(body)
    reading = shapes.read(message)
    parts = objects(message.get("content")) if reading.media else ()
    said = (
        reading.text.strip(),
        [(call.name, _parsed(call.arguments)) for call in reading.calls],
        [result.text.strip() for result in reading.results],
        [part for part in parts if as_text(part.get("type")) in MEDIA_PARTS],
    )
    ids = (*(call.id for call in reading.calls), *(result.id for result in reading.results))
    digest = hashlib.blake2b(msgspec.json.encode(said, order="sorted"), digest_size=16).digest()
    return Likeness(reading.role, ids, digest)


def of_entry(entry: Entry) -> Likeness:
    traits = entry.traits
    if traits.redacted:
        return Likeness(traits.role, (*traits.calls, *traits.answers), None)
    return of_message(entry.body)


def _parsed(arguments: str) -> Any:
    try:
        return msgspec.json.encode(msgspec.json.decode(arguments or "{}"), order="sorted")
    except (msgspec.DecodeError, RecursionError):
        return arguments
