"""Recognizes a message by its shape. Each module reads one shape, and writes it for repairs."""

from typing import Protocol

import msgspec

from conversations.shapes import adk, anthropic, chat, other, responses
from conversations.shapes.reading import Call, Message, Reading, Result, Role

__all__ = ["SHAPES", "Call", "Message", "Reading", "Result", "Role", "note", "parse", "read", "write"]


class Shape(Protocol):
    NAME: str

    def matches(self, message: Message) -> bool: ...

    def read(self, message: Message) -> Reading: ...

    def write(self, reading: Reading, like: Message) -> Message:
        """A message that says only what `reading` does, with the ids of `like`."""

    def answer(self, call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
        """The messages that must follow `call`: its real results, and stubs for those that never came."""


IN_ORDER: tuple[Shape, ...] = (adk, anthropic, responses, chat, other)
SHAPES = {shape.NAME: shape for shape in IN_ORDER}

parse = msgspec.json.Decoder(Message, float_hook=float).decode


def read(message: Message) -> Reading:
    if len(message) == 2 and type(message.get("content")) is str and chat.matches(message):
        return chat.read(message)  # the commonest message skips the other shapes' checks
    return next(shape for shape in IN_ORDER if shape.matches(message)).read(message)


def write(reading: Reading, like: Message) -> Message:
    return SHAPES[reading.shape].write(reading, like)


def note(text: str, shape: str) -> Message:
    """Text of our own as a user message that fits a conversation of that shape."""
    return write(Reading(adk.NAME if shape == adk.NAME else chat.NAME, "user", text), {})
