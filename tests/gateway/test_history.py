"""Which of a request's messages are new. In these tables u is an input, a a reply, c a call, t its result,
and ! marks a redacted message."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import correcting, incoming
from conversations.records import Entry, Head
from gateway import history
from gateway.request import ChatRequest
from tests.support.proxy import call, result, system
from tests.support.space import assistant, user

MAKERS = {"u": user, "a": assistant, "s": system, "c": call, "t": lambda word: result("c" + word[1:])}


def messages(words):
    return [MAKERS[word[0]](word.rstrip("!")) for word in words.split()]


class Stored:
    def __init__(self, stored, redacted=()):
        self.entries, self.read = [], 0
        for seq, message in enumerate(stored, 1):
            measured = incoming.measure(json.dumps(message))
            entry = Entry(seq, 0, 0, 0, measured.traits, measured.body)
            self.entries.append(correcting._blanked(entry) if seq in redacted else entry)
        inputs = [entry.seq for entry in self.entries if entry.starts_turn]
        self.head = Head(
            id=1,
            key="",
            scope={},
            last_seq=len(stored),
            turn_seq=max(inputs, default=0),
            erasures=len(redacted),
        )

    def pages(self, head, first, last, size=0):
        return self._each(range(first, last + 1))

    def backwards(self, head, first, last, size=0):
        return self._each(range(last, first - 1, -1))

    def _each(self, seqs):
        for seq in seqs:
            self.read += 1
            yield self.entries[seq - 1]

    def after(self, sent):
        dialogue = ChatRequest(msgspec.json.encode({"messages": sent})).dialogue
        found = history.overlap(history.Log(self, self.head), dialogue)
        kept = self.entries[: len(self.entries) - len(found.replaced)]
        added = [json.loads(bytes(raw)) for raw in dialogue.messages[found.known :]]
        return [entry.message() for entry in (*kept, *found.repeated)] + added


def stored(words):
    return Stored(messages(words), [seq for seq, word in enumerate(words.split(), 1) if "!" in word])


CASES = {
    "only the new input": ("u1 a1", "u2", "u1 a1 u2"),
    "the same input again": ("u1 a1", "u1", "u1 a1 u1"),
    "the whole history": ("u1 a1", "s u1 a1 u2", "u1 a1 u2"),
    "a history from before the proxy": ("", "u1 a1 u2", "u1 a1 u2"),
    "turns that went past the proxy": ("u1 a1", "u1 a1 u2 a2 u3", "u1 a1 u2 a2 u3"),
    "a history that began before the log": ("u2 a2", "u1 a1 u2 a2 u3", "u2 a2 u3"),
    "an input that was stored by hand": ("s u1 a1 u2", "u1 a1 u2", "s u1 a1 u2"),
    "a trimmed history": ("u1 a1 u2 a2", "u2 a2 u3", "u1 a1 u2 a2 u3"),
    "a history trimmed to a reply": ("u1 a1 u2 a2", "a2 u3", "u1 a1 u2 a2 u3"),
    "a history without its middle": ("u1 a1 u2 a2 u3 a3", "u1 a1 u3 a3 u4", "u1 a1 u2 a2 u3 a3 u4"),
    "the caller's own summary": ("u1 a1 u2 a2", "usummary u2 a2 u3", "u1 a1 u2 a2 u3"),
    "a history without its tool calls": ("u1 a1 u2 c1 t1 a2", "u1 a1 u2 a2 u3", "u1 a1 u2 c1 t1 a2 u3"),
    "inputs that were rewritten": ("u1x a1 u2x a2", "u1 a1 u2 a2 u3x", "u1x a1 u2x a2 u3x"),
    "results alone": ("u1 c1", "t1", "u1 c1 t1"),
    "results with their call": ("u1 c1", "c1 t1", "u1 c1 t1"),
    "a call id that is used again": ("u1 c1 t1 c1", "u1 c1 t1 c1 t1", "u1 c1 t1 c1 t1"),
    "the same turn again": ("u a u a", "u a u a u", "u a u a u"),
    "the same turn again, trimmed": ("u a u a", "u a u", "u a u a u"),
    "regenerate": ("u1 a1 u2 c1 t1 a2", "u1 a1 u2", "u1 a1 u2"),
    "regenerate among equal replies": ("u1 a u2 a", "u1 a u2", "u1 a u2"),
    "regenerate after a tool": ("u1 c1 t1 a1", "u1 c1 t1", "u1 c1 t1"),
    "regenerate, trimmed": ("u1 a1 u2 a2 u3 a3", "u2 a2 u3", "u1 a1 u2 a2 u3"),
    "an edit": ("u1 a1 u2 a2", "u1 a1 u9", "u1 a1 u9"),
    "another reply was chosen": ("u1 a1 u2 a2", "u1 a1 u2 a9 u3", "u1 a1 u2 a9 u3"),
    "an edit of an earlier turn": ("u1 a1 u2 a2 u3 a3", "u1 a1 u9", "u1 a1 u2 a2 u3 a3 u9"),
    "and the turn after it": ("u1 a1 u2 a2 u3 a3 u9 a9", "u1 a1 u9 a9 u4", "u1 a1 u2 a2 u3 a3 u9 a9 u4"),
    "an earlier turn again": ("u1 a1 u2 a2 u3 a3", "u1 a1 u2", "u1 a1 u2 a2 u3 a3 u2"),
    "another history": ("u1 a1 u2 a2", "u7 a7 u8", "u1 a1 u2 a2 u7 a7 u8"),
    "another history before the last turn": ("u1 a1 u2 a2", "u1 a7 u2", "u1 a1 u2 a2 a7 u2"),
    "another history and one stored turn": ("u1 a1", "u7 a7 u8", "u1 a1 u7 a7 u8"),
    "a reply that someone else added": ("u1 a1 a9", "u1 a1 u2", "u1 a1 a9 u2"),
    "a redacted input": ("u1! a1", "u1 a1 u2", "u1! a1 u2"),
    "a redacted call": ("u1 c1! t1! a1", "u1 c1 t1 a1 u2", "u1 c1! t1! a1 u2"),
    "regenerate on a redacted input": ("u1 a1 u2! a2", "u1 a1 u2", "u1 a1 u2!"),
    "regenerate on a redacted turn": ("u1 a1 u2! a2!", "u1 a1 u2", "u1 a1 u2!"),
    "a trimmed history of redacted turns": (
        "u1! a1! u2! a2! u3! a3",
        "u3 a3 u4",
        "u1! a1! u2! a2! u3! a3 u4",
    ),
    "nothing but redacted turns": ("u1! a1! u2! a2!", "u1 a1 u2 a2 u3", "u1! a1! u2! a2! u3"),
    "a redacted reply after an edit": ("u1 a1 u2 a2!", "u1 a1 u9 a2 u3", "u1 a1 u2 a2! u3"),
    "an earlier, redacted turn again": ("u1 a u2! a u3 a", "u1 a u2", "u1 a u2! a u3 a u2!"),
    "a trimmed edit after a redaction": (
        "u1 a1 u2! a2! u3 a3 u4 a4",
        "u2 a2 u9",
        "u1 a1 u2! a2! u3 a3 u4 a4 u9",
    ),
    "an edit before a redaction": ("u1 a1 u2! a2 u3 a3", "u9 a1 u2 a2 u3", "u1 a1 u2! a2 u3 a3 u3"),
}


@pytest.mark.parametrize(("log", "sent", "expected"), CASES.values(), ids=CASES)
def test_the_log_gains_only_what_is_new(log, sent, expected):
    assert stored(log).after(messages(sent)) == [entry.message() for entry in stored(expected).entries]


@pytest.mark.parametrize(
    ("written", "resent"),
    [
        (assistant("Hi") | {"refusal": None, "annotations": []}, assistant("Hi") | {"parsed": None}),
        (assistant("Hi\n") | {"reasoning_content": "Hm"}, assistant([{"type": "text", "text": "Hi"}])),
        (
            call("c", arguments='{"a":"é","b":1}'),
            call("c", arguments='{"b": 1, "a": "\\u00e9"}') | {"content": ""},
        ),
        (call("c", arguments=""), call("c", arguments="{}")),
    ],
)
def test_a_reply_is_recognized_after_an_sdk_has_written_it_out_again(written, resent):
    assert Stored([user("u"), written]).after([user("u"), resent, user("v")]) == [
        user("u"),
        written,
        user("v"),
    ]


def test_another_image_is_an_edit():
    def image(url):
        return user([{"type": "image_url", "image_url": {"url": url}}])

    start = messages("u1 a1")

    assert Stored([*start, image("one"), assistant("a")]).after([*start, image("two")]) == [
        *start,
        image("two"),
    ]


@pytest.mark.parametrize("sent", ["u4999 a4999 u", "u4998 a4998 u", "u0 a0 u", "ux ax u"])
def test_the_work_does_not_grow_with_the_log(sent, long_log):
    long_log.read = 0
    long_log.after(messages(sent))

    assert long_log.read < history.LOOKBACK + 30


@pytest.fixture(scope="module")
def long_log():
    return stored(" ".join(f"u{n} a{n}" for n in range(5000)))


steps = st.tuples(st.sampled_from(["ask", "yes", "tool", "regenerate", "edit", "redact"]), st.integers(0, 99))


@given(st.lists(steps, max_size=25), st.sampled_from([4, 7, 1000]))
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
def test_the_log_follows_a_caller_that_keeps_its_own_history(steps, keeps):
    own, redacted = messages("u a0 u a00"), set()
    for number, (step, chance) in enumerate(steps, 1):
        last_input = max(index for index, message in enumerate(own) if message["role"] == "user")
        if step == "redact":
            if seq := chance % last_input:
                redacted.add(seq)
            continue
        if "tool_calls" in own[-1]:
            wanted = [*own, result("c")]
        elif step in ("regenerate", "edit"):
            wanted = own[:last_input] + [own[last_input] if step == "regenerate" else user(f"edit {number}")]
        else:
            wanted = [*own, user("yes" if step == "yes" else f"u{number}")]
        log = Stored(own, redacted).after(wanted[-keeps:])
        assert log == [entry.message() for entry in Stored(wanted, redacted).entries]
        own = [*wanted, call("c", arguments=str(number)) if step == "tool" else assistant(f"a{number}")]
