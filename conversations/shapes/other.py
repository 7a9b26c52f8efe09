"""An item of no known shape: kept, counted and shown as JSON."""

from conversations.shapes.reading import Message, Reading, Result, as_text

NAME = "other"


def matches(message: Message) -> bool:
    return True


def read(message: Message) -> Reading:
    return Reading(NAME, "other", as_text(message))


def write(reading: Reading, like: Message) -> Message:
    return {"role": "user", "content": reading.text}


def answer(call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
    return results
