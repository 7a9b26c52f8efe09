"""Middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AnyMessage, SystemMessage, ToolMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from memspace._wire.awaiting import Awaiting
from memspace._wire.blocking import Blocking
from memspace._wire.protocol import Steps
from memspace.adapters._address import ScopeSource, conversation_in, open_space
from memspace.adapters._history import origin_of, record
from memspace.adapters._langchain_messages import decode, encode, stamp
from memspace.conversation import Conversation
from memspace.space import Space

Update = dict[str, Any]
Outcome = ToolMessage | Command[Any]


class MemspaceState(AgentState[Any]):
    # The newest recorded message. Without it, a checkpoint would put erased messages back in the log.
    memspace_recorded: NotRequired[Annotated[str | None, PrivateStateAttr]]


class MemspaceMiddleware(AgentMiddleware[MemspaceState, Any, Any]):
    """Records each message, and gives the model the context in place of the graph's own history.

    The conversation is the config's `thread_id`. A value in `scope` may be a function of the `Runtime`.
    """

    state_schema = MemspaceState

    def __init__(
        self, space: str | Space[Any] | None = None, *, id_param: str = "thread_id", **scope: ScopeSource
    ) -> None:
        self._space = open_space(Blocking, space)
        self._blocking = self._space._transport
        self._awaiting = Awaiting(self._blocking.settings)
        self._id_param, self._scope = id_param, scope

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        messages, digest = self._blocking.drive(self._prepare(request))
        return _stamped(handler(request.override(messages=messages)), request.state, digest)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        messages, digest = await self._awaiting.drive(self._prepare(request))
        return _stamped(await handler(request.override(messages=messages)), request.state, digest)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        self._blocking.drive(self._record_calls(request))
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        await self._awaiting.drive(self._record_calls(request))
        return await handler(request)

    def after_agent(self, state: MemspaceState, runtime: Runtime[Any]) -> Update:
        self._blocking.drive(_record(self._conversation(runtime), state))
        return _recorded(state)

    async def aafter_agent(self, state: MemspaceState, runtime: Runtime[Any]) -> Update:
        await self._awaiting.drive(_record(self._conversation(runtime), state))
        return _recorded(state)

    def _conversation(self, runtime: Any) -> Conversation[Any]:
        # The runtime knows the thread only when there is a checkpointer.
        thread = get_config().get("configurable", {}).get("thread_id")
        return conversation_in(self._space, self._scope, self._id_param, thread, runtime)

    def _record_calls(self, request: ToolCallRequest) -> Steps[None]:
        """A tool may act and then fail the run. Parallel calls each come here, and one of them writes."""
        return _record(self._conversation(request.runtime), request.state)

    def _prepare(self, request: ModelRequest[Any]) -> Steps[tuple[list[AnyMessage], str]]:
        """Recording waits until here, so that other middleware has redacted or edited the messages first."""
        conversation = self._conversation(request.runtime)
        yield from _record(conversation, request.state)
        context = (yield from Conversation.context(conversation)).messages
        if request.state["messages"]:
            # When a step is replayed from a checkpoint, the log already holds the reply to be made anew.
            ids = [origin_of(stored).get("id") for stored in context]
            if (newest := request.state["messages"][-1].id) in ids:
                context = context[: len(ids) - ids[::-1].index(newest)]
        messages, digest = decode(context)
        instructions = {m.text: m for m in request.messages if isinstance(m, SystemMessage)}
        return [*instructions.values(), *messages], digest


def _record(conversation: Conversation[Any], state: Mapping[str, Any]) -> Steps[None]:
    """System messages are the caller's instructions: passed on each time, and not piled up in the log."""
    fresh = []
    for message in reversed(state["messages"]):
        if message.id == state.get("memspace_recorded", ""):
            break
        if not isinstance(message, SystemMessage):
            fresh.append(encode(message))
    return record(conversation, fresh[::-1])


def _recorded(state: Mapping[str, Any]) -> Update:
    return {"memspace_recorded": state["messages"][-1].id if state["messages"] else None}


def _stamped(
    response: ModelResponse[Any], state: Mapping[str, Any], digest: str
) -> ExtendedModelResponse[Any]:
    for reply in response.result:
        stamp(reply, digest)
    return ExtendedModelResponse(response, Command(update=_recorded(state)))
