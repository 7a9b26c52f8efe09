import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from summarizer import prompts
from summarizer.model import ModelError, check, complete, list_models
from tests.support.model import Raw, completion, failure

ASK = [{"role": "user", "content": "Summarize."}]


@pytest.fixture
def provider(model):
    return SimpleNamespace(
        base_url=model.base_url,
        api_key="sk-secret",
        default_model="small",
        token_parameter="max_completion_tokens",
        reasoning_effort="",
        timeout=30,
    )


def error_of(provider):
    with pytest.raises(ModelError) as raised:
        complete(provider, "", ASK, 100)
    return raised.value


def test_a_reply_comes_with_its_usage_and_nothing_needless_is_sent(model, provider):
    model.answer = " A summary. "
    assert complete(provider, "", ASK, 100) == ("A summary.", 100, 20)
    [request] = model.requests
    assert request.json == {"model": "small", "messages": ASK, "max_completion_tokens": 2248}
    assert request.headers["authorization"] == "Bearer sk-secret"


def test_the_token_parameter_and_the_effort_are_the_providers(model, provider):
    provider.token_parameter, provider.reasoning_effort = "max_tokens", "low"
    model.answer = "OK"
    assert check(provider, "large") == "OK"
    sent = model.requests[0].json
    assert (sent["model"], sent["reasoning_effort"], "max_tokens" in sent) == ("large", "low", True)


def test_nothing_from_the_shell_reaches_the_provider(model, provider, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "from-the-shell")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: from-the-shell\nAuthorization: from-the-shell")
    provider.api_key = ""
    complete(provider, "", ASK, 100)
    assert "shell" not in str(model.requests[0].headers)
    assert "authorization" not in model.requests[0].headers


@pytest.mark.parametrize(
    "answer, cause",
    [
        (failure(500, "Melted"), "500: Melted"),
        (Raw("Bad gateway", 502), "502: Bad gateway"),
        (Raw({"error": {"message": "No credit"}}), "No credit"),
        (completion(None), "empty"),
        (completion(" \n\x00"), "empty"),
        (completion(7), "empty"),
        (completion("<think>Still thinking"), "empty"),
        (completion(None, refusal="Not this"), "refused: Not this"),
        (completion("I'm sorry, but I can't help with that."), "refused"),
        (completion("Half a sum", "length"), "length"),
        (completion("Half a sum", "content_filter"), "content_filter"),
        (Raw("<html>"), "not a JSON object"),
        (Raw("[" * 100_000), "not a JSON object"),
        (Raw({"choices": []}), "no message"),
        (Raw({"choices": [{"message": "text"}]}), "no message"),
        (Raw(b" " * 9_000_000), "bytes"),
    ],
)
def test_a_bad_answer_raises_once_with_its_cause(model, provider, answer, cause):
    model.answer = answer
    assert cause in error_of(provider).message
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "content, text",
    [
        ("<think>Hm.</think>\nDone.", "Done."),
        ("Hm.</think>Done.", "Done."),
        ("A\x00B \ud83d", "AB \ufffd"),
        ([{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "Done."}], "Done."),
        ("The agent said: I can't help with refunds.", "The agent said: I can't help with refunds."),
    ],
)
def test_a_reply_is_cleaned(model, provider, content, text):
    model.answer = completion(content)
    assert complete(provider, "", ASK, 100).text == text


def test_a_copy_of_the_request_is_not_a_summary(model, provider):
    messages = prompts.for_summaries(["One."], "", 100, 1000)
    model.answer = messages[-1]["content"].splitlines()[-1].replace("there", "here")
    with pytest.raises(ModelError, match="repeated the request"):
        complete(provider, "", messages, 100)


def test_a_model_that_spent_its_output_on_reasoning_gets_more_once(model, provider):
    model.answer = completion("", "length", reasoning_content="Hm.")
    assert "length" in error_of(provider).message
    assert [request.json["max_completion_tokens"] for request in model.requests] == [2248, 8992]


def test_an_error_is_short_storable_and_free_of_the_key(model, provider):
    model.answer = failure(401, "Wrong key sk-secret\x00\ud83d" + "!" * 9000)
    message = error_of(provider).message
    assert message.startswith("The provider answered 401: Wrong key [key]\ufffd!") and len(message) <= 500


@pytest.mark.parametrize("value, seconds", [("7", 7), ("nan", 0), ("soon", 0), ("-1", 0), ("1e9", 3600)])
def test_a_rate_limit_says_how_long_to_wait(model, provider, value, seconds):
    model.answer = failure(429, "Too many tokens a minute", **{"Retry-After": value})
    error = error_of(provider)
    assert (error.retry_after, error.too_long) == (seconds, False)


@pytest.mark.parametrize(
    "status, words, too_long",
    [
        (400, "This model's maximum context length is 8192 tokens.", True),
        (400, "the request exceeds the available context size", True),
        (400, "prompt is too long: 9000 tokens > 8000 maximum", True),
        (429, "Request too large for small on tokens per min (TPM): Limit 6000, Requested 9000.", True),
        (413, "No", True),
        (400, "Unsupported parameter: 'max_tokens'", False),
        (400, "max_tokens is too large: 9000", False),
        (504, "The upstream took too long", False),
    ],
)
def test_a_refusal_for_length_is_told_from_others(model, provider, status, words, too_long):
    model.answer = failure(status, words)
    assert error_of(provider).too_long is too_long


def test_a_redirect_is_not_followed(model, provider):
    model.answer = Raw(b"", 307, {"Location": f"{model.base_url}/elsewhere"})
    assert "redirects" in error_of(provider).message
    assert len(model.requests) == 1


def test_the_timeout_holds_against_a_trickle_and_a_hang(model, provider):
    def trickle():
        while True:
            yield b" "
            time.sleep(0.05)

    provider.timeout = 0.3
    model.script(Raw(trickle()), model.hang())
    assert "in time" in error_of(provider).message
    assert "in time" in error_of(provider).message


def test_a_server_that_is_down_is_named_as_such(provider):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        provider.base_url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        assert "could not be reached" in error_of(provider).message


def test_a_key_that_no_header_can_hold_is_an_error_that_does_not_show_it(provider):
    provider.api_key = "sk-secret\nmore"
    assert "sk-secret" not in error_of(provider).message


def test_models_are_listed_by_name(model, provider):
    model.models = ["b", "a"]
    assert list_models(provider) == ["a", "b"]
    model.models = Raw({"data": None})
    with pytest.raises(ModelError, match="not a list"):
        list_models(provider)


def test_the_library_is_not_loaded_until_it_is_needed():
    code = "import sys, summarizer.model; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
