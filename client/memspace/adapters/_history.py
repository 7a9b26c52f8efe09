"""Recording for frameworks that hand over a history, part of which may be stored already.

Their messages are stored in the OpenAI Chat shape, which the server can pair, summarize and show. What that
shape has no place for goes under `origin`, with an id that tells a message from its twin.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from memspace._wire.protocol import Steps, to_json
from memspace.conversation import Conversation
from memspace.errors import Conflict
from memspace.types import Entry, Message

BATCH = 1000  # the server's default limit
SLACK = 20  # messages that others may have written since ours


def append_all(conversation: Conversation[Any], messages: Sequence[Any]) -> Steps[None]:
    for start in range(0, len(messages), BATCH):
        yield from Conversation.append(conversation, *messages[start : start + BATCH])


def record(conversation: Conversation[Any], messages: list[Message]) -> Steps[None]:
    """Append those of `messages` that come after the last one that the log already has."""
    while messages:
        # A resent history may leave tool calls out, and is then shorter than its stretch of the log.
        tail = yield from Conversation.tail(conversation, 4 * len(messages) + SLACK)
        fresh, last_seq = messages[count_stored(messages, tail) :], tail[-1].seq if tail else 0
        try:
            if fresh:
                yield from Conversation.append(conversation, *fresh[:BATCH], expected_last_seq=last_seq)
            messages = fresh[BATCH:]
        except Conflict as error:
            # Someone wrote since we looked, perhaps these very messages, so look again.
            if error.code != "stale":
                raise


def count_stored(messages: list[Message], tail: list[Entry]) -> int:
    """How many of `messages`, from the first, the log has."""
    places = {mark: index for index, mark in _marks([entry.message for entry in tail], len(tail))}
    newest_input = max((i for i, message in enumerate(messages) if message["role"] == "user"), default=0)
    found = [
        (index + 1, places[mark] + 1) for index, mark in _marks(messages, newest_input) if mark in places
    ]
    if not found:
        return 0
    known, place = max(found)
    # Redaction leaves nothing to know a message by but its place, and it must not be stored again.
    for entry in tail[place:]:
        if known >= newest_input or not entry.redacted:
            break
        known += entry.message.get("role") == messages[known]["role"]
    return known


def _marks(messages: list[Message], past: int) -> Iterator[tuple[int, bytes]]:
    """What messages are known by: an id and, for replies among the first `past`, the exchange's words.

    Words are needed because a history that is resent as plain dictionaries gets new ids. They never count for
    the newest turn, where a user may well say "yes" again and get the same reply.
    """
    asked = None
    for index, message in enumerate(messages):
        role, content = message.get("role"), message.get("content")
        if own_id := origin_of(message).get("id"):
            yield index, to_json(["id", own_id, content])
        if role == "user":
            asked = content
        elif role == "assistant" and asked and index < past and not message.get("tool_calls"):
            yield index, to_json(["words", asked, content])


def origin_of(message: Message, framework: str | None = None) -> dict[str, Any]:
    origin = message.get("origin")
    return origin if isinstance(origin, dict) and framework in (None, origin.get("framework")) else {}


def tool_call(call_id: str | None, name: str | None, arguments: str) -> Message:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def text_of(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("text"))
