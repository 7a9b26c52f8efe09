"""The OpenAI-compatible calls. They are plain functions, so that `config.wsgi` can call them without DRF."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

import msgspec

from conversations import hot, reading
from conversations.stores import store_of
from gateway import replies, streaming, upstream
from gateway.exchange import Exchange
from gateway.replies import Reply
from gateway.request import ChatRequest
from spaces import access, database, scopes, slots
from spaces.calls import SpaceCall
from spaces.errors import conflict, not_found
from spaces.receipts import Claim
from spaces.responses import JSON

OPTIONS = ("max_tokens", "wait", "q")
EVENTS = "text/event-stream"
# The second keeps nginx from gathering the stream up.
UNBUFFERED = [("Cache-Control", "no-cache"), ("X-Accel-Buffering", "no")]


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: Iterable[bytes]  # a list, unless it is a stream


class Stream:
    """A generator would not do: closing one that never started runs none of its clean-up."""

    def __init__(self, events: Iterator[bytes], cleanup: ExitStack) -> None:
        self.events, self.cleanup = events, cleanup

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        try:
            return next(self.events)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.cleanup.close()

    __del__ = close


def models(call: SpaceCall) -> Answer:
    target = upstream.target_of(call.space)
    database.release()
    with slots.held(), closing(upstream.send(target, "/models")) as answer:
        return _passed_on(answer, target)


def chat(call: SpaceCall) -> Answer:
    ref, request, claim = call.ref(), ChatRequest(call.body), call.claim()
    if claim and (receipt := store_of(call.space).first_answer(claim)):
        store_of(call.space).settle(ref.key)
        body = replies.replayed(ref, receipt, as_stream=request.streams)
        return Answer(200, [("Content-Type", EVENTS if request.streams else JSON)], [body])
    target, max_tokens = upstream.target_of(call.space), call.integer("max_tokens", None, 1)
    if wait := call.number("wait", 0, 0, hot.LONGEST_WAIT):
        reading.wait_for_folds(ref, wait)
    exchange = Exchange(ref, request)
    body = request.forwarded(exchange.context(max_tokens, call.query.get("q", "")), target.default_model)
    database.release()
    return _forward(target, body, lambda completion: _record(call, exchange, claim, Reply(completion)))


def _forward(target: upstream.Target, body: bytes, record: Callable[[bytes], bytes | None]) -> Answer:
    with ExitStack() as cleanup:
        cleanup.enter_context(slots.held())
        answer = cleanup.enter_context(closing(upstream.send(target, "/chat/completions", body)))
        if not 200 <= answer.status < 300:
            return _passed_on(answer, target)
        if answer.is_stream:
            events = _events(answer, target, record)
            return Answer(200, answer.headers() + UNBUFFERED, Stream(events, cleanup.pop_all()))
        completion = answer.read()
        if _is_an_error(completion):
            return Answer(answer.status, answer.headers(), [_scrubbed(completion, target)])
        return Answer(answer.status, answer.headers(), [record(completion) or completion])


def _events(
    answer: upstream.Answer, target: upstream.Target, record: Callable[[bytes], bytes | None]
) -> Iterator[bytes]:
    def record_once(completion: bytes) -> None:
        if record(completion):
            raise conflict("A call with the same Idempotency-Key finished first. Repeat it for that reply.")

    for text in streaming.relay(answer.pieces(), record_once):
        yield _scrubbed(text, target) if b'"error"' in text else text
    answer.finish()


def _record(call: SpaceCall, exchange: Exchange, claim: Claim | None, reply: Reply) -> bytes | None:
    """Returns the answer of another call, if one with the same idempotency key was recorded first."""
    try:
        # The provider may have taken minutes, in which the space may have moved to another store.
        space = access.open_space(call.space.slug)
        if space.uid != call.space.uid:
            raise not_found("The space was deleted during this call.")
        ref = scopes.ref_of(space, scopes.narrow(space, call.query, call.caller, OPTIONS))
        answer = exchange.record(ref, reply.message, claim, reply.kept)
        return replies.replayed(ref, answer, as_stream=False) if isinstance(answer, msgspec.Raw) else None
    finally:
        database.release()


def _passed_on(answer: upstream.Answer, target: upstream.Target) -> Answer:
    if answer.status < 200 or 300 <= answer.status < 400 or answer.status > 599:
        raise upstream.failed(f"The provider answered {answer.status}. Correct its base URL.")
    return Answer(answer.status, answer.headers(), [_scrubbed(answer.read(), target)])


def _is_an_error(completion: bytes) -> bool:
    """Some gateways report a model's failure in the body of a 200."""
    try:
        fields = msgspec.json.decode(completion, type=replies.Fields) if b'"error"' in completion else {}
    except (msgspec.DecodeError, RecursionError):
        return False
    return "error" in fields and "choices" not in fields


def _scrubbed(body: bytes, target: upstream.Target) -> bytes:
    """A provider's error may quote its key. A short one is a placeholder, and could be any word."""
    return body.replace(target.api_key.encode(), b"[key]") if len(target.api_key) >= 8 else body
