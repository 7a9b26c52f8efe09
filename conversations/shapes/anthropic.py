"""Anthropic messages with tool or thinking blocks. Results come in a message with the user role."""

from conversations.shapes.reading import (
    Call,
    Message,
    Reading,
    Result,
    as_object,
    as_text,
    content_of,
    objects,
)

NAME = "anthropic"
THINKING = ("thinking", "redacted_thinking")
OWN_BLOCKS = ("tool_use", "tool_result", *THINKING)


def matches(message: Message) -> bool:
    blocks = objects(message.get("content"))
    return message.get("role") in ("user", "assistant") and any(b.get("type") in OWN_BLOCKS for b in blocks)


def read(message: Message) -> Reading:
    reading = Reading(NAME, message["role"])
    others = []
    for block in message["content"]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_use" and message["role"] == "assistant":
            arguments = as_text(block.get("input"))
            reading.calls.append(Call(as_text(block.get("id")), as_text(block.get("name")), arguments))
        elif kind == "tool_result" and message["role"] == "user":
            text, media = content_of(block.get("content"))
            reading.results.append(Result(as_text(block.get("tool_use_id")), text))
            reading.media += media
            reading.role = "tool"
        elif kind in THINKING:
            reading.thinking += as_text(block.get("thinking"))
            reading.signed = True
        else:
            others.append(block)
    reading.text, media = content_of(others)
    reading.media += media
    return reading


def write(reading: Reading, like: Message) -> Message:
    blocks: list[Message] = [
        {"type": "tool_result", "tool_use_id": result.id, "content": result.text}
        for result in reading.results
    ]
    if reading.text:
        blocks.append({"type": "text", "text": reading.text})
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": as_object(call.arguments)}
        for call in reading.calls
    ]
    return {"role": "assistant" if reading.role == "assistant" else "user", "content": blocks}


def answer(call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
    """All results go in the one message after the call, ahead of any text."""
    results = [*results, write(Reading(NAME, "tool", results=stubs), {})]
    blocks = [block for message in results for block in objects(message["content"])]
    return [results[0] | {"content": sorted(blocks, key=lambda block: block.get("type") != "tool_result")}]


def without_thinking(message: Message) -> Message | None:
    blocks = [block for block in objects(message["content"]) if block.get("type") not in THINKING]
    return message | {"content": blocks} if blocks else None
