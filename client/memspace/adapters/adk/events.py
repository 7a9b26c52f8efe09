"""Stored messages as ADK events."""

from google.adk.events import Event
from google.genai import types

from memspace._wire.protocol import to_json
from memspace.adapters._history import text_of
from memspace.types import Message

_PART, _CONTENT = types.Part(), types.Content()


def event_of(message: Message) -> Event:
    if "author" not in message:  # written by another way than ADK
        role = "model" if message.get("role") == "assistant" else "user"
        text = text_of(message.get("content")) or to_json(message).decode()
        return Event(author=role, content=_text_content(role, text))
    match message.get("content"):
        case {"role": str(role), "parts": [{"text": str(text), **more}], **other} if not (more or other):
            return Event.model_validate(message | {"content": _text_content(role, text)})
    return Event.model_validate(message)


def _text_content(role: str, text: str) -> types.Content:
    """Copies, because validating a part and its content is two fifths of the cost of loading an event."""
    return _CONTENT.model_copy(update={"role": role, "parts": [_PART.model_copy(update={"text": text})]})
