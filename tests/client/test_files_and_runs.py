import io
import os
import random

import pytest

import memspace
from memspace import AsyncMemspace
from memspace._wire import protocol
from tests.client.relay import CUT_ANSWER, LOSE_ANSWER
from tests.support.space import assistant, user

SCOPE = {"flow_id": "flow", "thread_id": "thread"}
DATA = random.Random(1).randbytes(3 * protocol.CHUNK + 5)


def test_artifacts_stream_both_ways_and_start_over_on_a_retry(production, relay, kind, done, monkeypatch):
    monkeypatch.setattr(protocol, "FIRST_PAUSE", 0.001)
    files = kind(relay.url, production.admin_key, space=production.make_space().slug).artifacts(**SCOPE)
    source, target = io.BytesIO(b"skip" + DATA), io.BytesIO()
    source.seek(4)
    target.write(b"kept")
    relay.script += [LOSE_ANSWER, None, CUT_ANSWER]
    assert done(files.put("a/b c?.bin", source, content_type="image/png", metadata={"by": "Zoë"})) == 0
    found = done(files.get("a/b c?.bin", into=target))
    assert (found.version, found.content_type, found.metadata) == (0, "image/png", {"by": "Zoë"})
    assert target.getvalue() == b"kept" + DATA and len(relay.requests) == 4
    [info] = done(files.list().all())
    assert (info.name, [version.size for version in info.details]) == ("a/b c?.bin", [len(DATA)])


def test_an_artifact_from_bytes_or_a_pipe(new_client, kind, done):
    files = new_client(kind).artifacts(**SCOPE)
    read_end, write_end = os.pipe()
    os.write(write_end, b"piped")
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        assert [done(files.put("a", data)) for data in (b"", pipe)] == [0, 1]
    assert [done(files.get("a", version=version)).data for version in (0, None)] == [b"", b"piped"]
    done(files.delete("a"))
    assert done(files.get("a")) is None


def test_memory_keeps_null_merges_and_pages(client):
    memory = client.memory("profile")
    memory.put("nothing", None)
    memory.put("likes", {"tea": True})
    memory.put("likes", {"jam": False}, merge=True)
    assert [memory.get(key, "unset") for key in ("nothing", "likes", "other")] == [
        None,
        {"tea": True, "jam": False},
        "unset",
    ]
    for number in range(100):
        memory.put(f"k{number}", number, ttl_seconds=600)
    memory.delete("k0")
    assert len({item.key for item in memory.items()}) == 101
    memory.clear()
    assert memory.items().all() == []


def test_bindings(client):
    client.bindings.put("+44 20/7946", "chat-1", duration_minutes=0.5)
    binding = client.bindings.get("+44 20/7946")
    assert (binding.operation, binding.valid, binding.chat_id) == ("retrieved", True, "chat-1")
    assert [client.bindings.delete("+44 20/7946") for _ in range(2)] == [True, False]
    assert client.bindings.get("+44 20/7946").operation == "not_found"


def test_a_run_finishes_when_its_block_ends_however_it_ends(client):
    with pytest.raises(ZeroDivisionError), client.run({"userId": "ada"}) as run:
        run.memory("scratch").put("step", 1)
        run.memory("user-{{run.userId}}", "long_term").put("plan", "pro")
        assert client.run_by_id(run.id).memory("scratch").get("step") == 1
        raise ZeroDivisionError
    assert client.memory("user-ada").get("plan") == "pro" and run.get().status == "finished"
    with pytest.raises(memspace.Conflict):
        run.memory("scratch").put("step", 2)


async def test_a_persistent_session_goes_on_in_a_restarted_run(new_client):
    async with new_client(AsyncMemspace).run() as run:
        session = await run.session("writer", persistent=True)
        assert (await session.begin(provider="openai", access_mode="api")).context.messages == []
        await session.commit(user("Hi"), assistant("Hello"), provider_conversation_id="conv-1")
        async with await run.fork() as fork:
            assert fork.id != run.id
        async with await run.restart() as again:
            begun = await (await again.session("writer", persistent=True)).begin(
                provider="openai", access_mode="api"
            )
    assert begun.context.messages == [user("Hi"), assistant("Hello")]
