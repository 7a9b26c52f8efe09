import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from memspace import ConfigurationError
from memspace.adapters.langchain import MemspaceMiddleware
from tests.client import shop
from tests.support.space import assistant, user

CONFIG = {"configurable": {"thread_id": "thread"}}


def look_it_up(messages):
    order = shop.order_in(messages[-1].content)
    if isinstance(messages[-1], ToolMessage):
        return AIMessage(f"{order} is due")
    return AIMessage("", tool_calls=[{"name": "look_up", "args": {"order": order}, "id": f"call-{order}"}])


class Scripted(BaseChatModel):
    respond: object = look_it_up
    inputs: list = []
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.inputs.append(messages)
        return ChatResult(generations=[ChatGeneration(message=self.respond(messages))])


def agent_for(client, respond=look_it_up, *, others=(), tool=shop.look_up, **options):
    scripted = Scripted(respond=respond, inputs=[])
    middleware = [MemspaceMiddleware(client, flow_id="flow"), *others]
    return create_agent(scripted, [tool], middleware=middleware, **options), scripted.inputs


def pair(message):
    if getattr(message, "tool_calls", None):
        return "call", message.tool_calls[0]["args"]["order"]
    return {"human": "user", "ai": "assistant", "tool": "result"}[message.type], message.content


def texts(chat):
    return [entry.message["content"] for entry in chat.log()]


def ask(agent, *messages):
    return agent.invoke({"messages": list(messages)}, CONFIG)


@pytest.mark.parametrize("style", ["sync", "async with a checkpointer"])
def test_an_agent_remembers_across_folds_and_restarts(folding, model, style):
    client = folding()
    chat = client.conversation(flow_id="flow", thread_id="thread")
    saver = None if style == "sync" else InMemorySaver()
    for number in range(1, shop.TURNS + 1):
        chat.context(wait=30)
        agent, inputs = agent_for(client, checkpointer=saver, system_prompt=shop.INSTRUCTIONS)
        asked = {"messages": [user(shop.question(number))]}
        agent.invoke(asked, CONFIG) if style == "sync" else asyncio.run(agent.ainvoke(asked, CONFIG))
    assert inputs[-1][0].content == shop.INSTRUCTIONS
    shop.check_last_input([pair(message) for message in inputs[-1][1:]], chat, model)


@pytest.mark.parametrize("saver", [None, InMemorySaver])
def test_the_same_words_twice_are_two_turns(client, chat, saver):
    agent, _ = agent_for(client, lambda messages: AIMessage("OK"), checkpointer=saver and saver())
    for _ in range(3):
        ask(agent, user("yes"))
    assert texts(chat) == ["yes", "OK"] * 3


def test_a_resent_history_is_stored_once_with_or_without_ids(client, chat):
    agent, inputs = agent_for(client)
    first = ask(agent, user(shop.question(1)))
    ask(agent, *first["messages"], user(shop.question(2)))
    plain = [message for n in (1, 2) for message in (user(shop.question(n)), assistant(f"order-{n} is due"))]
    ask(agent, *plain, user(shop.question(3)))
    assert [pair(message) for message in inputs[-1]] == [p for n in (1, 2, 3) for p in shop.expected(n)][:-1]
    assert len(texts(chat)) == 12


@pytest.mark.parametrize("then", [None, {"messages": [user("Hello?")]}])
def test_an_input_whose_model_call_failed_is_stored_once(client, chat, then):
    replies = [None, AIMessage("Sorry")]
    agent, _ = agent_for(client, lambda messages: replies.pop(0) or 1 / 0, checkpointer=InMemorySaver())
    with pytest.raises(ZeroDivisionError):
        ask(agent, user("Hi"))
    agent.invoke(then, CONFIG)
    assert texts(chat) == ["Hi", *["Hello?"] * bool(then), "Sorry"]


def test_a_call_whose_tool_failed_is_kept_and_gets_a_stub(client, chat):
    def look_up(order: str) -> str:
        """Fail."""
        raise RuntimeError("down")

    with pytest.raises(RuntimeError, match="down"):
        ask(agent_for(client, tool=look_up)[0], user(shop.question(1)))
    agent, inputs = agent_for(client)
    ask(agent, user(shop.question(2)))
    assert [message.type for message in inputs[0]] == ["human", "ai", "tool", "human"]


def test_an_edited_call_is_stored_as_it_ran(client, chat):
    review = HumanInTheLoopMiddleware({"look_up": True})
    agent, inputs = agent_for(client, others=[review], checkpointer=InMemorySaver())
    ask(agent, user(shop.question(1)))
    edit = {"type": "edit", "edited_action": {"name": "look_up", "args": {"order": "order-2"}}}
    agent.invoke(Command(resume={"decisions": [edit]}), CONFIG)
    assert [entry.message["role"] for entry in chat.log()] == ["user", "assistant", "tool", "assistant"]
    assert "order-2 has shipped" in inputs[-1][-1].content


def test_what_other_middleware_redacts_is_neither_stored_nor_sent(client, chat):
    agent, inputs = agent_for(client, lambda messages: AIMessage("OK"), others=[PIIMiddleware("email")])
    ask(agent, user("I am ada@example.com"))
    assert "ada@" not in str([chat.log().all(), inputs]) and len(texts(chat)) == 2


def test_erased_messages_do_not_come_back(client, chat):
    agent, inputs = agent_for(client, lambda messages: AIMessage("secret"), checkpointer=InMemorySaver())
    ask(agent, user("secret"))
    chat.delete()
    ask(agent, user("new"))
    assert [message.content for message in inputs[-1]] == ["new"]

    agent, inputs = agent_for(client, lambda messages: AIMessage("hush"))
    history = ask(agent, user("more"))["messages"]
    chat.redact(4)
    ask(agent, *history, user("last"))
    assert "hush" not in str(inputs[-1]) and len(texts(chat)) == 6


def test_system_messages_are_passed_on_and_not_stored(client, chat):
    agent, inputs = agent_for(client, lambda messages: AIMessage("OK"), checkpointer=InMemorySaver())
    for text in ("one", "two"):
        ask(agent, SystemMessage("Be brief."), user(text))
    assert [message.content for message in inputs[-1]] == ["Be brief.", "one", "OK", "two"]
    assert texts(chat) == ["one", "OK", "two", "OK"]


def test_blocks_and_metadata_come_back_and_signed_thinking_only_under_its_own_prefix(client, chat):
    picture = HumanMessage(
        [{"type": "text", "text": "Look"}, {"type": "image", "url": "https://example.com/a.png"}]
    )
    blocks = [{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "A cat"}]
    agent, inputs = agent_for(client, lambda messages: AIMessage(blocks, additional_kwargs={"k": 1}))
    ask(agent, picture)
    ask(agent, user("And?"))
    assert (inputs[-1][0], inputs[-1][1].content, inputs[-1][1].additional_kwargs) == (
        picture,
        blocks,
        {"k": 1},
    )
    chat.redact(1)
    ask(agent, user("Again?"))
    assert inputs[-1][1].content == blocks[1:]


def test_scope_values_can_come_from_the_run_and_a_thread_is_required(client):
    memory = MemspaceMiddleware(client, flow_id=lambda runtime: runtime.context["flow"])
    agent = create_agent(Scripted(respond=lambda messages: AIMessage("OK")), middleware=[memory])
    agent.invoke({"messages": [user("Hi")]}, CONFIG, context={"flow": "sales"})
    assert [info.scope for info in client.conversations()] == [{"flow_id": "sales", "thread_id": "thread"}]
    with pytest.raises(ConfigurationError, match="no thread_id"):
        agent.invoke({"messages": [user("Hi")]}, context={"flow": "sales"})


def test_parallel_calls_are_stored_once(client, chat):
    calls = [{"name": "look_up", "args": {"order": str(n)}, "id": str(n)} for n in range(5)]
    replies = [AIMessage("", tool_calls=calls), AIMessage("All due")]
    ask(agent_for(client, lambda messages: replies.pop(0))[0], user("Where are they?"))
    assert [entry.message["role"] for entry in chat.log()] == [
        "user",
        "assistant",
        *["tool"] * 5,
        "assistant",
    ]


def test_one_long_turn_folds_while_it_runs_and_keeps_its_request(folding):
    def respond(messages):
        chat.context(wait=30)
        if len(inputs) > 12:
            return AIMessage("Done")
        call = {"name": "look_up", "args": {"order": f"order-{len(inputs)} " + "word " * 100}, "id": "reused"}
        return AIMessage("", tool_calls=[call])

    client = folding(token_ceiling=1000)
    chat = client.conversation(flow_id="flow", thread_id="thread")
    agent, inputs = agent_for(client, respond)
    ask(agent, user("Check them all."))
    summary, request, *work = inputs[-1]
    assert "order-1," in summary.content and request.content == "Check them all."
    assert [message.type for message in work] == ["ai", "tool"] * (len(work) // 2) and 0 < len(work) < 16
    assert chat.get().last_seq == 26
