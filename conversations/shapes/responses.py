"""OpenAI Responses items: messages, reasoning, calls and their outputs, each an item of its own."""

from conversations.shapes import chat
from conversations.shapes.reading import (
    Call,
    Message,
    Reading,
    Result,
    as_text,
    content_of,
    objects,
    only,
    without_base64,
)

NAME = "responses"
OUTPUTS = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "shell_call": "shell_call_output",
    "local_shell_call": "local_shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "computer_call": "computer_call_output",
    "program": "program_output",
    "tool_search_call": "tool_search_output",
}
OUTPUT_KINDS = frozenset(OUTPUTS.values())
PLAIN_PARTS = ("input_text", "output_text", "input_image", "input_file")


def matches(message: Message) -> bool:
    kind = as_text(message.get("type"))
    if kind in ("message", ""):
        typed = kind or any(part.get("type") in PLAIN_PARTS for part in objects(message.get("content")))
        return bool(typed) and chat.ROLES.get(as_text(message.get("role")), "tool") != "tool"
    return kind == "reasoning" or kind in OUTPUTS or kind in OUTPUT_KINDS or kind.endswith("_call")


def read(message: Message) -> Reading:
    kind = as_text(message.get("type"))
    if kind in ("message", ""):
        text, media = content_of(message.get("content"))
        return Reading(NAME, chat.ROLES[message["role"]], text, media=media)
    if kind == "reasoning":
        thinking = content_of(objects(message.get("summary")) + objects(message.get("content")))[0]
        return Reading(NAME, "reasoning", thinking=thinking, rigid=True)
    call_id, name = as_text(message.get("call_id") or message.get("id")), as_text(message.get("name", kind))
    if kind == "function_call":
        return Reading(NAME, "assistant", calls=[Call(call_id, name, as_text(message.get("arguments")))])
    if kind == "function_call_output":
        text, media = content_of(message.get("output"))
        return Reading(NAME, "tool", results=[Result(call_id, text)], media=media)
    details = {key: value for key, value in message.items() if key not in ("type", "id", "call_id", "status")}
    text = without_base64(as_text(details))
    media = text.count("[binary data]")
    if kind in OUTPUT_KINDS:
        return Reading(NAME, "tool", results=[Result(call_id, text)], media=media, rigid=True)
    if kind in OUTPUTS:
        return Reading(NAME, "assistant", calls=[Call(call_id, name, text)], media=media, rigid=True)
    # A hosted tool's item holds both its call and its result.
    return Reading(NAME, "assistant", f"{kind}: {text}", media=media, rigid=True)


def write(reading: Reading, like: Message) -> Message:
    if reading.rigid:
        return only(like, "type", "id", "call_id")
    if reading.results:
        result = reading.results[0]
        return {"type": "function_call_output", "call_id": result.id, "output": result.text}
    if reading.calls:
        return only(like, "type", "id", "call_id", "name", "status") | {
            "arguments": reading.calls[0].arguments
        }
    if reading.role == "assistant" and "id" in like:
        content = [{"type": "output_text", "text": reading.text, "annotations": []}]
        return only(like, "type", "id", "role", "status") | {"content": content}
    return chat.write(reading, like)


def answer(call: Message, results: list[Message], stubs: list[Result]) -> list[Message]:
    return results + [write(Reading(NAME, "tool", results=[stub]), {}) for stub in stubs]
