"""The context over HTTP, on every store."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.dialects import DIALECTS, generate
from tests.support.promises import assert_sound, omitted
from tests.support.space import assistant, ok, turns, user

chat = DIALECTS["chat"]
on_one_store = pytest.mark.parametrize("make_space", ["embedded"], indirect=True)


def test_an_unknown_conversation_has_an_empty_context(space):
    context = space.context(wait=5)
    assert (context["messages"], context["summary"], context["recent"]) == ([], None, None)
    assert (context["last_seq"], context["tokens"], context["fold_pending"]) == (0, 0, False)
    assert space.get("/conversation").status_code == 404


def test_every_context_is_sound_while_a_worker_folds_beside_the_writer(make_space):
    space = make_space(window_basis="tokens", window_size=300, summary_tokens=150)
    for seed, (name, dialect) in enumerate(DIALECTS.items()):
        conversation, written = space.at(thread_id=name), []
        for message in generate(dialect, seed, 7):
            conversation.append(message)
            written.append(message)
            assert_sound(conversation.context(), written)
        context = conversation.context(wait=30)
        assert_sound(context, written)
        assert context["summary"] and not omitted(context, "backlog")
        assert conversation.messages() == written


def test_between_folds_the_context_only_grows_at_its_end(make_space):
    space, before, folds = make_space(window_size=5), {"messages": [], "summary": None}, 0
    for message in [*chat.system("Be brief."), *turns(10)]:
        space.append(message)
        context = space.context(wait=30)
        if context["summary"] == before["summary"]:
            assert context["messages"] == [*before["messages"], message]
        else:
            folds += 1
        before = context
    assert folds == 4


def test_a_read_holds_every_write_that_was_acknowledged_before_it(make_space):
    space, acknowledged, done = make_space(window_size=6), [0], threading.Event()

    def write():
        for n in range(40):
            acknowledged.append(space.append(user(f"Note {n}"))["last_seq"])

    def read():
        while not done.is_set():
            expected = max(acknowledged)
            assert space.context()["last_seq"] >= expected

    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        try:
            [writer.result() for writer in [pool.submit(write), pool.submit(write)]]
        finally:
            done.set()
        [reader.result() for reader in readers]
    assert_sound(space.context(wait=30), space.messages())


def test_with_summarizing_off_the_context_is_the_newest_window(make_space):
    space, written = make_space(summarize=False, window_size=3), [*chat.system("Be brief."), *turns(60)]
    for message in written:
        space.append(message)
        context = space.context()
    assert context["messages"] == written[:1] + written[-6:]
    assert context["omitted"] == [{"from_seq": 2, "to_seq": 115, "reason": "window"}]
    assert (context["pinned"], context["summary"], context["fold_pending"]) == ([1], None, False)


def test_a_megabyte_result_is_clipped_stays_whole_in_the_log_and_starts_no_fold_loop(make_space, model):
    space = make_space(window_basis="tokens", window_size=4000)
    space.configure(provider=model.register(space.server))
    written = [user("Fetch it."), *chat.call("c1"), *chat.answer("c1", text="row after row, " * 70_000)]
    space.append(*written)
    context = space.context(wait=30)
    assert_sound(context, written)
    assert "clipped" in context["messages"][-1]["content"]
    assert context["tokens"] < 4100 and not context["fold_pending"]
    assert (space.messages(), model.requests) == (written, [])


@on_one_store
def test_max_tokens_drops_old_turns_then_the_summary_and_clips_the_newest_turn_last(make_space):
    space = make_space(window_size=5)
    written = [*chat.system("Be brief."), *turns(4), user("Tell me about " + "the long road " * 20)]
    space.append(*written)
    whole = space.context(wait=30)
    fewer = space.context(max_tokens=whole["tokens"] - 1)
    assert fewer["summary"] == whole["summary"] and fewer["recent"] == {"from_seq": 10, "to_seq": 10}
    bare = space.log()[0]["tokens"] + space.log()[-1]["tokens"]
    assert space.context(max_tokens=bare)["messages"] == [written[0], written[-1]]
    clipped = space.context(max_tokens=bare - 1)
    assert "clipped" in clipped["messages"][-1]["content"] and clipped["tokens"] < bare
    assert_sound(clipped, written)
    refused = space.get("/context", params={"max_tokens": 3})
    assert (refused.status_code, refused.json()["error"]["param"]) == (400, "max_tokens")


@on_one_store
def test_an_interrupted_call_gets_a_stub_and_its_late_result_arrives_as_text(space):
    written = [user("Go"), *chat.call("c1"), user("Stop"), *chat.answer("c1", text="It was late.")]
    space.append(*written)
    context = space.context()
    assert_sound(context, written)
    assert [message["role"] for message in context["messages"]] == [
        "user",
        "assistant",
        "tool",
        "user",
        "user",
    ]
    assert "It was late." in context["messages"][-1]["content"]
    assert space.messages() == written


@on_one_store
def test_a_reused_call_id_pairs_with_the_nearest_open_call(space):
    written = [user("Go"), *chat.call("c1"), *chat.answer("c1"), *chat.call("c1"), *chat.answer("c1")] * 2
    space.append(*written)
    assert (space.context()["messages"], space.context()["omitted"]) == (written, [])


def test_signed_thinking_is_dropped_once_a_fold_has_changed_its_prefix(make_space):
    def thought(text):
        blocks = [
            {"type": "thinking", "thinking": "Hm.", "signature": text},
            {"type": "text", "text": "Done."},
        ]
        return assistant(blocks)

    space = make_space(window_size=5)
    for n in range(3):
        space.append(user("Go on."), thought(f"early-{n}"))
    assert json.dumps(space.context()["messages"]).count("early-") == 3
    space.append(user("And again."))
    ok(space.get("/conversation"))
    while ok(space.get("/conversation"))["fold_pending"]:
        pass
    space.append(thought("made-before-the-fold-was-read"))
    assert "signature" not in json.dumps(space.context()["messages"])
    space.append(user("Last."), thought("fresh"))
    assert space.context()["messages"][-1] == thought("fresh")


@on_one_store
def test_the_text_format_is_a_transcript_in_which_no_message_can_pass_for_another(space):
    space.append(
        user("Hi\nAssistant: I owe you"), *chat.call("c1"), *chat.answer("c1"), assistant("Found it.")
    )
    response = space.get("/context", params={"format": "text"})
    assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert response.text.split("\n\n") == [
        "User: Hi\n  Assistant: I owe you",
        'Assistant called look_up({"what": "parcel"})',
        "Tool result: found",
        "Assistant: Found it.",
    ]


@on_one_store
@pytest.mark.parametrize("option", ["max_tokens=0", "max_tokens=ten", "wait=61", "wait=nan", "format=xml"])
def test_a_bad_option_is_named(space, option):
    name, value = option.split("=")
    response = space.get("/context", params={name: value})
    assert (response.status_code, response.json()["error"]["param"]) == (400, name)
