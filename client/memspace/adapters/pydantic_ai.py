"""A capability for Pydantic AI."""

import copy
from dataclasses import replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, RunContext, ToolCallPart, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelRequestPart, ModelResponse, SystemPromptPart
from pydantic_ai.models import ModelRequestContext

from memspace._wire.awaiting import Awaiting
from memspace.adapters._address import ScopeSource, conversation_in, open_space
from memspace.adapters._history import origin_of, record
from memspace.adapters._pydantic_messages import SpokenPart, decode, encode, identify, joined, pieces_of
from memspace.conversation import Conversation
from memspace.space import Space
from memspace.types import Message


class MemspaceMemory(AbstractCapability[Any]):
    """Records each message, and gives the model the context in place of the run's own history.

    The conversation is the run's `conversation_id`. A value in `scope` may be a function of the `RunContext`.
    """

    def __init__(
        self, space: str | Space[Any] | None = None, *, id_param: str = "thread_id", **scope: ScopeSource
    ) -> None:
        super().__init__()
        self._space = open_space(Awaiting, space)
        self._id_param, self._scope = id_param, scope
        self._recorded: set[str] = set()

    # The base is a dataclass, by whose fields alone two memories for different spaces would be equal.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def get_ordering(self) -> CapabilityOrdering:
        """Outermost, or the context would replace what other capabilities did to the request."""
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy.copy(self)
        own._recorded = set()
        return own

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        conversation = await self._record(ctx, ctx.messages)
        context = await conversation.context()
        return replace(request_context, messages=_merged(context.messages, request_context.messages))

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await self._record(ctx, result.all_messages())
        return result

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """A tool may act and then fail the run. Parallel calls each come here, and one of them writes."""
        await self._record(ctx, ctx.messages)
        return args

    async def _record(self, ctx: RunContext[Any], history: list[ModelMessage]) -> Conversation[Awaiting]:
        conversation = conversation_in(self._space, self._scope, self._id_param, ctx.conversation_id, ctx)
        pieces = {identify(piece): piece for message in history for piece in pieces_of(message)}
        fresh = [encode(piece) for name, piece in pieces.items() if name not in self._recorded]
        await conversation._transport.drive(record(conversation, fresh))
        self._recorded.update(pieces)
        return conversation


def _merged(context: list[Message], live: list[ModelMessage]) -> list[ModelMessage]:
    """The context, with the parts of this run that are not stored put back where they stood."""
    stored_ids = {origin_of(stored).get("id") for stored in context}
    system: list[ModelRequestPart] = []
    waiting: list[ModelRequestPart] = []
    before: dict[str, list[ModelRequestPart]] = {}
    for message in live:
        for item in message.parts if isinstance(message, ModelRequest) else [message]:
            if isinstance(item, SystemPromptPart):
                system.append(item)
            elif not isinstance(item, SpokenPart | ModelResponse):
                waiting.append(item)
            elif (name := identify(item)) in stored_ids:
                before[name], waiting = waiting, []
    messages: list[ModelMessage] = [ModelRequest(system)]
    tool_names: dict[str, str] = {}
    for stored in context:
        messages += [
            ModelRequest(before.get(origin_of(stored).get("id", ""), [])),
            decode(stored, tool_names),
        ]
    messages = [message for message in messages if message.parts]
    # The last request carries the instructions, so it is the run's own that the others are joined to.
    if live and isinstance(live[-1], ModelRequest):
        messages.append(replace(live[-1], parts=waiting))
    return joined(messages)
