"""Scopes never mix, and conversations are found by any part of theirs."""

import pytest

from tests.support.space import ok, turns, user


def test_values_are_compared_exactly(make_space):
    space = make_space(scope=["user_id", "thread_id"])
    pairs = [
        ("a", "1"),
        ("b", "1"),
        ("A", "1"),
        ("a ", "1"),
        ("a:b", "c"),
        ("a", "b:c"),
        ("é", "1"),
        ("e\u0301", "1"),
    ]
    for pair in pairs:
        space.at(user_id=pair[0], thread_id=pair[1]).append(user(repr(pair)))
    for pair in pairs:
        assert space.at(user_id=pair[0], thread_id=pair[1]).context()["messages"] == [user(repr(pair))]
    assert make_space(scope=["user_id", "thread_id"]).at(user_id="a", thread_id="1").log() == []


def test_a_missing_empty_unknown_or_repeated_parameter_is_named(space):
    queries = {
        "flow_id=f": "thread_id",
        "flow_id=f&thread_id=": "thread_id",
        "flow_id=f&thread_id=1&thraed=2": "thraed",
        "flow_id=f&thread_id=1&threadId=2": "thread_id",
        "flow_id=f&thread_id=a%00b": "thread_id",
        "flow_id=f&thread_id=" + "x" * 513: "thread_id",
        "flow_id=f&thread_id=%ED%A0%BD": None,
    }
    for query, param in queries.items():
        for response in (
            space.server.admin.post(f"{space.url}/messages?{query}", json={"messages": turns(1)}),
            space.server.admin.get(f"{space.url}/context?{query}"),
        ):
            assert (response.status_code, response.json()["error"]["param"]) == (400, param)
    assert ok(space.unscoped().get("/conversations"))["data"] == []


@pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
def test_camel_case_names_the_same_conversation(space):
    space.unscoped().at(flowId="flow-1", threadID="thread-1").append(user("Hello"))
    assert space.messages() == [user("Hello")]


def test_another_user_is_refused_whatever_they_call(space):
    space.at(user_id="ann").append(*turns(2))
    space.at(user_id="ann").context()
    other = space.at(user_id="bob")
    refused = [
        other.post("/messages", json={"messages": turns(1)}),
        *(other.get(path) for path in ("/context", "/messages", "/conversation")),
        *(other.delete(path) for path in ("/messages/last", "/messages/1", "/conversation")),
        *(other.post(path) for path in ("/summarize", "/conversation/end")),
    ]
    assert {response.status_code for response in refused} == {403}
    assert space.messages() == turns(2)


def test_conversations_are_listed_newest_first_by_any_part_of_the_scope(make_space):
    space = make_space(partition_key="tenant_id")
    for n in range(5):
        space.at(flow_id=f"flow-{n % 2}", thread_id=str(n), user_id=f"user-{n // 3}").append(user("Hi"))
    space.at(tenant_id="other", thread_id="9").append(user("Hi"))

    def listed(**params):
        page = ok(space.at(flow_id=None, thread_id=None).get("/conversations", params=params))
        threads = "".join(conversation["scope"]["thread_id"] for conversation in page["data"])
        return threads + (listed(**params | {"cursor": page["next_cursor"]}) if page["has_more"] else "")

    assert listed() == listed(limit=2) == "43210"
    assert listed(flow_id="flow-0", limit=1) == "420"
    assert listed(flow_id="flow-0", user_id="user-0") == "20"
    assert listed(thread_id="3") == "3"
    assert listed(tenant_id=None, all_partitions="true") == "943210"
    assert space.unscoped().get("/conversations").json()["error"]["param"] == "tenant_id"


def test_ending_keeps_durable_data_and_deleting_keeps_nothing(space):
    space.append(*turns(1), state={"step": 1})
    space.context()
    ok(space.post("/conversation/end"))
    assert space.context()["messages"] == ([] if space.store == "redis" else turns(1))
    ok(space.delete("/conversation"))
    assert (space.context()["last_seq"], space.get("/conversation").status_code) == (0, 404)
    assert space.append(user("New")) == {"first_seq": 1, "last_seq": 1}
    assert ok(space.get("/conversation"))["state"] == {}
