"""Google ADK events, with snake_case or camelCase field names."""

from typing import Any

from conversations.shapes.reading import (
    Call,
    Message,
    Reading,
    Result,
    as_object,
    as_text,
    field,
    objects,
    only,
)

NAME = "adk"
IDENTITY = ("id", "invocation_id", "invocationId", "author", "timestamp", "branch")
REWIND = ("rewind_before_invocation_id", "rewindBeforeInvocationId")


def matches(message: Message) -> bool:
    if "author" not in message or "role" in message:
        return False
    return "parts" in field(message, "content") or bool(
        only(message, "actions", "invocation_id", "invocationId")
    )


def read(message: Message) -> Reading:
    author = as_text(message["author"])
    reading = Reading(NAME, "user" if author == "user" else "assistant")
    reading.name = "" if author == "user" else author
    reading.invocation = as_text(_either(message, "invocation_id", "invocationId"))
    reading.rewinds = as_text(_either(field(message, "actions"), *REWIND))
    parts, texts = _parts(message), []
    for part in parts:
        if isinstance(call := _either(part, "function_call", "functionCall"), dict):
            reading.calls.append(
                Call(_pairing_id(call), as_text(call.get("name")), as_text(call.get("args")))
            )
        elif isinstance(result := _either(part, "function_response", "functionResponse"), dict):
            text = as_text(result.get("response"))
            reading.results.append(Result(_pairing_id(result), text, as_text(result.get("name"))))
        elif _either(part, "inline_data", "inlineData") or _either(part, "file_data", "fileData"):
            reading.media += 1
        elif part.get("thought"):
            reading.thinking += as_text(part.get("text"))
        else:
            texts.append(as_text(part.get("text", part)))
    reading.text = "\n".join(texts)
    if reading.results:
        reading.role = "tool"
    elif reading.calls:
        reading.role = "assistant"
    elif not parts:
        reading.role = "event"
    return reading


def write(reading: Reading, like: Message) -> Message:
    event = {"author": "user"} | only(like, *IDENTITY)
    if reading.role == "event":
        return event | {"actions": only(field(like, "actions"), *REWIND)}
    parts: list[Message] = [{"text": reading.text}] if reading.text else []
    parts += [{"function_call": _named(call) | {"args": as_object(call.arguments)}} for call in reading.calls]
    parts += [
        {"function_response": _named(result) | {"response": as_object(result.text)}}
        for result in reading.results
    ]
    return event | {"content": {"role": "model" if reading.role == "assistant" else "user", "parts": parts}}


def answer(call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
    if not stubs:
        return results
    like = only(call, *IDENTITY) | {"id": f"{as_text(call.get('id'))}-stub"}
    return [*results, write(Reading(NAME, "tool", results=stubs), like)]


def _parts(message: Message) -> list[Message]:
    return objects(field(message, "content").get("parts"))


def _either(message: Message, snake: str, camel: str) -> Any:
    return message.get(snake) or message.get(camel)


def _pairing_id(function: Message) -> str:
    # Gemini may leave ids out, and then pairs by name.
    return as_text(function.get("id") or function.get("name"))


def _named(part: Call | Result) -> Message:
    return {"name": part.name} if part.id == part.name else {"id": part.id, "name": part.name}
