"""A provider's completion, and what is kept of it so that a repeated call gets the same answer."""

from typing import Any

import msgspec

from conversations import incoming
from conversations.shapes.reading import objects
from conversations.stores import Draft, store_of
from gateway import streaming
from gateway.upstream import failed
from spaces import payloads
from spaces.errors import ApiError, conflict
from spaces.scopes import Ref

Fields = dict[str, msgspec.Raw]


class Kept(msgspec.Struct):
    """The message itself stays in the log alone, where redacting it erases it."""

    seq: int
    created_at: float
    envelope: dict[str, Any]
    choices: list[dict[str, Any]]


class Reply:
    def __init__(self, completion: bytes) -> None:
        try:
            self.envelope = payloads.decode(completion, Fields, envelope=3)
            self.choices = msgspec.json.decode(self.envelope.pop("choices"), type=list[Fields])
            [self.message] = incoming.prepare([self.choices[0].pop("message")])
        except ApiError as error:
            raise failed(f"The provider's answer is not a usable chat completion: {error.message}") from None
        except (LookupError, msgspec.DecodeError):
            raise failed("The provider's answer holds no message. Check its base URL.") from None
        if self.message.traits.role != "assistant" or self.choices[0].get("finish_reason") == FAILED:
            raise failed("The provider's answer holds no finished reply of an assistant.")

    def kept(self, draft: Draft) -> Kept:
        return Kept(draft.head.last_seq, draft.now, self.envelope, self.choices)


FAILED = msgspec.Raw(b'"error"')


def replayed(ref: Ref, receipt: msgspec.Raw, *, as_stream: bool) -> bytes:
    kept, store = payloads.decode(bytes(receipt), Kept, envelope=3), store_of(ref.space)
    head = store.head(ref.key)
    entries = store.entries(head, kept.seq, kept.seq) if head else []
    if not entries or entries[0].created_at != kept.created_at:
        raise conflict("This call's reply has since left the log. Use a new key.", "Idempotency-Key")
    first, *others = kept.choices
    if not as_stream:
        choices = [first | {"message": msgspec.Raw(entries[0].body)}, *others]
        return msgspec.json.encode(kept.envelope | {"choices": choices})
    delta = entries[0].message()
    for index, call in enumerate(objects(delta.get("tool_calls"))):
        call["index"] = index
    chunk = {"object": "chat.completion.chunk", "choices": [first | {"delta": delta}]}
    return streaming.event(kept.envelope | chunk) + streaming.DONE
