"""Writing and reading the log, on every store."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.dialects import DIALECTS
from tests.support.space import assistant, ok, turns, user


def keyed(key):
    return {"Idempotency-Key": key}


def test_messages_come_back_as_written(space):
    written = (
        '{"z":null,"role":"user","content":"a\\u0000b <|endoftext|> 😀","big":123456789012345678901234567890,'
        '"exact":1.10,"nested":{"b":[{"sig":""}],"a":{}},"huge":1e400}'
    )
    ok(space.post("/messages", content=f'{{"messages": [{written}, {{"role":"assistant","content":""}}]}}'))
    for path in ("/messages", "/context"):
        assert written in space.get(path).text
    assert space.messages()[1] == assistant("")


def test_half_an_emoji_becomes_a_replacement_character(space):
    body = (
        r'{"messages":[{"role":"user","content":"\ud83d \ud83d\ude00 \\ud83d"}],"state":{"k\udc00":"\u0000"}}'
    )
    ok(space.post("/messages", content=body))
    assert space.messages() == [user("\ufffd 😀 \\ud83d")]
    assert ok(space.get("/conversation"))["state"] == {"k\ufffd": "\0"}


def test_an_item_of_no_known_shape_is_kept(space):
    odd = [{"__enc__": 1, "payload": "abc"}, {}, {"role": ["user"], "type": {}, "content": 5, "author": None}]
    space.append(*odd)
    assert space.messages() == space.context()["messages"] == odd


def test_the_log_numbers_messages_and_turns_and_pages_both_ways(space):
    anthropic = DIALECTS["anthropic"]
    first = [*anthropic.system("Be brief."), user("One"), *anthropic.call("c1"), *anthropic.answer("c1")]
    assert space.append(*first) == {"first_seq": 1, "last_seq": 4}
    assert space.append(*turns(1)) == {"first_seq": 5, "last_seq": 6}
    log = space.log()
    assert [(entry["seq"], entry["turn"]) for entry in log] == [
        (1, 0),
        (2, 1),
        (3, 1),
        (4, 1),
        (5, 2),
        (6, 2),
    ]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(log[0]["created_at"])).total_seconds() < 600

    def page(**params):
        answer = ok(space.get("/messages", params=params))
        return [entry["seq"] for entry in answer["data"]], answer["has_more"]

    assert page(after=1, limit=2) == ([2, 3], True)
    assert page(after=2, before=5) == ([3, 4], False)
    assert page(order="desc", limit=2) == ([6, 5], True)
    assert page(order="desc", cursor=3) == ([2, 1], False)
    assert page(after=6) == page(before=0) == ([], False)


@pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
def test_arguments_and_chinese_are_counted_and_an_image_costs_a_fixed_amount(space):
    def image(size):
        return {
            "role": "user",
            "content": [{"type": "image_url", "image_url": {"url": "data:," + "A" * size}}],
        }

    call = DIALECTS["chat"].call("c1", arguments={"text": "lorem ipsum " * 1700})
    space.append(*call, user("颐和园的门票多少钱" * 50), user("ninechars" * 50), image(100), image(500_000))
    arguments, chinese, english, small, large = (entry["tokens"] for entry in space.log())
    assert arguments > 3000
    assert chinese > 400 > english
    assert 50 < small == large < 2000


def test_sixteen_writers_all_succeed_and_no_batch_is_broken(space):
    def write(writer):
        return [space.append(user(f"{writer}.{n}"), assistant(f"{writer}.{n}")) for n in range(25)]

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(write, range(16)))
    stored = space.messages()
    assert len(stored) == 800
    for writer, own in enumerate(answers):
        for n, answer in enumerate(own):
            batch = stored[answer["first_seq"] - 1 : answer["last_seq"]]
            assert batch == [user(f"{writer}.{n}"), assistant(f"{writer}.{n}")]


def test_one_key_many_times_at_once_stores_one_copy_and_no_key_stores_two(space):
    def send(_):
        return space.post("/messages", json={"messages": [user("yes")]}, headers=keyed("a"))

    with ThreadPoolExecutor(8) as pool:
        answers = {(response.status_code, response.text) for response in pool.map(send, range(8))}
    assert answers == {(201, '{"first_seq":1,"last_seq":1}')}
    space.append(user("yes"))
    assert space.messages() == [user("yes")] * 2


def test_a_key_used_for_another_request_is_refused(space):
    ok(space.post("/messages", json={"messages": [user("yes")]}, headers=keyed("a")))
    for target, text in ((space, "no"), (space.at(thread_id="other"), "yes")):
        response = target.post("/messages", json={"messages": [user(text)]}, headers=keyed("a"))
        assert (response.status_code, response.json()["error"]["code"]) == (409, "idempotency_conflict")
    assert (len(space.log()), space.at(thread_id="other").log()) == (1, [])


def test_a_retry_of_any_write_gets_the_first_answer_and_changes_nothing(space):
    writes = [
        ("POST", "/conversation", {"state": {"n": 0}}),
        ("POST", "/messages", {"messages": turns(2), "expected_last_seq": 0}),
        ("PATCH", "/conversation/state", {"n": 1}),
        ("PUT", "/messages/1/pin", None),
        ("DELETE", "/messages/2", None),
        ("POST", "/conversation/fork", {"scope": {"thread_id": "fork"}}),
        ("DELETE", "/messages/last", None),
    ]

    def send():
        sent = (space.request(method, path, json=body, headers=keyed(path)) for method, path, body in writes)
        return [(response.status_code, ok(response)) for response in sent]

    first = send()
    ok(space.patch("/conversation/state", json={"n": 2}))
    assert send() == first
    loaded = ok(space.get("/conversation"))
    assert (loaded["last_seq"], loaded["state"]) == (3, {"n": 2})
    ok(space.delete("/conversation", headers=keyed("delete")))
    space.append(user("Again"))
    ok(space.delete("/conversation", headers=keyed("delete")))
    assert space.messages() == [user("Again")]


def test_an_append_can_ask_that_the_log_has_not_moved_or_that_it_exists(space):
    assert space.post("/messages", json={"messages": turns(1), "create": False}).status_code == 404
    space.append(*turns(1), expected_last_seq=0)
    response = space.post("/messages", json={"messages": turns(1), "expected_last_seq": 1})
    assert (response.status_code, response.json()["error"]["code"]) == (409, "stale")
    assert len(space.log()) == 2


@pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"", "messages"),
        (b'{"messages": []}', "empty"),
        (b'{"messages": [{"role": "user", "content": "ok"}, "text"]}', "messages[1]"),
        (b'{"messages": [{}], "stat": {}}', "stat"),
        (b'{"messages": [{}], "state": {"user:name": 1}}', "user_id"),
        (b'{"messages": [{"a": NaN}]}', "JSON"),
        (b'{"messages": [{"a": "\xff"}]}', "UTF-8"),
        (b'{"messages": [{"a": ' + b"[" * 100 + b"]" * 100 + b"}]}", "nested"),
        (json.dumps({"messages": [{}] * 1001}).encode(), "1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_batch_is_refused_with_its_cause_and_stores_nothing(space, body, named):
    response = space.post("/messages", content=body)
    assert response.status_code in (400, 413)
    assert named in response.json()["error"]["message"]
    assert space.get("/conversation").status_code == 404
