"""What the provider gets, what the caller gets, and what is stored."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.support.model import Raw, chunk, completion, failure, stream
from tests.support.processes import free_port
from tests.support.proxy import PATH, call, client_for, events, post, result, say, system
from tests.support.server import Server
from tests.support.space import assistant, ok, turns, user
from tests.support.waiting import eventually

one_server = pytest.mark.parametrize("server", ["embedded"], indirect=True)


def sent(model):
    return model.requests[-1].json["messages"]


def test_the_openai_package_has_a_conversation_with_a_tool_on_every_store(make_space, model):
    server = make_space().server
    space = make_space(provider=model.register(server))
    chat = client_for(space).chat.completions
    function = {"name": "weather", "arguments": ""}
    calling = [
        chunk(
            role="assistant", tool_calls=[{"index": 0, "id": "c1", "type": "function", "function": function}]
        ),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": '{"city":'}}]),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": ' "Oslo"}'}}]),
        chunk("tool_calls"),
    ]
    model.script("Hello, Ada.", stream(calling), "It is cold.", "It is chilly.")
    history = [system("Be brief."), user("I am Ada.")]

    history += [chat.create(model="m", messages=history).choices[0].message, user("Weather?")]
    with chat.stream(model="m", messages=history) as streamed:
        history += [streamed.get_final_completion().choices[0].message, result("c1")]
    pieces = [each.choices[0].delta.content for each in chat.create(model="m", messages=history, stream=True)]

    assert pieces == [None, "It", " is", " cold.", None]
    before = [user("I am Ada."), assistant("Hello, Ada."), user("Weather?"), call("c1"), result("c1")]
    assert sent(model) == [system("Be brief."), *before]
    assert space.messages() == [*before, assistant("It is cold.")]

    chat.create(model="m", messages=history)
    assert space.messages() == [*before, assistant("It is chilly.")]
    assert space.context()["messages"] == space.messages()


def test_the_model_gets_the_summary_and_the_recent_turns(proxied, model):
    model.answer = "They asked about parcels."
    proxied.append(*turns(30))

    ok(post(proxied, system("Be brief."), user("And now?"), params={"wait": 60}))

    assert sent(model)[0] == system("Be brief.")
    assert "They asked about parcels." in sent(model)[1]["content"]
    assert sent(model)[-3:] == [*turns(1, start=30), user("And now?")]
    assert user("Where is parcel 1?") not in sent(model)


@one_server
def test_other_parameters_and_the_answer_pass_byte_for_byte_and_our_key_does_not(proxied, model):
    others = '"seed":123456789012345678901234567890,"top_p":1.10,"x":{"b": 1, "a": "\\u00e9"}'
    message = '{"role":"assistant","content":"Hi","later":{"z":1.0,"a":null}}'
    answer = f'{{ "choices": [{{"message": {message}}}] }}'
    model.answer = Raw(answer, headers={"x-request-id": "theirs", "Set-Cookie": "a=b"})

    body = f'{{"model":"m","messages":[{{"role":"user","content":"Hi"}}],{others}}}'
    response = proxied.post(PATH, content=body, headers={"OpenAI-Organization": "mine"})

    assert model.requests[0].body.decode() == body
    assert model.requests[0].headers["authorization"] == "Bearer sk-stand-in"
    assert "openai-organization" not in model.requests[0].headers
    assert (response.text, response.headers["x-provider-request-id"]) == (answer, "theirs")
    assert "set-cookie" not in response.headers
    assert message in proxied.get("/messages").text


@one_server
def test_system_messages_are_forwarded_once_and_never_stored(proxied, model):
    proxied.append(system("Stored."))
    say(proxied, system("Stored."), system("Monday."), user("One"))
    say(
        proxied,
        system("Tuesday."),
        user("One"),
        assistant("Reply 1"),
        system("Before"),
        user("Two"),
        system("After"),
    )

    assert model.requests[0].json["messages"] == [system("Stored."), system("Monday."), user("One")]
    assert [message["content"] for message in sent(model)] == [
        *("Tuesday.", "Stored.", "One", "Reply 1", "Before", "Two", "After")
    ]
    assert [message["content"] for message in proxied.messages()] == [
        "Stored.",
        "One",
        "Reply 1",
        "Two",
        "Reply 2",
    ]


@one_server
@pytest.mark.parametrize("new", [[user("Never mind")], [result("c1")], [call("c1", "c2"), result("c1")]])
def test_a_call_with_no_result_reaches_the_provider_with_a_stub(proxied, model, new):
    proxied.append(user("Weather?"), call("c1", "c2"))

    say(proxied, *new)

    assert [message.get("tool_call_id") for message in sent(model)[:4]] == [None, None, "c1", "c2"]
    assert "No result" in sent(model)[3]["content"]
    assert sent(model)[-1]["role"] != "assistant"
    assert proxied.messages() == [user("Weather?"), call("c1", "c2"), new[-1], assistant("Reply 1")]


@one_server
def test_a_reply_that_a_provider_would_refuse_is_stored_as_it_came_and_mended_on_its_way_back(proxied, model):
    model.script(completion(None, "length"), completion("Hi", tool_calls=[]))

    replies = [say(proxied, user("Hello")) for _ in range(3)]

    assert proxied.messages()[1::2] == replies and replies[0] == assistant(None)
    assert sent(model)[1::2] == [assistant(""), assistant("Hi")]


def test_a_conversation_that_an_adapter_began_goes_on_without_the_adapters_field(proxied, model):
    begun = [user("Weather?"), call("c1"), result("c1"), assistant("It is cold.")]
    proxied.append(*(message | {"origin": {"framework": "langchain", "id": "1"}} for message in begun))
    ok(post(proxied, user("And tomorrow?")))
    assert sent(model) == [*begun, user("And tomorrow?")]
    assert all("origin" in message for message in proxied.messages()[:4])


def test_a_turn_is_replaced_only_once_the_provider_has_answered(proxied, model):
    proxied.append(*turns(2))
    model.script(500)

    assert post(proxied, *turns(1), user("Edited")).status_code == 500
    assert proxied.messages() == turns(2)
    say(proxied, *turns(1), user("Edited"))

    assert sent(model) == [*turns(1), user("Edited")]
    assert proxied.messages() == [*turns(1), user("Edited"), assistant("Reply 2")]
    assert [entry["turn"] for entry in proxied.log()] == [1, 1, 2, 2]


def test_regenerating_a_turn_that_is_partly_folded_withdraws_its_summary(server, model):
    space = server.make_space(provider=model.register(server), window_basis="tokens", window_size=300)
    model.answer = "A summary that tells of the old attempt."
    steps = [message for n in range(30) for message in (call(f"c{n}"), result(f"c{n}"))]
    space.append(*turns(1), user("Go"), *steps, assistant("Done"))
    assert space.context(wait=60)["summary"]["to_seq"] > 3
    model.answer = "Another way."

    say(space, *turns(1), user("Go"))

    assert sent(model)[-1] == user("Go")
    assert "tool_calls" not in json.dumps(sent(model))
    assert space.messages() == [*turns(1), user("Go"), assistant("Another way.")]
    context = space.context()
    assert (context["summary"] or {"to_seq": 0})["to_seq"] <= 2 and not context["omitted"]


def test_redacted_text_is_neither_stored_again_nor_sent(proxied, model):
    history = [user("My PIN is 4711"), assistant("4711, noted"), *turns(1)]
    proxied.append(*history)
    ok(proxied.delete("/messages/1")), ok(proxied.delete("/messages/2"))

    say(proxied, *history, user("Thanks"))

    assert "4711" not in model.requests[0].text + json.dumps(proxied.messages())
    assert len(proxied.messages()) == 6


def test_concurrent_callers_with_the_same_history_each_keep_their_turn(proxied, model):
    everyone = threading.Barrier(6)
    model.answer = lambda request: (everyone.wait(60), f"To {request.json['messages'][-1]['content']}")[1]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: say(proxied, *turns(2), user(str(n))), range(6)))

    log = proxied.messages()
    assert log[:4] == turns(2)
    pairs = sorted(
        (asked["content"], reply["content"]) for asked, reply in zip(log[4::2], log[5::2], strict=True)
    )
    assert pairs == [(str(n), f"To {n}") for n in range(6)]


@one_server
def test_an_edit_does_not_remove_what_was_written_while_the_provider_answered(proxied, model):
    proxied.append(*turns(2))
    model.answer = lambda request: (proxied.append(assistant("Meanwhile")), "Late")[1]

    say(proxied, *turns(1), user("Edited"))

    assert proxied.messages() == [*turns(2), assistant("Meanwhile"), user("Edited"), assistant("Late")]


@one_server
@pytest.mark.parametrize("streaming", [False, True])
def test_a_repeated_idempotency_key_gets_the_first_reply(proxied, model, streaming):
    def ask(text="yes"):
        return post(proxied, user(text), stream=streaming, headers={"Idempotency-Key": "k"})

    first, second = ask(), ask()

    if streaming:
        assert events(second)[0]["choices"][0]["delta"] == assistant("Reply 1")
    else:
        assert second.json() == first.json()
    assert (len(model.requests), len(proxied.messages()), ask("no").status_code) == (1, 2, 409)
    ok(proxied.delete("/messages/2"))
    assert "Reply" not in ask().text


def test_one_idempotency_key_twice_at_once_stores_one_turn(proxied, model):
    both = threading.Barrier(2)
    model.answer = lambda request: f"Reply {both.wait(60)}"

    with ThreadPoolExecutor(2) as pool:
        replies = list(
            pool.map(lambda _: say(proxied, user("Hi"), headers={"Idempotency-Key": "k"}), range(2))
        )

    assert proxied.messages() == [user("Hi"), replies[0]] == [user("Hi"), replies[1]]


@one_server
@pytest.mark.parametrize("streaming", [False, True])
def test_a_providers_error_passes_through_and_the_sdks_retry_is_safe(proxied, model, streaming):
    refusal = failure(429, "Slow down, sk-stand-in.", **{"Retry-After": "7", "retry-after-ms": "1"})
    model.script(refusal, refusal)

    response = post(proxied, user("Hi"), stream=streaming)
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")
    assert response.json() == {"error": {"message": "Slow down, [key].", "type": "stand_in"}}
    assert proxied.get("/conversation").status_code == 404

    list(
        client_for(proxied, max_retries=1).chat.completions.create(
            model="m", messages=[user("Hi")], stream=streaming
        )
    )
    assert proxied.messages() == [user("Hi"), assistant("Reply 3")]


@one_server
@pytest.mark.parametrize(
    "answer",
    [
        Raw("<html>"),
        Raw({"choices": []}),
        Raw({"choices": [{"message": 1}]}),
        Raw(status=307),
        completion("x", "error"),
    ],
)
def test_an_answer_that_is_no_completion_is_an_error_and_stores_nothing(proxied, model, answer):
    model.answer = answer

    response = post(proxied, user("Hi"))

    assert (response.status_code, response.json()["error"]["code"]) == (503, "provider_failed")
    assert proxied.messages() == []


def dropped():
    yield b"data: %b\n\n" % json.dumps(chunk(content="Half")).encode()
    raise ConnectionError


@one_server
@pytest.mark.parametrize(
    "answer",
    [
        lambda request: Raw(dropped(), content_type="text/event-stream"),
        lambda request: Raw([next(dropped())], content_type="text/event-stream"),
        lambda request: stream([chunk(content="Half"), {"error": {"message": "Overloaded"}}]),
    ],
)
def test_a_broken_stream_raises_in_the_sdk_and_records_nothing(proxied, model, answer):
    model.answer = answer
    chunks = client_for(proxied).chat.completions.create(model="m", messages=[user("Hi")], stream=True)

    assert next(chunks).choices[0].delta.content == "Half"
    with pytest.raises(openai.APIError):
        list(chunks)
    assert proxied.messages() == []


@one_server
def test_a_stream_comes_as_it_is_made_and_is_stored_before_its_last_chunk(proxied, model):
    seen = threading.Event()

    def slowly():
        yield chunk(content="One")
        assert seen.wait(60)
        yield chunk("stop")

    model.answer = stream(slowly())
    chunks = client_for(proxied).chat.completions.create(model="m", messages=[user("Hi")], stream=True)

    assert next(chunks).choices[0].delta.content == "One"
    assert proxied.messages() == []
    seen.set()
    assert next(chunks).choices[0].finish_reason == "stop"
    assert proxied.messages() == [user("Hi"), assistant("One")]


@one_server
def test_a_caller_that_hangs_up_stops_the_provider_and_records_nothing(proxied, model):
    stopped = threading.Event()

    def endless():
        try:
            while not stopped.wait(0.01):
                yield chunk(content="more")
        finally:
            stopped.set()

    model.answer = lambda request: stream(endless())
    with client_for(proxied).chat.completions.create(model="m", messages=[user("Hi")], stream=True) as chunks:
        next(chunks)

    assert stopped.wait(30)
    assert proxied.messages() == []


def test_open_streams_hold_no_connection_and_leave_threads_for_other_calls(postgres, model):
    limits = {"MEMSPACE_WEB_THREADS": "16", "MEMSPACE_DATABASE_POOL_SIZE": "2"}
    with Server(postgres.new_database(), env=limits, only=["web"], workers=1) as server:
        space = server.make_space(provider=model.register(server))
        model.answer = model.hang(then="Late")
        with ThreadPoolExecutor(14) as pool:
            slow = [pool.submit(post, space, user("Hi"), stream=True) for _ in range(14)]
            eventually(lambda: len(model.requests) == 14)
            try:
                assert post(space, user("One too many")).json()["error"]["code"] == "too_busy"
                assert space.context()["messages"] == []
            finally:
                model.release()

        assert all(events(each.result())[-1] == "[DONE]" for each in slow)
        assert say(space, user("Room again")) == assistant("Late")


@one_server
def test_the_proxy_needs_its_own_permission_and_no_other(proxied, model, server):
    def key(*permissions):
        return proxied.with_key(server.make_key(spaces=[proxied.slug], permissions=permissions))

    assert post(key("read", "write"), user("Hi")).status_code == 403
    assert key("read", "write").get("/openai/models").status_code == 403
    assert say(key("proxy"), user("Hi")) == assistant("Reply 1")
    assert [each.id for each in client_for(key("proxy")).models.list()] == ["stand-in"]


@one_server
def test_a_missing_or_unreachable_provider_is_named_as_the_cause(server, model):
    closed = model.register(server, base_url=f"http://127.0.0.1:{free_port()}/v1")

    assert post(server.make_space(), user("Hi")).json()["error"]["code"] == "no_provider"
    assert "could not be reached" in post(server.make_space(provider=closed), user("Hi")).text


@one_server
@pytest.mark.parametrize("messages", [None, [], "Hi", [1], [{}], [{"role": "robot"}], [{"role": None}]])
def test_messages_that_are_not_chat_messages_never_reach_the_provider(proxied, model, messages):
    response = proxied.post(PATH, json={"model": "m", "messages": messages})

    assert (response.status_code, response.json()["error"]["param"]) == (400, "messages")
    assert not model.requests
