import asyncio
import json

import pytest
from agents import Agent, RunConfig, Runner, SessionSettings, SQLiteSession, function_tool
from agents.memory import Session
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from memspace.adapters.openai_agents import MemspaceSession
from tests.client import shop
from tests.support.space import assistant, user

CALL = {"type": "function_call", "id": "__fake_id__", "call_id": "c1", "name": "look_up", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "found", "provider_data": {"n": None}}


@pytest.fixture(params=["memspace", "sqlite"])
def new_session(request, tmp_path):
    if request.param == "sqlite":
        return lambda name="a", **options: SQLiteSession(name, tmp_path / "sessions.db", **options)
    client = request.getfixturevalue("client")
    return lambda name="a", **options: MemspaceSession(name, client, flow_id="flow", **options)


class TestContract:
    async def test_a_new_session_is_empty(self, new_session):
        session = new_session()
        await session.add_items([])
        await session.clear_session()
        assert isinstance(session, Session) and session.session_id == "a"
        assert (await session.get_items(), await session.get_items(3), await session.pop_item()) == (
            [],
            [],
            None,
        )

    async def test_items_come_back_as_written_to_another_object(self, new_session):
        items = [user("naïve \0 🌍"), CALL, OUTPUT, assistant("Done") | {"big": 10**30}]
        await new_session().add_items(items[:1])
        await new_session().add_items(items[1:])
        assert json.dumps(await new_session().get_items()) == json.dumps(items)
        assert await new_session("b").get_items() == []

    @pytest.mark.parametrize(("limit", "count"), [(0, 0), (1, 1), (2, 2), (2**31 - 1, 3)])
    async def test_a_limit_gives_the_newest_oldest_first(self, new_session, limit, count):
        items = [user("Hi"), CALL, OUTPUT]
        await new_session().add_items(items)
        assert await new_session().get_items(limit) == items[3 - count :]

    async def test_the_settings_limit_is_the_default(self, new_session):
        session = new_session(session_settings=SessionSettings(limit=1))
        await session.add_items([user("one"), assistant("two")])
        assert await session.get_items() == [assistant("two")]
        assert len(await session.get_items(2)) == 2

    async def test_pop_takes_the_newest(self, new_session):
        session = new_session()
        await session.add_items([user("one"), assistant("two")])
        assert await session.pop_item() == assistant("two")
        await session.add_items([assistant("three")])
        assert await session.get_items() == [user("one"), assistant("three")]

    async def test_clear_empties_one_session_which_stays_usable(self, new_session):
        for name in "ab":
            await new_session(name).add_items([user(name)])
        await new_session().clear_session()
        await new_session().add_items([user("again")])
        assert [await new_session(name).get_items() for name in "ab"] == [[user("again")], [user("b")]]

    async def test_concurrent_batches_stay_whole(self, new_session):
        session = new_session()
        await asyncio.gather(*(session.add_items([user(str(n)), assistant(str(n))]) for n in range(8)))
        texts = [item["content"] for item in await session.get_items(100)]
        assert texts[::2] == texts[1::2] and sorted(texts[::2]) == list("01234567")

    async def test_more_items_than_a_batch_or_a_page_holds(self, new_session):
        items = [assistant(str(n)) for n in range(1100)]
        await new_session().add_items(items)
        assert await new_session().get_items(1050) == items[50:]


def respond(call):
    last = call.input[-1]
    order = shop.order_in(last)
    if last.get("type") == "function_call_output":
        return [assistant_message(f"{order} is due")]
    return [function_call("look_up", {"order": order}, call_id=f"call-{order}")]


def pair(item):
    match item.get("type"):
        case "function_call":
            return "call", json.loads(item["arguments"])["order"]
        case "function_call_output":
            return "result", item["output"]
    return item["role"], item["content"] if isinstance(item["content"], str) else item["content"][0]["text"]


def test_an_agent_remembers_across_folds_and_restarts(folding, model):
    client = folding()
    chat = client.conversation(flow_id="desk", thread_id="7")
    for number in range(1, shop.TURNS + 1):
        chat.context(wait=30)
        scripted = ScriptedModel([ModelStep.respond(respond)] * 2)
        agent = Agent(
            "desk", instructions=shop.INSTRUCTIONS, model=scripted, tools=[function_tool(shop.look_up)]
        )
        session = MemspaceSession("7", client, flow_id="desk")
        config = RunConfig(tracing_disabled=True)
        asyncio.run(Runner.run(agent, shop.question(number), session=session, run_config=config))
    shop.check_last_input([pair(item) for item in scripted.last_call.input], chat, model)
    assert asyncio.run(session.get_items(40))[0] == user(shop.question(1))
