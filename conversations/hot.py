"""Append, context and load, which sit on the path of every model call.

They are plain functions, so that `config.wsgi` can call them without DRF; the views in `api` call them too.
"""

import msgspec

from conversations import appending, incoming, lifecycle, reading
from conversations.state import Values
from spaces.calls import SpaceCall
from spaces.errors import invalid
from spaces.responses import JSON

CONTEXT_OPTIONS = ("max_tokens", "wait", "format", "q")
LONGEST_WAIT = 60
TEXT = "text/plain; charset=utf-8"

Answer = tuple[bytes, str, int]  # body, content type, status


class AppendBody(msgspec.Struct, forbid_unknown_fields=True):
    messages: list[msgspec.Raw]
    state: Values | None = None
    expected_last_seq: int | None = None
    create: bool = True


def append(call: SpaceCall) -> Answer:
    ref, body = call.ref(), call.json(AppendBody, envelope=2)
    if not body.messages:
        raise invalid("messages is empty. Send at least one message.", "messages")
    batch = incoming.prepare(body.messages)
    answer = appending.append(
        ref, batch, body.state, call.claim(), expected_last_seq=body.expected_last_seq, create=body.create
    )
    return msgspec.json.encode(answer), JSON, 201


def context(call: SpaceCall) -> Answer:
    ref, max_tokens = call.ref(), call.integer("max_tokens", None, 1)
    text = call.choice("format", "json", "text") == "text"
    if wait := call.number("wait", 0, 0, LONGEST_WAIT):
        reading.wait_for_folds(ref, wait)
    return (
        reading.context_body(ref, max_tokens, text=text, q=call.query.get("q", "")),
        TEXT if text else JSON,
        200,
    )


def load(call: SpaceCall) -> Answer:
    return msgspec.json.encode(lifecycle.load(call.ref())), JSON, 200
