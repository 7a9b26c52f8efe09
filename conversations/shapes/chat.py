"""OpenAI Chat Completions messages, and the plain `role` and `content` that other shapes share."""

from conversations.shapes.reading import (
    Call,
    Message,
    Reading,
    Result,
    Role,
    as_text,
    content_of,
    field,
    objects,
    only,
)

NAME = "chat"
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}


def matches(message: Message) -> bool:
    return as_text(message.get("role")) in ROLES and "parts" not in message


def read(message: Message) -> Reading:
    text, media = content_of(message.get("content"))
    name = as_text(message.get("name"))
    reading = Reading(NAME, ROLES[message["role"]], media=media)
    if reading.role == "tool":
        # The older `function` role pairs by name.
        reading.rigid = message["role"] == "function"
        reading.results = [
            Result(name if reading.rigid else as_text(message.get("tool_call_id")), text, name)
        ]
        return reading
    reading.text, reading.name = text or as_text(message.get("refusal")), name
    if reading.role == "assistant":
        reading.thinking = as_text(message.get("reasoning_content"))
        for call in objects(message.get("tool_calls")):
            function = field(call, "function") or field(call, "custom")
            arguments = as_text(function.get("arguments", function.get("input")))
            reading.calls.append(Call(as_text(call.get("id")), as_text(function.get("name")), arguments))
        if function := field(message, "function_call"):
            called = as_text(function.get("name"))
            reading.calls.append(Call(called, called, as_text(function.get("arguments"))))
            reading.rigid = True
    return reading


def write(reading: Reading, like: Message) -> Message:
    if reading.results:
        result = reading.results[0]
        return {"role": "tool", "tool_call_id": result.id, "content": result.text}
    message = {"role": like.get("role", reading.role), "content": reading.text}
    if reading.name:
        message |= only(like, "name")
    if reading.calls:
        message["content"] = reading.text or None
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in reading.calls
        ]
    return message


def answer(call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
    return results + [write(Reading(NAME, "tool", results=[stub]), {}) for stub in stubs]
