import os

import pytest

from tests.support.proxy import client_for, system
from tests.support.space import ok, unique, user

URL, MODEL = os.environ.get("MEMSPACE_TEST_MODEL_URL"), os.environ.get("MEMSPACE_TEST_MODEL", "default")


@pytest.mark.skipif(not URL, reason="Set MEMSPACE_TEST_MODEL_URL and MEMSPACE_TEST_MODEL to run it.")
def test_a_real_model_remembers_through_the_proxy_streaming_and_not(embedded):
    provider = {"slug": unique(), "base_url": URL, "api_key": os.environ.get("MEMSPACE_TEST_MODEL_KEY")}
    space = embedded.make_space(provider=ok(embedded.admin.post("/providers", json=provider))["slug"])
    client, prompt = client_for(space, timeout=600), system("Answer in one short sentence.")
    told, asked = user("My cat is called Pumpkin."), user("What is my cat called?")

    def create(*messages, **options):
        return client.chat.completions.create(
            model=MODEL, messages=[prompt, *messages], max_tokens=30, temperature=0, **options
        )

    first = create(told).choices[0].message
    chunks = list(create(asked, stream=True, stream_options={"include_usage": True}))
    streamed = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert "Pumpkin" in streamed and chunks[-1].usage.total_tokens
    assert [each["content"] for each in space.messages()] == [
        told["content"],
        first.content,
        asked["content"],
        streamed,
    ]

    again = create(told, first, asked).choices[0].message
    assert [each["content"] for each in space.messages()[2:]] == [asked["content"], again.content]
    assert MODEL in [each.id for each in client.models.list()]
