import asyncio
from dataclasses import replace

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, ModelRetry, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from memspace.adapters.pydantic_ai import MemspaceMemory
from tests.client import shop


def look_it_up(messages):
    last = messages[-1].parts[-1]
    order = shop.order_in(last.content)
    if last.part_kind == "tool-return":
        return [TextPart(f"{order} is due")]
    return [ToolCallPart("look_up", {"order": order}, f"call-{order}")]


def agent_for(client, respond=look_it_up, tool=shop.look_up, **options):
    inputs = []

    async def function(messages, info):
        inputs.append((messages, info))
        return ModelResponse(respond(messages))

    async def stream(messages, info):
        yield "Stre"
        yield "amed"

    memory = MemspaceMemory(client, flow_id="flow")
    model = FunctionModel(function, stream_function=stream)
    return Agent(model, tools=[tool], capabilities=[memory], **options), inputs


def parts_of(messages):
    return [part for message in messages for part in message.parts]


def pair(part):
    if part.part_kind == "tool-call":
        return "call", part.args_as_dict()["order"]
    return {"user-prompt": "user", "text": "assistant", "tool-return": "result"}[part.part_kind], part.content


def roles(chat):
    return [entry.message["role"] for entry in chat.log()]


def test_an_agent_remembers_across_folds_and_restarts(folding, model):
    client = folding()
    chat = client.conversation(flow_id="flow", thread_id="thread")
    for number in range(1, shop.TURNS + 1):
        chat.context(wait=30)
        agent, inputs = agent_for(client, system_prompt="Be brief.", instructions=shop.INSTRUCTIONS)
        result = asyncio.run(agent.run(shop.question(number), conversation_id="thread"))
    messages, info = inputs[-1]
    system, *rest = parts_of(messages)
    assert (system.content, info.instructions) == ("Be brief.", shop.INSTRUCTIONS)
    shop.check_last_input([pair(part) for part in rest], chat, model)
    assert len(result.new_messages()) == 4


async def test_a_resent_history_is_stored_once(client, chat):
    agent, inputs = agent_for(client)
    first = await agent.run(shop.question(1), conversation_id="thread")
    await agent.run(shop.question(2), message_history=first.all_messages())
    assert [pair(part) for part in parts_of(inputs[-1][0])] == [*shop.expected(1), *shop.expected(2)][:-1]
    assert len(roles(chat)) == 8


async def test_files_thinking_and_provider_details_come_back_as_they_were(client):
    said = [
        ThinkingPart("Hm", signature="s", provider_name="p"),
        TextPart("A cat", provider_details={"k": 1}),
    ]
    agent, inputs = agent_for(client, lambda messages: said)
    first = await agent.run(
        ["Look", BinaryContent(b"\xff\0", media_type="application/pdf")], conversation_id="t"
    )
    await agent.run("And?", conversation_id="t")
    prompt, *reply, _ = parts_of(inputs[-1][0])
    assert reply == said and prompt.timestamp == first.all_messages()[0].parts[0].timestamp
    assert (prompt.content[0], prompt.content[1].data) == ("Look", b"\xff\0")


async def test_retries_and_structured_output_pair_with_their_calls(client, chat):
    class Answer(BaseModel):
        due: bool

    def look_up(order: str) -> str:
        raise ModelRetry("Try later")

    replies = [[ToolCallPart("look_up", {"order": "1"})], [ToolCallPart("final_result", {"due": True})]]
    agent, _ = agent_for(client, lambda messages: replies.pop(0), look_up, output_type=Answer)
    assert (await agent.run("Where?", conversation_id="thread")).output == Answer(due=True)
    assert roles(chat) == ["user", "assistant", "tool", "assistant", "tool"] and not chat.context().omitted


async def test_a_call_that_waits_for_approval_goes_on_in_a_later_run(client, chat):
    tool = Tool(shop.look_up, requires_approval=True)
    agent, inputs = agent_for(client, tool=tool, output_type=[str, DeferredToolRequests])
    paused = await agent.run(shop.question(1), conversation_id="thread")
    approved = paused.output.build_results(approve_all=True)
    await agent.run(message_history=paused.all_messages(), deferred_tool_results=approved)
    assert [pair(part) for part in parts_of(inputs[-1][0])] == shop.expected(1)[:-1]
    assert roles(chat) == ["user", "assistant", "tool", "assistant"]


async def test_a_call_whose_tool_failed_is_kept_and_gets_a_result(client):
    def look_up(order: str) -> str:
        raise RuntimeError("down")

    with pytest.raises(RuntimeError, match="down"):
        await agent_for(client, tool=look_up)[0].run(shop.question(1), conversation_id="thread")
    agent, inputs = agent_for(client)
    await agent.run(shop.question(2), conversation_id="thread")
    kinds = [part.part_kind for part in parts_of(inputs[0][0])]
    assert kinds == ["user-prompt", "tool-call", "tool-return", "user-prompt"]


async def test_a_streamed_reply_is_stored(client, chat):
    async with agent_for(client)[0].run_stream("Hi", conversation_id="thread") as stream:
        assert await stream.get_output() == "Streamed"
    assert [entry.message["content"] for entry in chat.log()] == ["Hi", "Streamed"]


async def test_one_agent_serves_concurrent_users(client):
    memory = MemspaceMemory(client, flow_id=lambda ctx: ctx.deps)
    echo = FunctionModel(lambda messages, info: ModelResponse([TextPart(str(len(parts_of(messages))))]))
    agent = Agent(echo, deps_type=str, capabilities=[memory])
    for count in ("1", "3"):
        results = await asyncio.gather(*(agent.run("yes", deps=name, conversation_id="t") for name in "abc"))
        assert [result.output for result in results] == [count] * 3


async def test_what_a_provider_receives_holds_instructions_once_and_other_capabilities_edits(client, model):
    class Censor(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            start = -1 if ctx.prompt == "3" else 0
            return replace(request_context, messages=request_context.messages[start:])

    provider = OpenAIProvider(base_url=model.base_url, api_key="unused")
    capabilities = [Censor(), MemspaceMemory(client, flow_id="flow")]
    agent = Agent(OpenAIChatModel("m", provider=provider), instructions="Be kind.", capabilities=capabilities)
    model.answer = "OK"
    for prompt in "123":
        await agent.run(prompt, conversation_id="thread")
    sent = [[message["content"] for message in request.json["messages"]] for request in model.requests]
    assert sent[1:] == [["Be kind.", "1", "OK", "2"], ["Be kind.", "3"]]
