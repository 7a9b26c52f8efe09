"""A space whose provider is the stand-in model, called through the proxy."""

import json

import openai

from tests.support.space import ok

PATH = "/openai/chat/completions"


def client_for(space, **options):
    return openai.OpenAI(
        base_url=f"{space.url}/openai",
        api_key=space.key,
        default_query=space.scope,
        http_client=space.server.client(),
        **{"max_retries": 0} | options,
    )


def post(space, *messages, params=None, headers=None, **parameters):
    body = {"model": "stand-in", "messages": list(messages)} | parameters
    return space.post(PATH, json=body, params=params, headers=headers)


def say(space, *messages, **parameters):
    """The reply's message."""
    return ok(post(space, *messages, **parameters))["choices"][0]["message"]


def events(response):
    """The data of each server-sent event."""
    data = [line.removeprefix("data: ") for line in response.text.split("\n") if line.startswith("data: ")]
    return [text if text == "[DONE]" else json.loads(text) for text in data]


def system(text):
    return {"role": "system", "content": text}


def call(*ids, arguments='{"city": "Oslo"}'):
    function = {"name": "weather", "arguments": arguments}
    calls = [{"id": call_id, "type": "function", "function": function} for call_id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(call_id, text="4 degrees"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}
