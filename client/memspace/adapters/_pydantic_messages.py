"""Pydantic AI messages to the stored Chat shape and back.

A response is one stored message. A request is one for each part that is conversation: a prompt, a tool's
result or a retry. Its other parts (system prompts, changes of tools and settings) belong to the run alone.
"""

import zlib
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    RetryFeedbackPart,
    RetryPromptPart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from memspace._wire.protocol import to_json
from memspace.adapters._history import origin_of, text_of, tool_call
from memspace.types import Message

FRAMEWORK = "pydantic-ai"
TEXT_KINDS = ("text", "user-prompt", "tool-return")
SpokenPart = UserPromptPart | ToolReturnPart | RetryPromptPart | RetryFeedbackPart
Piece = ModelResponse | SpokenPart


def pieces_of(message: ModelMessage) -> list[Piece]:
    if isinstance(message, ModelResponse):
        return [message]
    return [part for part in message.parts if isinstance(part, SpokenPart)]


def identify(piece: Piece) -> str:
    """Messages have no id, but keep their timestamp when they are copied or sent as JSON."""
    if isinstance(piece, ModelResponse):
        detail = repr([call.tool_call_id for call in piece.tool_calls] or piece.text)
    else:
        detail = getattr(piece, "tool_call_id", None) or repr(_prompt_texts(piece.content))
    return f"{piece.timestamp.timestamp():.6f}-{zlib.crc32(detail.encode()):08x}"


def encode(piece: Piece) -> Message:
    stored = _as_chat(piece)
    message = piece if isinstance(piece, ModelResponse) else ModelRequest([piece])
    [whole] = ModelMessagesTypeAdapter.dump_python([message], mode="json", fallback=str)
    for part in whole["parts"]:
        if part["part_kind"] in TEXT_KINDS and part["content"] == stored["content"]:
            del part["content"]  # the text is stored once
    whole = {name: value for name, value in whole.items() if value is not None}
    return stored | {"origin": {"framework": FRAMEWORK, "id": identify(piece), "message": whole}}


def decode(stored: Message, tool_names: dict[str, str]) -> ModelMessage:
    """`tool_names` gathers the calls so far, because a result in the Chat shape does not name its tool."""
    calls = [(call["id"], call.get("function", {})) for call in stored.get("tool_calls") or []]
    tool_names.update((call_id, function.get("name", "")) for call_id, function in calls)
    if whole := origin_of(stored, FRAMEWORK).get("message"):
        text = {"content": stored["content"]}
        parts = [text | part if part["part_kind"] in TEXT_KINDS else part for part in whole["parts"]]
        return ModelMessagesTypeAdapter.validate_json(to_json([whole | {"parts": parts}]))[0]
    # The summary, a repair, or a message from another writer.
    words = text_of(stored.get("content"))
    match stored.get("role"):
        case "assistant":
            said: list[ModelResponsePart] = [TextPart(words)] if words else []
            said += [ToolCallPart(tool_names[id_], function.get("arguments"), id_) for id_, function in calls]
            return ModelResponse(said)
        case "tool":
            call_id = stored.get("tool_call_id", "")
            return ModelRequest([ToolReturnPart(tool_names.get(call_id, ""), words, call_id)])
        case "system" | "developer":
            return ModelRequest([SystemPromptPart(words)])
    return ModelRequest([UserPromptPart(words or to_json(stored).decode())])


def joined(messages: list[ModelMessage]) -> list[ModelMessage]:
    """Neighbouring requests as one, as they were before they were stored."""
    result: list[ModelMessage] = []
    for message in messages:
        if isinstance(message, ModelRequest) and result and isinstance(result[-1], ModelRequest):
            result[-1] = replace(message, parts=[*result[-1].parts, *message.parts])
        else:
            result.append(message)
    return result


def _as_chat(piece: Piece) -> Message:
    if isinstance(piece, ModelResponse):
        calls = [tool_call(c.tool_call_id, c.tool_name, c.args_as_json_str()) for c in piece.tool_calls]
        return {"role": "assistant", "content": piece.text or ""} | ({"tool_calls": calls} if calls else {})
    if isinstance(piece, UserPromptPart):
        return {"role": "user", "content": "\n".join(_prompt_texts(piece.content))}
    if isinstance(piece, ToolReturnPart):
        return {"role": "tool", "tool_call_id": piece.tool_call_id, "content": piece.model_response_str()}
    if isinstance(piece, RetryPromptPart) and piece.tool_name:
        return {"role": "tool", "tool_call_id": piece.tool_call_id, "content": piece.model_response()}
    return {"role": "user", "content": piece.model_response()}


def _prompt_texts(content: Any) -> list[str]:
    """Files stay in `origin`, and are only named here."""
    items = [content] if isinstance(content, str) else content
    texts = [item if isinstance(item, str) else getattr(item, "content", item) for item in items]
    return [t if isinstance(t, str) else f"[{getattr(t, 'kind', 'data')}]" for t in texts]
