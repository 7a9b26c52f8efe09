import random

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.genai import types

from memspace.adapters.adk import ContextOnly, MemspaceSessionService
from tests.client import shop

SCOPE = {"app_name": "shop", "user_id": "ada", "session_id": "one"}


class Scripted(BaseLlm):
    model: str = "scripted"
    inputs: list = []

    async def generate_content_async(self, llm_request, stream=False):
        self.inputs.append(
            [pair(part, content.role) for content in llm_request.contents for part in content.parts]
        )
        role, text = self.inputs[-1][-1]
        order = shop.order_in(text)
        call = types.Part.from_function_call(name="look_up", args={"order": order})
        part = types.Part(text=f"{order} is due") if role == "result" else call
        yield LlmResponse(content=types.Content(role="model", parts=[part]))


def pair(part, role):
    if part.function_call:
        return "call", part.function_call.args["order"]
    if part.function_response:
        return "result", next(iter(part.function_response.response.values()))
    return "user" if role == "user" else "assistant", part.text


def new_runner(client, tool=shop.look_up):
    agent = LlmAgent(name="desk", model=Scripted(inputs=[]), instruction=shop.INSTRUCTIONS, tools=[tool])
    service = MemspaceSessionService(client)
    return Runner(app_name="shop", agent=agent, session_service=service, auto_create_session=True)


async def ask(client, number, tool=shop.look_up, **options):
    """One turn by a newly started agent. Gives the model's last input and the invocation's id."""
    client.conversation(**SCOPE).context(wait=30)
    runner, message = new_runner(client, tool), types.UserContent(shop.question(number))
    run = runner.run_async(user_id="ada", session_id="one", new_message=message, **options)
    events = [event async for event in run]
    return runner.agent.model.inputs[-1], events[-1].invocation_id


@pytest.mark.parametrize("config", [None, ContextOnly()])
async def test_an_agent_remembers_across_folds_and_restarts(folding, model, config):
    client = folding(scope=shop.ADK_SCOPE)
    for number in range(1, shop.TURNS + 1):
        seen, _ = await ask(client, number, run_config=RunConfig(get_session_config=config))
    shop.check_last_input(seen, client.conversation(**SCOPE), model)
    service = MemspaceSessionService(client)
    copy = await service.create_session(app_name="shop", user_id="ada")
    await service.append_events(copy, (await service.get_session(**SCOPE)).events)
    assert len(copy.events) == 4 * shop.TURNS


async def test_a_rewind_into_folded_turns_takes_them_out_of_the_summary_and_state(folding):
    def look_up(order: str, tool_context) -> str:
        tool_context.state["last"] = order
        return shop.look_up(order)

    client = folding(scope=shop.ADK_SCOPE)
    invocations = [(await ask(client, number, look_up))[1] for number in range(1, 8)]
    assert "order-2" in client.conversation(**SCOPE).context(wait=30).summary.text
    await new_runner(client).rewind_async(
        user_id="ada", session_id="one", rewind_before_invocation_id=invocations[1]
    )
    assert client.conversation(**SCOPE).get().state == {"last": "order-1"}
    for number in range(21, 27):
        seen, _ = await ask(client, number, look_up)
        assert set(shop.ORDER.findall(str(seen))) == {f"order-{n}" for n in (1, *range(21, number + 1))}
    assert "The customer asked about these" in seen[0][1]


async def test_a_pinned_turn_stays_and_an_oversized_result_is_clipped(folding):
    def look_up(order: str) -> str:
        return f"{order} " + "parcel " * 20_000 * (order == "order-6")

    client = folding(scope=shop.ADK_SCOPE, token_ceiling=4000)
    await ask(client, 1)
    client.conversation(**SCOPE).pin(1)
    for number in range(2, 8):
        seen, _ = await ask(client, number, look_up)
    assert seen[0] == ("user", shop.question(1)) and len(str(seen)) < 40_000
    roles = [role for role, _ in seen]
    assert all(roles[index + 1] == "result" for index, role in enumerate(roles) if role == "call")


async def test_with_summarizing_off_the_model_gets_the_window(new_client):
    client = new_client(scope=shop.ADK_SCOPE, summarize=False, window_size=2)
    for number in range(1, 5):
        seen, _ = await ask(client, number)
    assert seen[1:] == [pair for number in (2, 3, 4) for pair in shop.expected(number)][:-1]


async def test_no_recent_event_is_hidden_whatever_the_clocks_say(folding):
    client, chance = folding(scope=shop.ADK_SCOPE), random.Random(7)
    service = MemspaceSessionService(client)
    for _ in range(4):
        session = await service.create_session(**SCOPE)
        clock = [1.7e9 + chance.randrange(4) for _ in range(7)]
        asked = [types.Content(role="user", parts=[types.Part(text=shop.question(n))]) for n in range(7)]
        events = [Event(author="user", content=c, timestamp=t) for c, t in zip(asked, clock, strict=True)]
        await service.append_events(session, events)
        seen, _ = await ask(client, 7)
        assert set(shop.ORDER.findall(str(seen))) == {f"order-{n}" for n in range(8)}
        await service.delete_session(**SCOPE)
