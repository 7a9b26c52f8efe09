import os
import sys
from pathlib import Path

import pytest
from agents.testing import ScriptedModel, assistant_message
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types
from langchain_core.language_models import FakeListChatModel
from pydantic_ai.models.test import TestModel as PydanticModel

from memspace import Memspace
from tests.support.doc_examples import ROOT, examples, run_page

PAGE = "docs/integrations.md"
REPLY = "It is due."
CLIENT_SECTIONS = ["The client", "Artifacts, runs and memory", "Administration", "Retries and errors"]
MODELS = {
    "OpenAI Agents SDK": lambda: ScriptedModel([[assistant_message(REPLY)]]),
    "LangChain": lambda: FakeListChatModel(responses=[REPLY]),
    "Pydantic AI": lambda: PydanticModel(custom_output_text=REPLY),
}
COMMAND_LINE_AGENT = """
from google.adk.agents import BaseAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.genai import types

class Desk(BaseAgent):
    async def _run_async_impl(self, ctx):
        await CallbackContext(ctx).save_artifact("note.txt", types.Part(text="Saved"))
        yield Event(author=self.name, invocation_id=ctx.invocation_id, content=types.ModelContent("Welcome"))

root_agent = Desk(name="desk")
"""


class AdkModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent(REPLY))


@pytest.fixture
def slug(production):
    return production.make_space().slug


@pytest.fixture
def run(production, slug, tmp_path):
    env = {
        "MEMSPACE_URL": production.url,
        "MEMSPACE_API_KEY": production.admin_key,
        "HOME": str(tmp_path),  # with no settings of its own, ADK's command line sends no telemetry
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "client"),
    }
    replace = {'"support"': f'"{slug}"', "adk-shop": f"adk-{slug}"}
    return lambda page=PAGE, **options: run_page(page, tmp_path, env=env, replace=replace, **options)


def only_conversation(production, slug, **scope):
    client = Memspace(production.url, production.admin_key, space=slug)
    [info] = client.conversations(**scope)
    return client.conversation(**info.scope)


def test_every_section_with_an_example_is_run_here():
    assert {example.heading for example in examples(PAGE)} == {
        "Install",
        *CLIENT_SECTIONS,
        *MODELS,
        "Google ADK",
    }


def test_the_clients_examples(run, tmp_path):
    output = run(headings=CLIENT_SECTIONS).output
    assert "2 It ships today." in output and "[2, 1]\nen\nmissing_parameter thread_id" in output
    assert (tmp_path / "label.pdf").read_bytes() == b"%PDF-1.7"


@pytest.mark.parametrize("heading", MODELS)
def test_an_adapters_example(production, slug, run, heading):
    run(headings=[heading], names={"model": MODELS[heading]()})
    assert (
        only_conversation(production, slug).context_text() == f"User: Where is order-1?\n\nAssistant: {REPLY}"
    )


def test_adk_from_code_and_from_its_command_line(production, slug, run, tmp_path):
    (tmp_path / "desk").mkdir()
    (tmp_path / "desk" / "agent.py").write_text(COMMAND_LINE_AGENT)
    assert REPLY in run(headings=["Google ADK"], names={"model": AdkModel(model="scripted")}).output
    chat = only_conversation(production, f"adk-{slug}", app_name="desk")
    assert chat.context_text() == "User: Hello\n\nAssistant (desk): Welcome"
    assert chat.artifacts.get("note.txt").data == b"Saved"
