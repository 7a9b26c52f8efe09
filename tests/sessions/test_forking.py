import random
import re

from tests.sessions.calls import refusal
from tests.support.space import assistant, ok, turns, user


def fork(space, thread_id, at_seq=None):
    made = ok(space.post("/conversation/fork", json={"scope": {"thread_id": thread_id}, "at_seq": at_seq}))
    return space.at(thread_id=thread_id), made


def covered(context):
    spans = [span for span in (context["summary"], context["recent"], *context["omitted"]) if span]
    return {*context["pinned"], *(seq for s in spans for seq in range(s["from_seq"], s["to_seq"] + 1))}


def test_nothing_after_the_cut_reaches_a_fork(make_space):
    space, seeded = make_space(window_size=4, summary_tokens=120), random.Random(4)
    space.append({"role": "system", "content": "Be brief."}, state={"at": 1})
    for seq in range(2, 42, 4):
        batch = [(assistant if n % 2 else user)(f"Parcel PX{n:04d} is late.") for n in range(seq, seq + 4)]
        space.append(*batch, state={"at": seq + 3})
        space.context(wait=30)
    messages = space.messages()
    for at_seq in (0, 1, 41, *seeded.sample(range(2, 41), 5)):
        branch, made = fork(space, f"at-{at_seq}", at_seq)
        assert made["state"] == ({"at": at_seq - (at_seq - 1) % 4} if at_seq else {})
        assert branch.messages() == messages[:at_seq]
        context = branch.context(wait=30)
        assert covered(context) == set(range(1, at_seq + 1))
        assert max(map(int, re.findall(r"PX(\d+)", str(context))), default=0) <= at_seq
        branch.append(*turns(4))
        assert covered(branch.context(wait=30)) == set(range(1, at_seq + 9))
    assert space.messages() == messages


def test_a_fork_reuses_earlier_summaries_and_asks_the_model_nothing(make_space, model):
    space = make_space(window_size=4, trigger=1)
    space = make_space(window_size=4, trigger=1, provider=model.register(space.server))
    model.answer = "The parcels are at their depots."
    space.append(*turns(4))
    space.context(wait=30)
    space.append(*turns(2, 5))
    whole, asked = space.context(wait=30), len(model.requests)
    assert whole["summary"]["to_seq"] == 8
    assert fork(space, "all")[0].context(wait=30) == whole
    assert fork(space, "part", 6)[0].context(wait=30)["summary"]["to_seq"] == 4
    assert len(model.requests) == asked


def test_a_fork_made_during_a_backlog_of_folds_has_no_gap(make_space):
    space = make_space(window_size=4)
    space.append(*turns(150))
    assert covered(fork(space, "copy", 251)[0].context(wait=60)) == set(range(1, 252))


def test_a_fork_keeps_thinking_that_was_signed_under_the_same_prefix(space):
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "c2lnbmVk"}
    call = {"type": "tool_use", "id": "call-1", "name": "find", "input": {}}
    space.append(user("Where is it?"), {"role": "assistant", "content": [thinking, call]})
    assert fork(space, "copy")[0].context()["messages"] == space.messages()


def test_a_fork_keeps_pins_and_redactions_and_goes_its_own_way(space):
    space.append(*turns(3), state={"step": 1})
    for seq in (1, 5):
        ok(space.put(f"/messages/{seq}/pin"))
    ok(space.delete("/messages/2"))
    branch, _ = fork(space, "copy", 4)
    ok(branch.patch("/conversation/state", json={"step": 2}))
    assert ok(space.get("/conversation"))["state"] == {"step": 1}
    ok(space.delete("/conversation"))
    assert branch.context()["pinned"] == [1]
    assert [entry.get("redacted", False) for entry in branch.log()] == [False, True, False, False]
    assert fork(branch, "again", 3)[1]["state"] == {}
    assert fork(branch, "whole")[1]["state"] == {"step": 2}


def test_a_fork_that_cannot_be_made_says_why(make_space):
    space = make_space(partition_key="tenant_id").at(user_id="ada")

    def attempt(source=space, at_seq=1, **scope):
        return refusal(source.post("/conversation/fork", json={"scope": scope, "at_seq": at_seq}))

    assert attempt(thread_id="2") == (404, None)
    space.append(user("Hello"))
    assert attempt() == (409, "scope")
    assert attempt(thread_id="2", at_seq=2) == attempt(thread_id="2", at_seq=-1) == (400, "at_seq")
    assert attempt(thread="2") == (400, "thread")
    assert attempt(thread_id="") == (400, "thread_id")
    assert attempt(tenant_id="2") == (400, "tenant_id")
    assert attempt(space.at(user_id="bob"), thread_id="2") == (403, "user_id")
    assert len(ok(space.at(thread_id=None).get("/conversations"))["data"]) == 1


def test_of_concurrent_forks_to_one_scope_one_wins_and_its_repeat_succeeds(space, at_once):
    space.append(*turns(2))

    def attempt(n):
        body = {"scope": {"thread_id": "copy"}, "at_seq": n}
        return space.post("/conversation/fork", json=body, headers={"Idempotency-Key": str(n)})

    statuses = [answer.status_code for answer in at_once(5, attempt)]
    assert sorted(statuses) == [201, 409, 409, 409, 409]
    assert ok(attempt(statuses.index(201)))["last_seq"] == len(space.at(thread_id="copy").log())
