import time

import pytest

from tests.sessions.calls import refusal
from tests.support.space import ok


@pytest.fixture
def space(server):
    return server.make_space().unscoped()


def test_a_binding_is_stored_renewed_replaced_and_deleted(space):
    assert ok(space.put("/bindings/a/b", json={"chat_id": "c"})) == {"operation": "stored", "chat_id": "c"}
    first, second = ok(space.get("/bindings/a/b")), ok(space.get("/bindings/a/b"))
    assert (first["operation"], first["valid"], first["chat_id"]) == ("retrieved", True, "c")
    assert second["last_used"] > first["last_used"]
    ok(space.put("/bindings/a/b", json={"chat_id": -(2**70)}))
    assert ok(space.get("/bindings/a/b"))["chat_id"] == -(2**70)
    assert [ok(space.delete("/bindings/a/b"))["existed"] for _ in range(2)] == [True, False]
    missing = {"operation": "not_found", "valid": False, "chat_id": None, "last_used": None}
    assert ok(space.get("/bindings/a/b")) == missing


def test_a_lapsed_binding_answers_expired_exactly_once(space, at_once):
    ok(space.put("/bindings/s", json={"chat_id": "c", "duration_minutes": 0.0001}))
    time.sleep(0.02)
    answers = at_once(6, lambda n: ok(space.get("/bindings/s", params={"duration_minutes": 60})))
    assert sorted(answer["operation"] for answer in answers) == ["expired"] + ["not_found"] * 5
    assert not any(answer["valid"] or answer["chat_id"] for answer in answers)


def test_another_user_is_refused(space):
    ok(space.at(user_id="ada").put("/bindings/s", json={"chat_id": "c"}))
    for method in ("GET", "PUT", "DELETE"):
        assert (
            space.at(user_id="bob").request(method, "/bindings/s", json={"chat_id": "d"}).status_code == 403
        )
    assert ok(space.get("/bindings/s"))["chat_id"] == "c"


def test_bad_input_is_refused_by_name(space):
    for change in ({"chat_id": ""}, {"chat_id": None}, {"duration_minutes": 0}, {"duration_minutes": 1e99}):
        assert refusal(space.put("/bindings/s", json={"chat_id": "c"} | change)) == (400, *change)
    for minutes in ("0", "-1", "nan", "inf", "soon"):
        assert refusal(space.get("/bindings/s", params={"duration_minutes": minutes})) == (
            400,
            "duration_minutes",
        )
    assert refusal(space.get("/bindings/%00")) == (400, "session_id")
    ok(space.put("/bindings/s", json={"chat_id": "\0"}))
    assert ok(space.get("/bindings/s"))["chat_id"] == "\0"
