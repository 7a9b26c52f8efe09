"""What a message says, in terms that are the same for every shape."""

import re
from typing import Any, Literal

import msgspec

from conversations import tokens

Message = dict[str, Any]

# "event" is bookkeeping that no model sees; "other" is an item of no known shape.
Role = Literal["system", "user", "assistant", "tool", "reasoning", "event", "other"]

MEDIA_PARTS = frozenset(
    {"image_url", "input_image", "image", "input_audio", "audio", "file", "input_file", "document"}
)
BASE64 = re.compile(r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{256,}={0,2}")


class Call(msgspec.Struct):
    id: str
    name: str
    arguments: str


class Result(msgspec.Struct):
    id: str
    text: str
    name: str = ""


class Reading(msgspec.Struct):
    shape: str
    role: Role
    text: str = ""
    name: str = ""
    calls: list[Call] = []
    results: list[Result] = []
    media: int = 0
    thinking: str = ""
    signed: bool = False  # holds thinking that is valid only after the prefix it was made under
    rigid: bool = False  # its shape cannot rebuild it, so a repair has to turn it into text
    invocation: str = ""
    rewinds: str = ""  # the invocation that this message undoes, with all that came after it

    def full_text(self) -> str:
        """Everything readable but thinking: the text, each call with its arguments, and each result."""
        if not (self.calls or self.results):
            return self.text
        calls = [f"{call.name}({call.arguments})" for call in self.calls]
        return "\n".join(filter(None, [*(result.text for result in self.results), self.text, *calls]))

    def count_tokens(self) -> int:
        parts = len(self.calls) + max(len(self.results), 1)
        total = tokens.count(self.full_text()) + parts * tokens.MESSAGE_OVERHEAD
        for extra in (self.name, self.thinking):
            if extra:
                total += tokens.count(extra)
        return total + self.media * tokens.MEDIA_COST


def as_text(value: Any) -> str:
    """A string as it is, null as nothing, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else msgspec.json.encode(value).decode()


def as_object(text: str) -> Message:
    """Arguments or a response for the shapes that hold them as an object."""
    try:
        return msgspec.json.decode(text, type=Message)
    except msgspec.DecodeError:
        return {"text": text}


def objects(value: Any) -> list[Message]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def field(message: Message, name: str) -> Message:
    value = message.get(name)
    return value if isinstance(value, dict) else {}


def content_of(content: Any) -> tuple[str, int]:
    """The text of a string or a list of typed parts, and how many images and files it holds."""
    if not isinstance(content, list):
        return as_text(content), 0
    texts, media = [], 0
    for part in content:
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif field(part, "source").get("type") == "text":
            texts.append(as_text(part["source"].get("data")))
        elif as_text(part.get("type")) in MEDIA_PARTS:
            media += 1
        else:
            texts.append(as_text(part.get("text", part.get("refusal", part))))
    return "\n".join(texts), media


def without_base64(text: str) -> str:
    return BASE64.sub("[binary data]", text)


def only(message: Message, *names: str) -> Message:
    return {name: message[name] for name in names if name in message}
