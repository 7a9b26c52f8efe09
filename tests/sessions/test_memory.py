import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sessions.calls import recall, refusal, remember, start_run
from tests.support.space import ok
from tests.support.waiting import eventually
from workflows.values import merged

NAMES = st.sampled_from(["a", "b", "é", "\0"])
VALUES = st.recursive(
    st.none() | st.integers() | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
)


@pytest.fixture
def space(server):
    return server.make_space()


def test_values_come_back_as_written(space):
    for written in (
        '{"z":null,"a":[123456789012345678901234567890,1.10,1e999,"\\u0000"]}',
        "null",
        "0",
        '""',
    ):
        ok(
            space.put(
                "/memory", content=f'{{"memory_id":"notes","type":"long_term","key":"k","value":{written}}}'
            )
        )
        assert recall(space, "k", default_value="1").text == f'{{"status":"found","output":{written}}}'
        assert f'"value":{written}' in recall(space).text


def test_a_missing_key_gives_the_default_or_not_found(space):
    assert ok(recall(space, "k")) == {"status": "not_found", "output": None}
    assert ok(recall(space, "k", default_value='{"a": 1}')) == {"status": "default", "output": {"a": 1}}
    assert ok(recall(space, "k", default_value="null"))["status"] == "default"
    assert (ok(recall(space))["status"], ok(recall(space))["output"]) == ("not_found", [])


def test_every_key_is_listed_once_though_they_are_rewritten_meanwhile(space):
    keys = [f"k{n}" for n in range(12)]
    for key in keys:
        ok(remember(space, key, 1))
    first = ok(recall(space))
    for key in ("k0", "k11"):
        ok(remember(space, key, 2))
    rest = ok(recall(space, "*", cursor=first["next_cursor"]))
    assert [entry["key"] for entry in first["output"] + rest["output"]] == keys
    assert (len(first["output"]), first["has_more"], rest["has_more"]) == (10, True, False)
    address = {"memory_id": "notes", "type": "long_term"}
    assert ok(space.delete("/memory", params=address | {"key": "k0"}))["deleted"] == 1
    assert ok(space.delete("/memory", params=address))["deleted"] == 11


@given(VALUES, VALUES)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
def test_a_merge_joins_objects_and_replaces_all_else(old, new):
    def expected(old, new):
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {name: expected(old.get(name), value) for name, value in new.items()}
        return new

    result = merged(msgspec.Raw(json.dumps(old)), msgspec.Raw(json.dumps(new)))
    assert json.dumps(json.loads(bytes(result))) == json.dumps(expected(old, new))


def test_concurrent_merges_lose_nothing(space, at_once):
    run = start_run(space)
    for tier in ({}, {"type": "session", "run_id": run}):
        at_once(12, lambda n, tier=tier: ok(remember(space, "k", {"seen": {n: 2**70}}, merge=True, **tier)))
        assert ok(recall(space, "k", **tier))["output"] == {"seen": {str(n): 2**70 for n in range(12)}}


def test_an_entry_expires_and_is_not_merged_into_afterwards(space):
    ok(remember(space.at(user_id="ada"), "k", {"old": 1}, ttl_seconds=0.2))
    ok(remember(space, "kept", 1, ttl_seconds=600))
    eventually(lambda: ok(recall(space, "k"))["status"] == "not_found")
    assert [entry["key"] for entry in ok(recall(space))["output"]] == ["kept"]
    ok(remember(space.at(user_id="bob"), "k", {"new": 1}, merge=True))
    assert ok(recall(space.at(user_id="bob"), "k"))["output"] == {"new": 1}


def test_session_memory_stays_in_its_run_and_goes_with_it(space):
    mine, other = ({"type": None, "run_id": start_run(space)} for _ in range(2))
    ok(remember(space, "k", "session", **mine))
    ok(remember(space, "k", "long", run_id=mine["run_id"]))
    assert [ok(recall(space, "k", **tier))["output"] for tier in (mine, other, {})] == [
        "session",
        None,
        "long",
    ]
    ok(space.post(f"/runs/{mine['run_id']}/finish"))
    assert [ok(recall(space, "k", **tier))["output"] for tier in (mine, {})] == [None, "long"]
    assert refusal(remember(space, "k", 1, **mine)) == (409, "run_id")


def test_templates_are_filled_once_from_the_run(space):
    run = start_run(space, userId=7, org={"name": "{{run.userId}}"}, none=None, blank="", list=[1])
    ok(remember(space, "k", 1, memory_id="u-{{ run.userId }}", run_id=run))
    ok(remember(space, "k", 2, memory_id="{{run.org.name}}", run_id=run))
    assert ok(recall(space, "k", memory_id="u-7"))["output"] == 1
    assert ok(recall(space, "k", memory_id="7"))["status"] == "not_found"
    for name in ("run.missing", "run.none", "run.blank", "run.list", "run.org", "run.userId.x", "userId", ""):
        assert refusal(remember(space, "k", 1, memory_id=f"u-{{{{{name}}}}}", run_id=run)) == (
            400,
            "memory_id",
        )
    assert refusal(recall(space, memory_id="{{run.userId}}")) == (400, "memory_id")
    assert refusal(recall(space, memory_id="{{run.userId}", run_id=run)) == (400, "memory_id")


def test_another_user_is_refused(space):
    ok(remember(space, "k", 1, user_id="ada"))
    bob, address = space.at(user_id="bob"), {"memory_id": "notes", "type": "long_term"}
    attempts = [recall(bob, "k"), recall(bob), remember(bob, "k", 2), bob.delete("/memory", params=address)]
    assert [attempt.status_code for attempt in attempts] == [403] * 4
    assert ok(recall(space, "k"))["output"] == 1


def test_a_repeated_write_does_not_undo_a_later_one(space):
    body = {"memory_id": "notes", "type": "long_term", "key": "k", "value": 1}
    first = {"json": body, "headers": {"Idempotency-Key": "one"}}
    answer = ok(space.put("/memory", **first))
    ok(remember(space, "k", 2))
    assert ok(space.put("/memory", **first)) == answer
    assert ok(recall(space, "k"))["output"] == 2


def test_bad_input_is_refused_by_name(space):
    changes = [{"type": "forever"}, {"ttl_seconds": 0}, {"ttl_seconds": 1e300}, {"merge": "yes"}, {"ttl": 1}]
    for change in (*changes, {"memory_id": ""}, {"memory_id": "\0"}, {"user_id": "\0"}, {"run_id": "\0"}):
        assert refusal(remember(space, "k", 1, **change)) == (400, *change)
    for key in ("*", "", "\0", "k" * 513, 1):
        assert refusal(remember(space, key, 1)) == (400, "key")
    for change in (
        {"limit": 0},
        {"limit": 101},
        {"cursor": "x"},
        {"default_value": "text"},
        {"memory_id": None},
    ):
        assert refusal(recall(space, **change)) == (400, *change)
    assert refusal(recall(space, type=None)) == (400, "run_id")
    assert refusal(recall(space, type=None, run_id="unknown")) == (404, "run_id")
    ok(remember(space, "😀" * 512, 1, memory_id="😀" * 512, user_id="😀" * 512))
