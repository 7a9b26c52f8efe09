"""A session for the OpenAI Agents SDK."""

from typing import Any, cast

from agents import SessionSettings, TResponseInputItem
from agents.memory.session import await_session_mutation
from agents.memory.session_settings import coerce_session_settings, resolve_session_limit

from memspace._wire.awaiting import Awaiting
from memspace._wire.handle import ScopeValue
from memspace.adapters._address import conversation_in, open_space
from memspace.adapters._history import append_all
from memspace.space import Space


class MemspaceSession:
    """Pass it as `Runner.run(..., session=)`. It holds no connection, so make one for each conversation."""

    def __init__(
        self,
        session_id: str,
        space: str | Space[Any] | None = None,
        *,
        id_param: str = "thread_id",
        session_settings: SessionSettings | dict[str, Any] | None = None,
        **scope: ScopeValue,
    ) -> None:
        self.session_id = session_id
        self.session_settings = (
            None if session_settings is None else coerce_session_settings(session_settings)
        )
        self.conversation = conversation_in(open_space(Awaiting, space), scope, id_param, session_id)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """With no limit, the context. With one, the log's raw end: the runner compares it with its writes."""
        limit = resolve_session_limit(limit, self.session_settings)
        if limit is None:
            items = (await self.conversation.context()).messages
        else:
            items = [entry.message for entry in await self.conversation.tail(limit)]
        return cast(list[TResponseInputItem], items)

    # The runner reads the log after a cancelled write to learn whether it happened, so writes must settle.

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        steps = append_all(self.conversation, items)
        await await_session_mutation(self.conversation._transport.drive(steps))

    async def pop_item(self) -> TResponseInputItem | None:
        entry = await await_session_mutation(self.conversation.pop())
        return None if entry is None else cast(TResponseInputItem, entry.message)

    async def clear_session(self) -> None:
        await await_session_mutation(self.conversation.delete())
