"""The files in examples/ and the code in docs/proxy.md, run against a live server."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.doc_examples import ROOT, run_page
from tests.support.programs import require
from tests.support.space import assistant, user

EXAMPLES = ROOT / "examples"


@pytest.fixture
def space(embedded, model):
    model.answer = "It is A-1042."
    return embedded.make_space(provider=model.register(embedded)).at(flow_id="support", thread_id="42")


@pytest.fixture
def env(space):
    key = space.server.make_key(spaces=[space.slug], permissions=["read", "write", "proxy"])
    return {
        "MEMSPACE_URL": space.server.url,
        "MEMSPACE_SPACE": space.slug,
        "MEMSPACE_API_KEY": key,
        "NO_PROXY": "*",
    }


def run(*command, env, input=None):
    done = subprocess.run(
        command, env=os.environ | env, input=input, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_remembered(space, model):
    assert model.requests[-1].json["messages"][0] == user("My order number is A-1042.")
    assert space.messages()[2:] == [user("What is my order number?"), assistant("It is A-1042.")]


def test_the_curl_example_works(space, model, env):
    require("curl")

    assert "[DONE]" in run(EXAMPLES / "curl.sh", env=env)
    assert_remembered(space, model)


def test_the_javascript_example_works(space, model, env):
    assert run(require("node"), EXAMPLES / "javascript.mjs", env=env).endswith("It is A-1042.\n")
    assert_remembered(space, model)


def test_the_proxys_page_works(space, model, env, tmp_path):
    run_page("docs/proxy.md", tmp_path, env=env, replace={"http://127.0.0.1:8000": space.server.url})

    assert_remembered(space, model)


def test_the_n8n_workflows_requests_carry_a_conversation_on(space, env):
    workflow = json.loads((EXAMPLES / "n8n-workflow.json").read_text())
    said = 'A "quoted" line\n& {{ braces }}'

    def chat(text, execution):
        given = json.dumps(
            {"workflow": workflow, "chatInput": text, "sessionId": "a&b", "execution": execution}
        )
        return json.loads(
            run(require("node"), Path(__file__).with_name("replay_n8n.mjs"), env=env, input=given)
        )

    chat(said, 1)
    second = chat("Again?", 2)

    assert second["Reply"] == {"output": "Reply 2"}
    assert all(text in second["Agent"]["prompt"] for text in (*said.split("\n"), "Reply 1", "Again?"))
    stored = space.at(flow_id="n8n", thread_id="a&b").messages()
    assert stored == [user(said), assistant("Reply 1"), user("Again?"), assistant("Reply 2")]
