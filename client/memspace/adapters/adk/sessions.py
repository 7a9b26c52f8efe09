"""ADK's session service."""

import asyncio
import uuid
import weakref
from typing import Any

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session, State
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse
from pydantic_core import to_jsonable_python

from memspace._wire.awaiting import Awaiting
from memspace._wire.handle import given
from memspace.adapters.adk.compaction import compacted, is_made_up
from memspace.adapters.adk.events import event_of
from memspace.adapters.adk.service import space_for
from memspace.conversation import Conversation
from memspace.errors import Conflict, NotFound
from memspace.space import Space
from memspace.types import ConversationInfo

REPEAT_REACH = 16  # how far back an event is recognized when it is appended again


class ContextOnly(GetSessionConfig):
    """As `RunConfig(get_session_config=ContextOnly())`, loads the context alone, however long the log is."""


class MemspaceSessionService(BaseSessionService):
    def __init__(
        self,
        space: str | Space[Any] | None = None,
        *,
        reject_stale: bool = True,
        uri: str | None = None,
        **unused: Any,
    ) -> None:
        """ADK's registry passes `uri`, and keywords of its own."""
        self._space = space_for(space, uri)
        self._reject_stale = reject_stale
        self._appending: weakref.WeakValueDictionary[int, asyncio.Lock] = weakref.WeakValueDictionary()

    async def create_session(
        self,
        *,
        app_name: str,
        user_id: str,
        state: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Session:
        session_id = (session_id or "").strip() or str(uuid.uuid4())
        try:
            info = await self._conversation(app_name, user_id, session_id).create(_as_json(state or {}))
        except Conflict:
            raise AlreadyExistsError(f"Session with id {session_id} already exists.") from None
        return _session(info, [], info.created_at.timestamp())

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: GetSessionConfig | None = None
    ) -> Session | None:
        if not session_id.strip():
            return None
        conversation = self._conversation(app_name, user_id, session_id)
        if (info := await conversation.get()) is None:
            return None
        if isinstance(config, ContextOnly):
            events = [event_of(message) for message in (await conversation.context()).messages]
        elif config is None or (config.num_recent_events is None and config.after_timestamp is None):
            events = await _whole(conversation, info)
        else:
            return await _recent(conversation, info, config)
        return _session(info, events, _updated(info, events))

    async def list_sessions(self, *, app_name: str, user_id: str | None = None) -> ListSessionsResponse:
        found = self._space.conversations(include_state=True, **given(app_name=app_name, user_id=user_id))
        sessions = [_session(info, [], info.updated_at.timestamp()) async for info in found]
        sessions.sort(key=lambda session: (session.last_update_time, session.user_id, session.id))
        return ListSessionsResponse(sessions=sessions)

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        await self._conversation(app_name, user_id, session_id).delete()

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        state, prefix = await self._space.shared_state(app_name=app_name, user_id=user_id), State.USER_PREFIX
        return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}

    async def append_event(self, session: Session, event: Event) -> Event:
        await self.append_events(session, [event])
        return event

    async def append_events(self, session: Session, events: list[Event]) -> list[Event]:
        # Tasks that share one Session object take turns, or each would find it stale.
        async with self._appending.setdefault(id(session), asyncio.Lock()):
            fresh = [event for event in events if _is_new(event, session)]
            for event in fresh:
                self._apply_temp_state(session, event)
                self._trim_temp_delta_state(event)
            if fresh:
                session._storage_update_marker = str(await self._store(session, fresh))
            for event in fresh:
                await super().append_event(session, event)
                session.last_update_time = event.timestamp
        return events

    async def _store(self, session: Session, events: list[Event]) -> int:
        """A session's revision is its last seq, which neither a fold nor another session's state moves."""
        marker = getattr(session, "_storage_update_marker", None) or ""
        state = {key: value for event in events for key, value in event.actions.state_delta.items()}
        try:
            appended = await self._conversation(session.app_name, session.user_id, session.id).append(
                *(event.model_dump(mode="json", exclude_none=True, fallback=str) for event in events),
                state=_as_json(state) if state else None,
                expected_last_seq=int(marker) if self._reject_stale and marker.isdecimal() else None,
                create=False,
            )
        except NotFound as error:
            raise SessionNotFoundError(f"Session {session.id} not found: {error}") from None
        except Conflict as error:
            if error.code != "stale":
                raise
            raise StaleSessionError("The session has changed since it was loaded. Load it again.") from None
        return appended.last_seq

    def _conversation(self, app_name: str, user_id: str, session_id: str) -> Conversation[Awaiting]:
        return self._space.conversation(app_name=app_name, user_id=user_id, session_id=session_id.strip())


async def _whole(conversation: Conversation[Awaiting], info: ConversationInfo) -> list[Event]:
    if not info.last_seq:
        return []
    context = await conversation.context()
    shown = [event_of(message) for message in context.messages]
    if not (context.summary or context.omitted) and len(shown) == context.last_seq == info.last_seq:
        return shown  # the context is the whole log
    log = [event_of(entry.message) async for entry in conversation.log(before=info.last_seq + 1)]
    return compacted(log, context, shown)


async def _recent(
    conversation: Conversation[Awaiting], info: ConversationInfo, config: GetSessionConfig
) -> Session:
    count, since = config.num_recent_events, config.after_timestamp
    limit = max(count or 0, 1) if since is None else None
    entries = await conversation.log(before=info.last_seq + 1, order="desc", limit=limit).all()
    newest_first = [event_of(entry.message) for entry in entries]
    wanted = [event for event in newest_first if since is None or event.timestamp >= since][:count]
    return _session(info, wanted[::-1], _updated(info, newest_first[:1]))


def _session(info: ConversationInfo, events: list[Event], updated: float) -> Session:
    scope = info.scope
    session = Session(
        id=scope["session_id"],
        app_name=scope["app_name"],
        user_id=scope["user_id"],
        state=info.state,
        events=events,
        last_update_time=updated,
    )
    session._storage_update_marker = str(info.last_seq)
    return session


def _updated(info: ConversationInfo, events: list[Event]) -> float:
    return events[-1].timestamp if events else info.created_at.timestamp()


def _is_new(event: Event, session: Session) -> bool:
    if event.partial or is_made_up(event):  # copying a session hands our compaction events back
        return False
    return not any(known.id == event.id and known == event for known in session.events[-REPEAT_REACH:])


def _as_json(state: dict[str, Any]) -> dict[str, Any]:
    return to_jsonable_python(state, bytes_mode="base64", fallback=str)
