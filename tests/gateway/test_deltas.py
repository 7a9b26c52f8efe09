"""A streamed reply is stored as the message that it would have been whole."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway import streaming
from tests.support.model import chunk
from tests.support.proxy import call
from tests.support.space import assistant


def wire(chunks, ending="\n\n"):
    return "".join(f"data: {text}{ending}" for text in [*map(json.dumps, chunks), "[DONE]"]).encode()


def relayed(pieces):
    recorded = []
    out = b"".join(streaming.relay(pieces, recorded.append))
    return out, [json.loads(completion)["choices"][0]["message"] for completion in recorded]


def part(arguments, name=None, **fields):
    return chunk(tool_calls=[fields | {"function": {"name": name, "arguments": arguments}}])


def opening(call_id, arguments="", **fields):
    return part(arguments, "weather", id=call_id, type="function", **fields)


CITY = '{"city": "Oslo"}'
CALLS = {
    "interleaved": [
        opening("c1", index=0),
        opening("c2", CITY[:4], index=1),
        part(CITY, index=0),
        part(CITY[4:], index=1),
    ],
    "with no index": [opening("c1", CITY[:4]), part(CITY[4:]), opening("c2", CITY)],
    "all at index 0": [opening("c1", CITY, index=0), chunk("tool_calls"), opening("c2", CITY, index=0)],
    "with id and name in each chunk": [
        opening(call_id, text, index=index) for index, call_id in enumerate(["c1", "c2"]) for text in CITY
    ],
}


@pytest.mark.parametrize("chunks", CALLS.values(), ids=CALLS)
def test_parallel_calls_are_assembled_however_a_server_sends_them(chunks):
    assert relayed([wire([*chunks, chunk("tool_calls")])])[1] == [call("c1", "c2")]


def test_unknown_fields_and_an_emoji_cut_in_half_are_kept():
    chunks = [
        chunk(role="assistant", reasoning_content="Let", extra={"signature": "s"}),
        chunk(role="assistant", reasoning_content=" me", content="\ud83d", tool_calls=[]),
        chunk("stop", content="\ude00 \ud83d\0"),
    ]

    kept = {"reasoning_content": "Let me", "extra": {"signature": "s"}}
    assert relayed([wire(chunks)])[1] == [assistant("😀 \ufffd\0") | kept]


def test_of_several_choices_the_first_is_stored():
    second = {"choices": [{"index": 1, "delta": {"content": "B"}, "finish_reason": None}]}
    chunks = [second, chunk("stop", content="A"), second, {"choices": [], "usage": {"total_tokens": 3}}]

    assert relayed([wire(chunks)]) == (wire(chunks), [assistant("A")])


def test_a_failure_to_record_takes_the_place_of_the_streams_end():
    def full_disk(completion):
        raise OSError

    out = b"".join(streaming.relay([wire([chunk(content="A"), chunk("stop")])], full_disk))

    assert b'"error"' in out and b'"stop"' not in out and b"[DONE]" not in out


@given(
    st.lists(st.text(max_size=5), min_size=1, max_size=5),
    st.integers(1, 200),
    st.sampled_from(["\n", "\r\n"]),
)
@settings(max_examples=50, derandomize=True, deadline=None, database=None)
def test_a_stream_is_the_same_wherever_the_network_cuts_it(texts, size, newline):
    sent = b": ping\n\n" + wire([*(chunk(content=text) for text in texts), chunk("stop")], newline * 2)

    out, recorded = relayed(sent[at : at + size] for at in range(0, len(sent), size))

    assert (out.rstrip(), recorded) == (sent.rstrip(), [assistant("".join(texts))])
