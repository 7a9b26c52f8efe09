import pytest

from tests.sessions.calls import refusal
from tests.support.space import ok, user
from tests.support.waiting import eventually

ADK = ["app_name", "user_id", "session_id"]


def state_of(space):
    return ok(space.get("/conversation"))["state"]


def patch(space, values):
    return ok(space.patch("/conversation/state", json=values))["state"]


def test_each_prefix_is_shared_as_far_as_it_says(make_space):
    space = make_space(scope=ADK, partition_key="tenant_id")
    values = {"own": 1, "user:name": "Ada", "app:plan": "pro"}
    space.append(user("Hello"), state=values | {"temp:draft": "x"})

    def seen_from(**scope):
        return ok(space.at(**scope).post("/conversation"))["state"]

    assert state_of(space) == values
    assert seen_from(session_id="2") == {"user:name": "Ada", "app:plan": "pro"}
    assert seen_from(user_id="2") == {"app:plan": "pro"}
    assert seen_from(app_name="2") == seen_from(tenant_id="2") == {}
    ok(space.delete("/conversation"))
    assert seen_from() == {"user:name": "Ada", "app:plan": "pro"}


def test_keys_are_replaced_whole_and_come_back_as_written(space):
    patch(space, {"kept": 1, "cart": {"a": 1}})
    written = '{"z":null,"a":[123456789012345678901234567890,1.10,"\\u0000"]}'
    ok(space.patch("/conversation/state", content=f'{{"cart":{written},"\\u0000":null}}'))
    loaded = space.get("/conversation")
    assert written in loaded.text
    assert loaded.json()["state"].keys() == {"kept", "cart", "\0"}


def test_a_refused_change_stores_neither_state_nor_messages(space):
    body = {"messages": [user("Hello")], "state": {"own": 1, "app:a": 1, "user:name": "Ada"}}
    assert refusal(space.post("/messages", json=body)) == (400, "user_id")
    assert space.get("/conversation").status_code == 404
    assert ok(space.get("/state"))["state"] == {}


def test_a_known_owner_stands_in_for_user_id_and_keeps_others_out(space):
    ok(space.at(user_id="ada").post("/conversation"))
    patch(space, {"user:name": "Ada"})
    assert ok(space.at(thread_id="2", user_id="ada").post("/conversation"))["state"] == {"user:name": "Ada"}
    assert space.at(user_id="bob").get("/conversation").status_code == 403
    assert space.at(user_id="bob").patch("/conversation/state", json={"a": 1}).status_code == 403
    assert space.post("/conversation").status_code == 409


def test_concurrent_changes_are_all_kept(space, at_once):
    def write(n):
        patch(space, {f"own{n}": n})
        space.at(thread_id=f"t{n}").append(user("Hello"), state={f"app:{n}": n, "app:a": n, "app:b": n})

    at_once(10, write)
    state = state_of(space)
    assert state.pop("app:a") == state.pop("app:b")
    assert state == {f"{prefix}{n}": n for prefix in ("own", "app:") for n in range(10)}


def test_a_load_never_shows_state_apart_from_its_messages(space, at_once):
    space.append(user("1"), state={"seq": 1})

    def work(n):
        for seq in range(2, 22):
            if n == 0:
                space.append(user(str(seq)), state={"seq": seq})
            else:
                loaded = ok(space.get("/conversation"))
                assert loaded["state"]["seq"] == loaded["last_seq"]

    at_once(3, work)


def test_a_repeated_change_does_not_undo_a_later_one(space):
    first = {"json": {"step": 1}, "headers": {"Idempotency-Key": "one"}}
    answer = ok(space.patch("/conversation/state", **first))
    patch(space, {"step": 2})
    assert ok(space.patch("/conversation/state", **first)) == answer
    assert state_of(space) == {"step": 2}


def test_ending_keeps_what_is_durable(space):
    space.append(user("Hello"), state={"a": 1})
    assert ok(space.post("/conversation/end")) == {"ended": True}
    assert space.messages() == ([] if space.store == "redis" else [user("Hello")])


@pytest.mark.parametrize("body", ["[]", "null", "{", '{"' + "k" * 300 + '":1}'])
def test_a_body_that_is_no_state_is_refused(embedded, body):
    assert embedded.make_space().patch("/conversation/state", content=body).status_code == 400


def test_each_way_a_load_fails_has_its_own_error(own_server, own_redis):
    space = own_server.make_space(scope=ADK, store="redis")
    answers = [space.at(session_id=None).get("/conversation"), space.get("/conversation")]
    answers.append(space.with_key("wrong").get("/conversation"))
    own_redis.stop()
    try:
        answers.append(space.get("/conversation"))
    finally:
        own_redis.start()
    assert [(answer.status_code, answer.json()["error"]["code"]) for answer in answers] == [
        (400, "missing_parameter"),
        (404, "not_found"),
        (401, "invalid_key"),
        (503, "store_unavailable"),
    ]
    assert "session_id" in answers[0].text and "Redis" in answers[3].text
    eventually(lambda: space.get("/conversation").status_code == 404)
