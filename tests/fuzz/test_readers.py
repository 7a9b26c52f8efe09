"""Our own readers either take their input or refuse it with a reason. Nothing else may be raised."""

import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from conversations import appending, context, correcting, facts, hot, incoming
from conversations.records import View
from conversations.stores import Draft
from conversations.window import window
from gateway import history, streaming
from gateway.replies import Reply
from gateway.request import ChatRequest
from spaces import payloads
from spaces.errors import ApiError
from spaces.models import Space
from spaces.scopes import Ref
from summarizer import builtin, prompts
from tests.fuzz import strategies
from tests.fuzz.strategies import encoded, record, seeded, some, texts, values
from workflows import values as templates


class NothingStored:
    def backwards(self, head, first, last, size=0):
        return iter(())


class Drafted:
    def __init__(self, entries):
        self.entries = entries

    def backwards(self, head, first, last, size=0):
        return reversed(self.entries[first - 1 : max(last, 0)])

    def pages(self, head, first, last, size=0):
        return iter(self.entries[first - 1 : last])


def drafted(body):
    draft = Draft(Ref(Space(), "key"), None)
    appending.add(NothingStored(), draft, incoming.prepare(payloads.decode(body, hot.AppendBody).messages))
    return draft


def assert_is_a_refusal(error):
    assert error.status in (400, 413) and msgspec.json.encode(error.body())


@given(encoded(st.fixed_dictionaries({"messages": strategies.messages})), st.sampled_from([None, 40]))
@seeded(100)
def test_messages_that_are_taken_can_be_read_folded_and_redacted(body, max_tokens):
    try:
        draft = drafted(body)
        built = context.build(View(draft.head, [], [], draft.entries), window(4, 60), max_tokens)
    except ApiError as error:
        return assert_is_a_refusal(error)

    assert json.loads(msgspec.json.encode(built))["last_seq"] == len(draft.entries)
    readings = [entry.reading() for entry in draft.entries]
    written = [context.as_text(built), builtin.summarize(readings, 50), facts.extract(enumerate(readings))]
    assert msgspec.json.encode([written, prompts.for_transcript(readings, "", 50, 200)])
    assert all(correcting._blanked(entry).traits.redacted for entry in draft.entries)


@given(st.lists(strategies.chat, max_size=4), strategies.messages, st.data())
@seeded(60)
def test_any_chat_request_can_be_compared_with_any_log(new, stored, data):
    try:
        draft = drafted(json.dumps({"messages": stored}).encode())
        sent = stored[: data.draw(st.integers(0, len(stored)))] + new
        request = ChatRequest(data.draw(encoded(st.just({"messages": sent}))))
        found = history.overlap(history.Log(Drafted(draft.entries), draft.head), request.dialogue)
    except ApiError as error:
        return assert_is_a_refusal(error)

    assert 0 <= found.known <= len(request.dialogue)
    assert all(entry.turn == draft.head.last_turn for entry in found.replaced)
    assert json.loads(request.forwarded(request.dialogue.messages, "m"))["model"] == "m"


deltas = record(
    content=texts,
    role=st.just("assistant"),
    tool_calls=some(record(index=st.integers(0, 1), id=strategies.ids, function=strategies.function)),
    more=values,
)
chunks = record(choices=some(record(index=st.integers(0, 1), delta=deltas, finish_reason=st.just("stop"))))


@given(st.lists(encoded(chunks), max_size=4))
@seeded(60)
def test_any_stream_ends_either_recorded_or_with_an_error_that_is_not_ours(events):
    recorded, pieces = [], [b"data: %b\n\n" % event for event in [*events, b"[DONE]"]]

    *_, last = streaming.relay(pieces, lambda completion: recorded.append(Reply(completion)))

    assert last.endswith(streaming.DONE) == bool(recorded)
    assert b"internal_error" not in last


names = st.sampled_from(["a", "b", "", "a.b"])
contexts = st.recursive(values, lambda inner: st.dictionaries(names, inner, max_size=2), max_leaves=3)
template_parts = st.sampled_from(
    ["{{", "}}", "{{run.a}}", "{{ run.a.b }}", "{{run.}}", "{{run}}", "run.", "{"]
)


@given(
    st.lists(template_parts | st.text(max_size=3), max_size=4).map("".join), st.dictionaries(names, contexts)
)
@seeded(100)
def test_a_template_gives_a_valid_id_or_a_reason(template, fields):
    run_context = payloads.compact(payloads.decode(json.dumps(fields), msgspec.Raw))
    try:
        memory_id = templates.filled(template, run_context)
    except ApiError as error:
        return assert_is_a_refusal(error)

    assert 0 < len(memory_id) <= 512 and "\0" not in memory_id


@given(st.lists(st.text('"\\[]{}a', max_size=4), min_size=95, max_size=105))
@seeded(30)
def test_nesting_is_counted_rightly_whatever_the_strings_hold(strings):
    value = None
    for number, text in enumerate(strings):
        value = [text, value] if number % 2 else {text: value}
    try:
        assert payloads.decode(json.dumps(value), object) == value and len(strings) <= 100
    except ApiError:
        assert len(strings) > 100
