"""`GET /search` and the context's `q`, on every store."""

import json
import random

import pytest

from conversations.search.layout import BLOCK
from tests.support.space import assistant, ok, turns, user

one_store = pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
each_shelf = pytest.mark.parametrize("make_space", ["embedded", "postgres", "redis"], indirect=True)


@pytest.fixture
def space(make_space):
    return make_space(summarize=False)


def search(space, q, **options):
    return ok(space.get("/search", params={"q": q} | options))["data"]


def matches(space, q, **options):
    return [entry["seq"] for entry in search(space, q, **options) if entry["match"]]


def best(space, q, **options):
    return min(search(space, q, **options), key=lambda entry: entry["rank"])["seq"]


def fill(space, messages):
    for start in range(0, len(messages), 1000):
        space.append(*messages[start : start + 1000])


def test_a_folded_message_comes_back_as_a_log_entry_with_its_neighbours(make_space):
    space = make_space(window_size=4)
    space.append(*turns(20), user("Which colour was the kayak?"), assistant("Orange."), *turns(20))
    assert space.context(wait=30)["summary"]["to_seq"] > 42

    answer = ok(space.get("/search", params={"q": "kayaks", "max_tokens": 60}))

    log, found = space.log(), answer["data"]
    seqs = [entry["seq"] for entry in found]
    assert answer["has_more"] is False
    assert seqs == sorted(seqs) and {41, 42} <= set(seqs)
    assert [entry["seq"] for entry in found if entry["match"]] == [41]
    assert sum(entry["tokens"] for entry in found) <= 60
    assert all(log[entry["seq"] - 1].items() <= entry.items() for entry in found)


def test_the_context_recalls_the_best_message_even_when_its_neighbours_do_not_all_fit(make_space):
    space = make_space(summarize=False, window_size=2)
    space.append(*[user("ok"), assistant("yes")] * 300, user("The locker code is 7391."), *turns(2))

    context = space.context(q="What is the locker code?", max_tokens=600)

    assert "7391" not in json.dumps(space.context()["messages"])
    assert "7391" in json.dumps(context["messages"])
    assert context["recalled"] == sorted(context["recalled"]) and context["tokens"] <= 600


def test_a_search_stays_in_its_conversation(space):
    space.append(user("My kayak is orange."))
    space.at(thread_id="other").append(user("My canoe is green."))

    assert search(space.at(thread_id="other"), "kayak") == []
    assert search(space.at(thread_id="unknown"), "kayak") == []


@one_store
def test_another_user_may_not_search(space):
    space.at(user_id="ada").append(user("My kayak is orange."))

    assert space.at(user_id="bob").get("/search", params={"q": "kayak"}).status_code == 403


@each_shelf
def test_every_acknowledged_message_is_found_and_no_erased_one(space):
    """A seeded walk back and forth over the end of a block."""
    rng, codes, gone = random.Random(5), [f"old{n}x" for n in range(BLOCK - 3)], []
    fill(space, [user(code) for code in codes])
    for step in range(24):
        action, seq = rng.choice(["append", "append", "pop", "redact"]), rng.randint(1, len(codes))
        if action == "append":
            codes += [f"new{step}x{n}" for n in range(rng.randint(1, 2))]
            space.append(*[user(code) for code in codes if code and code.startswith(f"new{step}x")])
        elif action == "pop":
            ok(space.delete("/messages/last"))
            gone.append(codes.pop())
        else:
            ok(space.delete(f"/messages/{seq}"))
            gone.append(codes[seq - 1])
            codes[seq - 1] = None
        for seq in (len(codes), rng.randint(1, len(codes))):
            assert codes[seq - 1] is None or matches(space, codes[seq - 1]) == [seq]
        assert not any(search(space, code) for code in gone[-1:] if code)
    assert len(codes) > BLOCK


def test_a_deleted_conversation_leaves_nothing_for_its_successor(space):
    space.append(user("My kayak is orange."), *turns(100))
    assert matches(space, "kayak") == [1]

    ok(space.delete("/conversation"))
    space.append(user("My canoe is green."), *turns(100))

    assert (search(space, "kayak"), matches(space, "canoe")) == ([], [1])


@one_store
def test_rewound_turns_are_neither_found_nor_shown_as_neighbours(space):
    def event(invocation, text):
        return {"author": "user", "invocation_id": invocation, "content": {"parts": [{"text": text}]}}

    space.append(event("a", "I have a canoe."), *[event("b", "I have a kayak.")] * 150)
    assert matches(space, "kayak")

    space.append({"author": "user", "invocation_id": "c", "actions": {"rewind_before_invocation_id": "b"}})

    assert search(space, "kayak") == []
    assert [entry["seq"] for entry in search(space, "canoe")] == [1]


@one_store
def test_a_hit_larger_than_the_budget_does_not_hide_the_rest(space):
    space.append(user("kayak " * 3000), *turns(30), user("I sold the kayak."))

    assert matches(space, "kayak") == [62]
    assert matches(space, "kayak", max_tokens=5000) == [1, 62]
    assert matches(space, "kayak", max_tokens=5000, before=62) == [1]


@one_store
def test_tool_calls_and_their_results_are_found(space):
    function = {"name": "find_hotel", "arguments": json.dumps({"city": "北京", "note": "quiet\nbalcony"})}
    call = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    content = json.dumps({"rooms": list(range(400)), "reservation_id": "ZFA04Y"})
    space.append(*turns(99), call, {"role": "tool", "tool_call_id": "1", "content": content}, *turns(99))
    space.append(user("Not ZFA04Z."))

    assert [matches(space, q) for q in ("hotel", "北京", "balcony", "zfa04y")] == [[199]] * 3 + [[200]]
    assert best(space, "What happened to ZFA04Y?") == 200


@one_store
@pytest.mark.parametrize("q", [None, "", " \n"])
def test_a_missing_query_is_refused_by_name(space, q):
    response = space.get("/search", params={"q": q})

    assert (response.status_code, response.json()["error"]["param"]) == (400, "q")


@each_shelf
def test_odd_text_is_only_text(space):
    space.append(user("a\0b kayak"), {"anything": [1, None]}, user(""), user("\\ud800: x"), *turns(70))

    for q in ["\0kayak", '"kayak" AND (NOT * OR', "kayak:* & !'; --", "kayak <|endoftext|>", "kayak " * 5000]:
        assert 1 in matches(space, q)
    for q in ["\0", "*", "%", "\u0301"]:
        assert search(space, q) == []


@pytest.mark.parametrize("make_space", ["redis"], indirect=True)
def test_the_ranking_is_the_same_on_every_store_and_however_the_index_grew(make_space, embedded):
    rng, words = random.Random(1), [f"w{n}" for n in range(900)]
    log = [user(" ".join(rng.choices(words, k=rng.randint(2, 20)))) for _ in range(2 * BLOCK + 300)]
    spaces = [make_space(store=store, summarize=False) for store in ("redis", "postgres", "both")]
    for space in spaces:
        fill(space, log)
    spaces.append(gradual := embedded.make_space(summarize=False))
    for start in range(0, len(log), 700):
        gradual.append(*log[start : start + 700])
        search(gradual, "w1")

    for q in ("w5", "What of w17 and w400?", "Summarize w1 w2 w3"):
        first, *others = [[(entry["seq"], entry["rank"]) for entry in search(s, q)] for s in spaces]
        assert first and others == [first] * 3
