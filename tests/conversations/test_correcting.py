"""Pop, pin, redact and rewind, on every store."""

import json

import pytest

from tests.support.dialects import DIALECTS, Adk
from tests.support.promises import assert_sound, omitted
from tests.support.space import ok, turns, user
from tests.support.waiting import eventually

chat = DIALECTS["chat"]


def one_by_one(space, messages):
    for start in range(0, len(messages), 2):
        space.append(*messages[start : start + 2])
        space.context(wait=30)
    return space.context(wait=30)


def test_pop_answers_with_the_message_and_its_seq_is_used_again(space):
    assert space.delete("/messages/last").status_code == 404
    space.append(*turns(1), user("Oops"))
    space.context()
    popped = ok(space.delete("/messages/last"))
    assert (popped["seq"], popped["message"]) == (3, user("Oops"))
    assert space.context()["messages"] == turns(1)
    assert space.append(user("Better")) == {"first_seq": 3, "last_seq": 3}
    assert space.log()[-1]["turn"] == 2


def test_popping_into_the_summary_withdraws_it_segment_by_segment(make_space):
    space, written = make_space(window_size=2, summary_tokens=80), turns(10)
    assert one_by_one(space, written)["summary"]["depth"] >= 1
    while written:
        assert ok(space.delete("/messages/last"))["message"] == written.pop()
        context = space.context(wait=30)
        assert_sound(context, written)
        assert not context["omitted"]
        assert not context["summary"] or context["summary"]["to_seq"] <= len(written)
        assert f"parcel {(len(written) + 1) // 2 + 1}?" not in json.dumps(context)
    assert space.delete("/messages/last").status_code == 404
    assert ok(space.get("/conversation"))["tokens"] == 0


def test_a_pinned_message_stays_verbatim_through_every_fold_with_its_call(make_space):
    space = make_space(window_size=3)
    written = [user("My code is blue."), *chat.call("c1"), *chat.answer("c1"), *turns(8, 2)]
    space.append(*written[:3])
    ok(space.put("/messages/1/pin"))
    ok(space.put("/messages/3/pin"))
    context = one_by_one(space, written[3:])
    assert_sound(context, written)
    assert (context["pinned"], context["messages"][:3]) == ([1, 2, 3], written[:3])
    ok(space.delete("/messages/2/pin"))
    assert space.context()["pinned"] == [1]
    assert space.put("/messages/99/pin").status_code == 404


def test_redacted_text_is_at_once_gone_and_the_summary_is_rebuilt(make_space, model):
    space = make_space(window_size=2, summary_tokens=120)
    space.configure(provider=model.register(space.server))
    model.answer = lambda request: (
        "They spoke at length of parcels and depots. " * 2
        + ("The card is QX-77120-ZZ." * ("QX-77120-ZZ" in request.text))
    )
    written = [user("My card is QX-77120-ZZ."), *turns(8)]
    context = one_by_one(space, written)
    assert "QX-77120-ZZ" in json.dumps(context["messages"]) and context["summary"]["depth"] >= 1
    model.script(model.hang(then="They spoke of parcels."))
    ok(space.delete("/messages/1"))
    context = space.context()
    assert 1 in omitted(context, "rebuilding") and context["fold_pending"]
    for path in ("/context", "/messages", "/search"):
        assert "77120" not in space.get(path, params={"q": "card"} if path == "/search" else {}).text
    model.release()
    context = space.context(wait=30)
    assert_sound(context, space.messages())
    assert context["summary"]["from_seq"] == 1 and not context["omitted"]
    assert "77120" not in json.dumps(context)
    assert space.log()[0]["redacted"] is True


@pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_redacting_any_part_of_an_exchange_leaves_a_valid_context(space, dialect):
    call, answer = dialect.call("c1", arguments={"pin": "secret"}), dialect.answer("c1", text="secret")
    written = [*dialect.user("secret"), *call, *answer, *dialect.say("secret")]
    space.append(*written)
    for seq in range(len(written), 0, -1):
        ok(space.delete(f"/messages/{seq}"))
        assert_sound(space.context(), space.messages())
    assert "secret" not in space.get("/messages").text + space.get("/context").text


@pytest.mark.parametrize("erase", ["/conversation", "/messages/1", "/messages/last"])
def test_delete_redact_and_pop_win_over_a_fold_in_flight(make_space, model, erase):
    space = make_space(window_size=2)
    space.configure(provider=model.register(space.server))
    model.script(model.hang(then="A summary of what was erased."))
    space.append(*turns(2))
    eventually(lambda: model.requests)
    for _ in range(3 if erase == "/messages/last" else 1):
        ok(space.delete(erase))
    model.release()
    space.append(*turns(2, 7))
    context = space.context(wait=30)
    assert_sound(context, space.messages())
    assert context["summary"] and "erased" not in context["summary"]["text"]


def test_rewound_turns_leave_the_context_and_the_summary(make_space):
    space, adk, written = make_space(window_size=3), Adk(), []
    for animal in ("otter", "heron", "badger", "lynx", "marten", "stoat"):
        adk.invocation = animal
        written += [*adk.user(f"Tell me of the {animal}."), *adk.say(f"The {animal} lives nearby.")]
    assert "badger" in one_by_one(space, written)["summary"]["text"]
    rewind = {"author": "user", "invocation_id": "r", "actions": {"rewind_before_invocation_id": "badger"}}
    space.append(rewind)
    adk.invocation = "after"
    context = one_by_one(space, [*adk.user("And the vole?"), *adk.say("It digs.")] * 4)
    assert_sound(context, space.messages())
    assert omitted(context) == omitted(context, "rewound") == set(range(5, 14))
    assert "otter" in context["summary"]["text"]
    assert not any(animal in json.dumps(context) for animal in ("badger", "lynx", "marten", "stoat"))
