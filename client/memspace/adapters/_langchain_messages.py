"""LangChain messages to the stored Chat shape and back."""

import hashlib
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.messages.tool import default_tool_parser
from pydantic_core import to_jsonable_python

from memspace._wire.protocol import to_json
from memspace.adapters._history import origin_of, tool_call
from memspace.types import Message

FRAMEWORK = "langchain"
KEPT_FIELDS = ("name", "additional_kwargs", "response_metadata", "usage_metadata", "status")
MADE_AFTER = "memspace_made_after"


def encode(message: BaseMessage) -> Message:
    fields = {name: value for name in KEPT_FIELDS if (value := getattr(message, name, None))}
    stored: Message = {"role": "user", "content": message.content}
    if isinstance(message, ToolMessage):
        stored |= {"role": "tool", "tool_call_id": message.tool_call_id}
    elif isinstance(message, AIMessage):
        stored = {"role": "assistant", "content": str(message.text)}
        if not isinstance(message.content, str):
            fields["content"] = message.content  # a provider's own blocks, such as its reasoning
        calls = [
            tool_call(call["id"], call["name"], to_json(call["args"]).decode()) for call in message.tool_calls
        ]
        calls += [
            tool_call(call["id"], call["name"], call["args"] or "") for call in message.invalid_tool_calls
        ]
        if calls:
            stored["tool_calls"] = calls
    stored["origin"] = {"framework": FRAMEWORK, "id": message.id, "fields": fields}
    return to_jsonable_python(stored, bytes_mode="base64", fallback=str)


def decode(context: list[Message]) -> tuple[list[AnyMessage], str]:
    """The context as LangChain messages, and its digest for `stamp`."""
    prefix, messages = hashlib.sha256(), []
    for stored in context:
        message = _decode(stored)
        if _is_signed(message) and message.response_metadata.get(MADE_AFTER) != prefix.hexdigest():
            message.content = [block for block in message.content if not _is_signed_block(block)]
        prefix.update(to_json(stored))
        if message.content or not isinstance(message, AIMessage) or stored.get("tool_calls"):
            messages.append(message)
    return messages, prefix.hexdigest()


def stamp(reply: BaseMessage, digest: str) -> None:
    """Anthropic refuses signed thinking once anything before it has changed, as it has after a fold."""
    if _is_signed(reply):
        reply.response_metadata[MADE_AFTER] = digest


def _decode(stored: Message) -> AnyMessage:
    origin = origin_of(stored, FRAMEWORK)
    fields = {"content": stored.get("content") or "", "id": origin.get("id"), **origin.get("fields", {})}
    match stored.get("role"):
        case "assistant":
            calls, invalid = default_tool_parser(stored.get("tool_calls") or [])
            return AIMessage(**fields, tool_calls=calls, invalid_tool_calls=invalid)
        case "tool":
            return ToolMessage(**fields, tool_call_id=stored.get("tool_call_id"))
        case "system" | "developer":
            return SystemMessage(**fields)
        case "user":
            return HumanMessage(**fields)
    return HumanMessage(to_json(stored).decode())


def _is_signed(message: BaseMessage) -> bool:
    # Gemini signs its thoughts too, but wants them back whatever came before.
    anthropic = message.response_metadata.get("model_provider") not in ("google_genai", "google_vertexai")
    return anthropic and isinstance(message.content, list) and any(map(_is_signed_block, message.content))


def _is_signed_block(block: Any) -> bool:
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "reasoning":
        return "signature" in block.get("extras", {})
    return kind in ("thinking", "redacted_thinking", "reasoning_content")
