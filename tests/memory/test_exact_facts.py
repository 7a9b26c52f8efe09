"""Facts through the API, with a real worker and a model whose summaries say nothing."""

import json

import pytest

from conversations import shapes
from conversations.window import UNLIMITED, window
from tests.support.offline import Offline
from tests.support.space import assistant, ok, user

embedded = pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
CHATTER = "We talked about the weather, the garden and the neighbour's dog at some length. "


def lookup(name, result):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
    ]


def small_talk(count):
    return [message for _ in range(count) for message in (user(CHATTER * 2), assistant(CHATTER * 2))]


def text_of(context):
    return "\n".join(shapes.read(message).full_text() for message in context["messages"])


@pytest.fixture
def forgetful(make_space, model):
    model.answer = "The conversation went on."
    space = make_space(window_basis="tokens", window_size=400, summary_tokens=200)
    space.configure(provider=model.register(space.server))
    return space


def test_facts_survive_folds_and_merges_with_their_labels(forgetful, model):
    model.answer = "The conversation went on. " * 6
    order = {"order_id": "W2378156", "refund": 12.5}
    forgetful.append(user("My email is ines@example.org."), *lookup("find", order), assistant("Found it."))
    for _ in range(7):
        forgetful.append(*small_talk(5))
        context = forgetful.context(wait=30)
    assert context["summary"]["depth"] >= 1
    assert "email: ines@example.org\norder_id: W2378156" in context["messages"][0]["content"]
    assert {"label": "order_id", "value": "W2378156", "seq": 3} in context["summary"]["facts"]


@embedded
def test_many_facts_stay_within_the_summarys_budget(forgetful):
    parts = [f"P-{number}" for number in range(1000, 1300)]
    forgetful.append(user("My account is AC-77120."), *lookup("list", {"parts": parts}), *small_talk(6))
    note = forgetful.context(wait=30)["messages"][0]
    assert 170 < shapes.read(note).count_tokens() <= 200
    assert "account: AC-77120" in note["content"]


@embedded
def test_a_redacted_message_takes_its_facts_with_it(forgetful):
    forgetful.append(user("My card code is ZX-90417."), assistant("Noted."), *small_talk(6))
    assert "ZX-90417" in text_of(forgetful.context(wait=30, max_tokens=220))
    ok(forgetful.delete("/messages/1"))
    for options in ({}, {"max_tokens": 220}, {"wait": 30}):
        assert "ZX-90417" not in json.dumps(forgetful.context(**options))


@embedded
def test_a_clipped_result_keeps_the_ids_of_its_middle(make_space):
    space = make_space(window_basis="tokens", window_size=400, summarize=False)
    rows = [{"ticket_id": f"TK-{number}", "note": CHATTER * 3} for number in range(4400, 4430)]
    space.append(user("List my tickets."), *lookup("tickets", rows))
    context = space.context()
    assert context["tokens"] <= 400
    assert [row for row in rows if row["ticket_id"] not in text_of(context)] == []


@embedded
def test_turns_that_max_tokens_drops_leave_their_facts(make_space):
    space = make_space()
    space.append(user("My booking code is ZFA04Y."), assistant(CHATTER * 9), *small_talk(3))
    context = space.context(max_tokens=200)
    assert context["omitted"][0]["from_seq"] == 1 and context["summary"] is None
    assert context["messages"][0]["content"].endswith("booking code: ZFA04Y")
    assert context["messages"][-2:] == small_talk(1)


@embedded
def test_with_summarizing_off_nothing_stands_in_for_dropped_turns(make_space):
    space = make_space(summarize=False)
    space.append(user("My booking code is ZFA04Y."), assistant(CHATTER * 9), *small_talk(3))
    assert space.context(max_tokens=200)["messages"] == small_talk(2)


@embedded
def test_every_cap_is_kept_and_things_go_in_the_documented_order(forgetful):
    for number in range(12):
        forgetful.append(user(f"Next is order W-{4400 + number}. {CHATTER}"), assistant(CHATTER * 3))
        whole = forgetful.context(wait=30)
    newest = whole["messages"][-2:]
    needed = sum(shapes.read(message).count_tokens() for message in newest)
    for cap in (*range(20, whole["tokens"], 9), needed - 1, needed):
        context = forgetful.context(max_tokens=cap)
        assert context["tokens"] == sum(shapes.read(m).count_tokens() for m in context["messages"]) <= cap
        assert (context["messages"][-2:] == newest) == (cap >= needed)
        if not context["summary"] or context["summary"]["from_seq"] > 1:
            assert context["recent"]["from_seq"] >= whole["last_seq"] - 1
        if cap >= needed + 100:
            assert "W-4410" in text_of(context) and "W-4405" in text_of(context)
    assert forgetful.context(max_tokens=whole["tokens"]) == whole


@embedded
def test_a_turn_that_waits_for_a_slow_model_leaves_its_facts(forgetful, model):
    model.answer = model.hang(then="The conversation went on.")
    forgetful.append(user(f"{CHATTER * 20} My booking code is ZFA04Y."), assistant(CHATTER * 20))
    forgetful.append(user(CHATTER * 8), assistant(CHATTER * 8))
    assert "booking code: ZFA04Y" in text_of(forgetful.context(max_tokens=5000))


def test_a_long_turn_that_awaits_its_fold_does_not_crowd_out_earlier_ids():
    conversation = Offline(window(UNLIMITED, 1000, summary_tokens=500))
    cards = [f"card_{7001 + number}" for number in range(20)]
    conversation.append(user("Hello"), *lookup("wallet", {"card_id": cards}), *small_talk(12))
    assert conversation.fold()
    conversation.append(user("Look everywhere."))
    before = conversation.head.live_tokens
    for _ in range(12):
        conversation.append(*lookup("look", CHATTER * 6))
    turn = conversation.head.live_tokens - before + conversation.log[-25].tokens

    context = conversation.context(turn + 20)
    assert all(card in text_of(context) for card in cards)
    assert context["summary"] is None
    assert context["messages"][1] == user("Look everywhere.")
    assert context["messages"][-2:] == conversation.written[-2:]
