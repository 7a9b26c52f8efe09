import json
import uuid

import pytest
from openai.types.chat import ChatCompletionMessage

import memspace
from memspace import AsyncMemspace, Memspace
from tests.support.space import assistant, unique, user


def test_a_conversation_from_its_creation_to_its_deletion(new_client, kind, done):
    chat = new_client(kind).conversation(flow_id="flow", thread_id="thread")
    assert (done(chat.get()), done(chat.pop()), done(chat.context()).messages) == (None, None, [])
    assert done(chat.create({"step": 1})).state == {"step": 1}
    appended = done(chat.append(user("Hi"), assistant("Hello"), user("Oops"), state={"step": 2}))
    assert (appended.first_seq, appended.last_seq, done(chat.pop()).message) == (1, 3, user("Oops"))
    done(chat.update_state({"mood": None}))
    done(chat.pin(1))
    context = done(chat.context(max_tokens=100, wait=1))
    assert (context.messages, context.pinned, context.last_seq) == ([user("Hi"), assistant("Hello")], [1], 2)
    done(chat.unpin(1))
    done(chat.redact(2))
    assert [entry.redacted for entry in done(chat.log().all())] == [False, True]
    assert "User: Hi" in done(chat.context_text())
    fork = done(chat.fork(thread_id="other", at_seq=1))
    assert done(fork.context()).messages == [user("Hi")]
    done(chat.end())
    assert done(chat.get()).state == {"step": 2, "mood": None}
    done(chat.delete())
    assert done(chat.get()) is None and done(fork.get()).last_seq == 1


def test_summarize_folds_and_search_finds_what_was_folded(chat):
    chat.append(user("My locker code is 4417."), assistant("Noted."), user("Thanks"), assistant("Welcome."))
    chat.summarize()
    assert chat.context(wait=30).summary.to_seq == 2
    assert 1 in [entry.seq for entry in chat.search("locker code", max_tokens=200)]


def test_messages_come_back_as_written(chat):
    odd = {"z": None, "role": "user", "content": "\0 é 🌍", "n": [10**40, -0.1, 1e300], "a": {}}
    reply = ChatCompletionMessage(role="assistant", content="From the SDK")
    chat.append(odd, reply, user("half \ud83d"))
    wanted = [odd, {"content": "From the SDK", "role": "assistant"}, user("half \ufffd")]
    assert json.dumps(chat.context().messages) == json.dumps(wanted)
    with pytest.raises(TypeError, match="type object cannot be sent"):
        chat.append({"role": "user", "content": object()})


def test_scope_values_stay_apart_whatever_they_hold(client):
    values = ["a b", "a+b", "a%20b", "a&thread_id=b", "../#?é", 7, uuid.UUID(int=1)]
    for value in values:
        client.conversation(flow_id="flow", thread_id=value).append(user("Hi"))
    assert [info.scope["thread_id"] for info in client.conversations()] == [str(v) for v in reversed(values)]


def test_none_is_never_a_scope_value(client):
    with pytest.raises(memspace.ConfigurationError, match="thread_id"):
        client.conversation(flow_id="flow", thread_id=None)
    with pytest.raises(memspace.ConfigurationError, match="user_id"):
        client.cleanup(flow_id="flow", user_id=None)


async def test_lists_page_by_themselves(new_client):
    client = new_client(AsyncMemspace, summarize=False)
    chat = client.conversation(flow_id="flow", thread_id="long")
    for _ in range(2):
        await chat.append(*[assistant("x")] * 600)
    assert [entry.seq async for entry in chat.log(after=5)] == list(range(6, 1201))
    assert [entry.seq for entry in await chat.log(order="desc", limit=1100).all()] == list(
        range(1200, 100, -1)
    )
    for number in range(101):
        await client.conversation(flow_id="many", thread_id=number).create()
    assert len({info.id async for info in client.conversations(flow_id="many")}) == 101


def test_a_partition_goes_on_every_call_and_cleanup_counts(new_client):
    client = new_client(partition_key="tenant_id")
    for tenant in ("a", "b"):
        client.space(tenant_id=tenant).conversation(flow_id="flow", thread_id="1").append(user(tenant))
    assert len(client.conversations(all_partitions=True).all()) == 2
    assert client.space(tenant_id="a").cleanup(flow_id="flow", dry_run=True)["conversations"] == 1
    assert client.space(tenant_id="a").cleanup(all=True)["conversations"] == 1
    assert [len(client.conversations(tenant_id=tenant).all()) for tenant in "ab"] == [0, 1]


def test_administration(production, kind, done):
    admin, slug = kind(production.url, production.admin_key), unique("client")
    done(admin.flows.create(slug=slug))
    done(admin.providers.create(slug=slug, base_url="http://127.0.0.1:9/v1", api_key="secret"))
    done(admin.spaces.create(slug=slug, flow=slug))
    done(admin.agents.create(slug=slug, flow=slug, spaces=[slug]))
    assert done(admin.spaces.update(slug, window_size=6))["window_size"] == 6
    assert done(admin.providers.get(slug))["has_api_key"]
    key = done(admin.keys.create(name=slug, agent=slug, permissions=["read", "write"]))
    assert key["id"] in [record["id"] for record in done(admin.keys.list().all())]
    chat = kind(production.url, key["key"], space=slug).conversation(thread_id="1")
    assert done(chat.append(user("Hi"))).last_seq == 1
    with pytest.raises(memspace.Forbidden):
        done(chat.delete())
    done(admin.keys.delete(key["id"]))
    for resource in (admin.agents, admin.spaces, admin.providers, admin.flows):
        done(resource.delete(slug))
        with pytest.raises(memspace.NotFound):
            done(resource.get(slug))


def test_errors_have_a_type_a_code_and_the_parameter_at_fault(production, client, chat):
    with pytest.raises(memspace.BadRequest, match="thread_id") as caught:
        client.conversation(flow_id="flow").context()
    assert (caught.value.status, caught.value.code, caught.value.param) == (
        400,
        "missing_parameter",
        "thread_id",
    )
    with pytest.raises(memspace.TooLarge):
        chat.append(*[user("x")] * 1001)
    with pytest.raises(memspace.Conflict):
        chat.append(user("x"), expected_last_seq=5)
    with pytest.raises(memspace.Unauthorized):
        Memspace(production.url, "wrong").spaces.list().all()
    with pytest.raises(memspace.NotFound, match="no space"):
        client.space("misspelt").conversation(flow_id="flow", thread_id="1").delete()
    with pytest.raises(memspace.ConfigurationError):
        client.spaces.delete("support/conversation")
