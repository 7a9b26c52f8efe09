"""Each stated limit at its default value: at it, just past it, and far past it."""

import http.client
import json
import socket
from unittest import mock
from urllib.parse import urlencode

import pytest

from spaces import ratelimit
from spaces.errors import ApiError
from tests.support.proxy import PATH
from tests.support.server import Server
from tests.support.space import ok, turns, user

MB = 2**20
HELLO = b'{"messages":[{"role":"user","content":"Hello"}]}'


@pytest.fixture
def space(embedded, model):
    return embedded.make_space(summarize=False, provider=model.register(embedded))


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def address(space, path):
    return f"/api/v1/spaces/{space.slug}{path}?{urlencode(space.scope)}"


def test_a_request_of_32_mb_is_taken_and_one_byte_more_is_not(space):
    assert space.post("/messages", content=HELLO.ljust(32 * MB)).status_code == 201
    assert refusal(space.post("/messages", content=HELLO.ljust(32 * MB + 1))) == (413, "too_large")
    assert refusal(space.post("/messages", content=iter([HELLO, *[b" " * MB] * 32]))) == (413, "too_large")
    assert len(space.messages()) == 1


@pytest.mark.parametrize("path", ["/messages", PATH])
def test_a_client_that_sends_everything_before_it_reads_still_gets_the_413(space, path):
    connection = http.client.HTTPConnection("127.0.0.1", space.server.port, timeout=60)

    connection.request(
        "POST", address(space, path), HELLO.ljust(40 * MB), {"Authorization": f"Bearer {space.key}"}
    )

    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.parametrize(
    ("method", "path", "size"),
    [("POST", "/messages", 10**12), ("PUT", "/artifacts/a", 2**30 + 1), ("PUT", "/artifacts/a", 10**12)],
)
def test_a_size_far_past_the_limit_is_refused_before_any_of_it_is_sent(space, method, path, size):
    head = f"{method} {address(space, path)} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {size}\r\n"
    with socket.create_connection(("127.0.0.1", space.server.port), timeout=60) as connection:
        connection.sendall(f"{head}Authorization: Bearer {space.key}\r\n\r\n".encode())

        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/messages", PATH])
def test_a_message_past_8_mb_is_refused_with_its_whole_batch(space, path):
    def body(size):
        return b'{"messages":[{"role":"user"},{"role":"user","x":"%b"}]}' % (b"a" * (size - 22))

    assert refusal(space.post(path, content=body(8 * MB + 1))) == (413, "too_large")
    assert refusal(space.post(path, content=body(31 * MB))) == (413, "too_large")
    assert space.messages() == []
    ok(space.post(path, content=body(8 * MB)))


@pytest.mark.parametrize("path", ["/messages", PATH])
def test_a_batch_holds_a_thousand_messages(space, path):
    for count in (1001, 100_000):
        assert refusal(space.post(path, json={"messages": [user("Hi")] * count})) == (413, "too_large")
    assert space.messages() == []
    ok(space.post(path, json={"messages": [user("Hi")] * 1000}))


@pytest.mark.parametrize("path", ["/messages", PATH])
def test_a_message_may_be_nested_a_hundred_deep(space, path):
    def body(depth):
        return '{"messages":[{"role":"user","content":"\\"[[\\\\","x":%s}]}' % (
            "[" * (depth - 1) + "]" * (depth - 1)
        )

    for depth in (101, 1_000_000):
        assert refusal(space.post(path, content=body(depth))) == (400, "invalid_request")
    ok(space.post(path, content=body(100)))
    assert space.context()["messages"][0] == json.loads(body(100))["messages"][0]


def test_a_write_of_too_many_state_keys_is_refused(space):
    response = space.patch("/conversation/state", json=dict.fromkeys(map(str, range(50_001))))

    assert refusal(response) == (413, "too_large")


def test_a_scope_of_countless_names_is_refused_without_reading_them_all(space):
    response = space.post("/cleanup", json={"scope": dict.fromkeys(map(str, range(101)), "a")})

    assert "More than 100 parameters" in response.json()["error"]["message"]


def test_a_resent_history_may_be_longer_than_a_batch_but_not_endless(space):
    history = turns(600)
    space.append(*history[:600]), space.append(*history[600:])

    assert refusal(space.post(PATH, json={"messages": [{"role": "system"}] * 100_001})) == (413, "too_large")
    ok(space.post(PATH, json={"messages": [*history, user("Hi")]}))
    assert space.context()["last_seq"] == 1202


def test_a_scope_value_has_up_to_512_characters_of_any_width(server):
    space = server.make_space(partition_key="tenant_id")
    widest = space.at(**dict.fromkeys([*space.scope, "user_id"], "😀" * 512))

    widest.append(user("Hi"))

    assert widest.messages() == [user("Hi")]
    for length in (513, 30_000):
        response = space.at(thread_id="a" * length).get("/context")
        assert (response.status_code, response.json()["error"]["param"]) == (400, "thread_id")


def test_a_key_may_make_20000_requests_in_each_second():
    with mock.patch("spaces.ratelimit.time") as clock:
        clock.time = lambda: 100.5
        for _ in range(20_000):
            ratelimit.spend(7)
        with pytest.raises(ApiError, match="20000 requests a second"):
            ratelimit.spend(7)
        ratelimit.spend(8)
        clock.time = lambda: 101
        ratelimit.spend(7)


def test_the_limits_are_settings_and_a_rate_counts_for_one_key_across_workers():
    limits = {"REQUEST_BYTES": 500, "MESSAGE_BYTES": 50, "BATCH": 2, "NESTING": 3, "SCOPE_VALUE": 9}
    limits |= {"ARTIFACT_BYTES": 1000, "KEY_RATE": 2}
    with Server(
        env={f"MEMSPACE_MAX_{name}": str(value) for name, value in limits.items()}, only=["web"]
    ) as server:
        space = server.make_space()
        greedy = space.with_key(server.make_key(spaces=[space.slug]))

        def status(method, path, **options):
            answers = (space.request(method, path, **options).status_code for _ in iter(int, 1))
            return next(status for status in answers if status != 429)

        answers = (greedy.get("/context", headers={"Connection": "close"}) for _ in range(1000))
        limited = next(response for response in answers if not response.is_success)
        assert (*refusal(limited), limited.headers["retry-after"]) == (429, "rate_limited", "1")
        assert status("POST", "/messages", content=HELLO.ljust(501)) == 413
        assert status("POST", "/messages", json={"messages": [user("a" * 50)]}) == 413
        assert status("POST", "/messages", json={"messages": [{}] * 3}) == 413
        assert status("POST", "/messages", json={"messages": [{"a": [[[]]]}]}) == 400
        assert status("GET", "/context", params={"thread_id": "a" * 10}) == 400
        assert [status("PUT", "/artifacts/a", content=bytes(size)) for size in (1000, 1001)] == [200, 413]
