import asyncio
import email.utils
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import memspace
from memspace import AsyncMemspace, Memspace
from memspace._wire import protocol
from tests.client.relay import CUT_ANSWER, LOSE_ANSWER
from tests.support.processes import free_port
from tests.support.space import unique, user

SCOPE = {"flow_id": "flow", "thread_id": "thread"}


@pytest.fixture
def relayed(production, relay, kind, monkeypatch):
    monkeypatch.setattr(protocol, "FIRST_PAUSE", 0.001)
    return kind(relay.url, production.admin_key, space=production.make_space().slug)


def test_writes_whose_answers_are_lost_happen_once(relayed, relay, done):
    chat = relayed.conversation(**SCOPE)
    relay.script += [LOSE_ANSWER, (502, {}), CUT_ANSWER, (429, {"Retry-After": "0"})]
    assert done(chat.append(user("one"), user("two"))).last_seq == 2
    assert len(relay.requests) == 5 and len({headers["Idempotency-Key"] for headers in relay.requests}) == 1
    relay.script.append(LOSE_ANSWER)
    assert done(chat.pop()).message == user("two")
    assert done(chat.context()).messages == [user("one")]


def test_retries_end(relayed, relay, done):
    relay.script += [(503, {})] * 6
    with pytest.raises(memspace.ServerError):
        done(relayed.conversation(**SCOPE).context())
    assert len(relay.requests) == 5


def test_an_admin_write_is_not_repeated_when_it_may_have_happened(relayed, relay, done):
    relay.script += [(503, {}), LOSE_ANSWER]
    with pytest.raises(memspace.ConnectionFailed):
        done(relayed.keys.create(name=unique("once"), permissions=["admin"]))
    assert len(relay.requests) == 2


@pytest.mark.parametrize("answer", [(307, {"Location": "/elsewhere"}), (404, {}), (200, {})])
def test_an_answer_from_something_else_is_an_error_and_is_not_followed(relayed, relay, done, answer):
    relay.script.append(answer)
    with pytest.raises(memspace.APIError, match="Check the server's URL"):
        done(relayed.conversation(**SCOPE).get())
    assert len(relay.requests) == 1


def test_retry_after_sets_the_pause_unless_it_is_too_long():
    def pause_after(header):
        steps = memspace.Conversation.context(Memspace(key="k", space="s").conversation(**SCOPE))
        next(steps)
        return steps.send(protocol.Response(429, {"Retry-After": header}, b""))

    assert pause_after("3") == 3
    assert pause_after(email.utils.formatdate(0, usegmt=True)) == 0
    assert 0 < pause_after("soon") <= protocol.FIRST_PAUSE
    with pytest.raises(memspace.RateLimited) as caught:
        pause_after("3600")
    assert caught.value.retry_after == 3600


def test_a_server_that_is_down_is_named_and_the_key_is_not(kind, done):
    url = f"http://127.0.0.1:{free_port()}"
    client = kind(url, "top-secret", space="s", retries=0)
    with pytest.raises(memspace.ConnectionFailed, match=url) as caught:
        done(client.conversation(**SCOPE).context())
    assert (
        not caught.value.sent and "top-secret" not in f"{caught.value} {client} {client._transport.settings}"
    )


def test_a_callers_own_idempotency_key_holds_across_calls(chat):
    assert [chat.append(user("Hi"), idempotency_key="événement 1").last_seq for _ in range(2)] == [1, 1]
    assert [chat.append(user("Hi")).last_seq for _ in range(2)] == [2, 3]


def test_only_memspace_variables_are_read(production, kind, done, relay, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, relay.url)
    monkeypatch.setenv("OPENAI_API_KEY", "other")
    with pytest.raises(memspace.ConfigurationError, match="MEMSPACE_API_KEY"):
        kind()
    monkeypatch.setenv("MEMSPACE_URL", f"{production.url}/api/v1/")
    monkeypatch.setenv("MEMSPACE_API_KEY", f"{production.admin_key}\r\n")
    with pytest.raises(memspace.ConfigurationError, match="MEMSPACE_SPACE"):
        kind().conversation(**SCOPE)
    monkeypatch.setenv("MEMSPACE_SPACE", production.make_space().slug)
    assert done(kind().conversation(**SCOPE).append(user("Hi"))).last_seq == 1 and not relay.requests


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://host", "http://", "http://a:b@host", "http://host:x"]
)
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(memspace.ConfigurationError, match="URL"):
        Memspace(url, "key")


def test_one_client_serves_many_threads_and_event_loops(new_client):
    def write(number):
        chat = client.conversation(flow_id="flow", thread_id=number)
        asyncio.run(chat.append(user(str(number))))
        return asyncio.run(chat.context()).messages

    client = new_client(AsyncMemspace)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(write, range(12))) == [[user(str(number))] for number in range(12)]


SCRIPT = """
import asyncio, os
from memspace import AsyncMemspace, Memspace

scope = {"flow_id": "flow", "thread_id": "1"}
chat = AsyncMemspace().conversation(**scope)
closed, left_open = asyncio.new_event_loop(), asyncio.new_event_loop()
closed.run_until_complete(chat.context())
closed.close()
asyncio.run(chat.context())
left_open.run_until_complete(chat.context())

Memspace().conversation(**scope).context()
name = "parent" if (child := os.fork()) else "child"
own = Memspace(retries=0).conversation(flow_id="flow", thread_id=name)
own.append({"role": "user", "content": name})
mixed = any(own.context().messages[0]["content"] != name for _ in range(20))
if not child:
    os._exit(mixed)
assert not mixed and os.waitpid(child, 0)[1] == 0
"""


def test_nothing_needs_closing_and_a_forked_child_gets_its_own_connections(production):
    env = os.environ | {
        "PYTHONPATH": str(Path(memspace.__file__).parents[1]),
        "MEMSPACE_URL": production.url,
        "MEMSPACE_API_KEY": production.admin_key,
        "MEMSPACE_SPACE": production.make_space().slug,
    }
    finished = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True, timeout=120
    )
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize("size", [10, 30 * 2**20])
def test_a_server_that_neither_reads_nor_answers_times_out(kind, done, size):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = kind(f"http://127.0.0.1:{silent.getsockname()[1]}", "key", space="s", timeout=0.1, retries=0)
        with pytest.raises(memspace.ConnectionFailed):
            done(client.conversation(**SCOPE).append(user("x" * size)))


def test_a_request_that_is_refused_before_it_is_all_sent_gives_the_reason(new_client, kind, done):
    with pytest.raises(memspace.TooLarge):
        done(new_client(kind).conversation(**SCOPE).append(user("x" * 40 * 2**20)))
