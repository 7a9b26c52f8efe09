"""One contract, for ADK's own session service and ours; then what only a stored session can show."""

import asyncio
import datetime

import pytest
from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types

from memspace.adapters.adk import MemspaceSessionService
from tests.client.shop import ADK_SCOPE

ADA = {"app_name": "shop", "user_id": "ada"}
ONE = ADA | {"session_id": "one"}


def said(text, author="user", state=None, **fields):
    content = types.Content(role="user" if author == "user" else "model", parts=[types.Part(text=text)])
    actions = EventActions(state_delta=state or {})
    return Event(author=author, invocation_id="i", content=content, actions=actions, **fields)


def texts(session):
    return [event.content.parts[0].text for event in session.events]


@pytest.fixture
def ours(new_client):
    return MemspaceSessionService(new_client(scope=ADK_SCOPE))


@pytest.fixture(params=["memspace", "in memory"])
def service(request):
    return request.getfixturevalue("ours") if request.param == "memspace" else InMemorySessionService()


class TestContract:
    async def test_create_get_and_delete(self, service):
        assert await service.get_session(**ONE) is None
        made = await service.create_session(**ADA, session_id=" one ", state={"a": 1, "temp:b": 2})
        assert (made.id, made.app_name, made.user_id, made.state, made.events) == (
            "one",
            "shop",
            "ada",
            {"a": 1},
            [],
        )
        assert (await service.get_session(**ONE)).model_dump() == made.model_dump()
        assert await service.get_session(**ONE | {"user_id": "bob"}) is None
        with pytest.raises(AlreadyExistsError):
            await service.create_session(**ONE)
        for _ in range(2):
            await service.delete_session(**ONE)
        assert await service.get_session(**ONE) is None
        with pytest.raises(SessionNotFoundError):
            await service.append_event(made, said("late"))

    async def test_sessions_get_ids_and_list_oldest_update_first(self, service):
        first, second = [await service.create_session(**ADA, state={"n": n}) for n in range(2)]
        other = await service.create_session(app_name="shop", user_id="bob")
        await service.create_session(app_name="bank", user_id="ada")
        await service.append_event(first, said("Hi"))
        listed = (await service.list_sessions(**ADA)).sessions
        assert [(s.id, s.state, s.events) for s in listed] == [
            (second.id, {"n": 1}, []),
            (first.id, {"n": 0}, []),
        ]
        everyone = (await service.list_sessions(app_name="shop")).sessions
        assert [session.id for session in everyone] == [second.id, other.id, first.id]

    async def test_events_come_back_equal(self, service):
        session = await service.create_session(**ONE)
        picture = types.Part.from_bytes(data=b"\xff\0\xfe", mime_type="image/png")
        call = types.Part(
            function_call=types.FunctionCall(id="c", name="f", args={"x": None}), thought_signature=b"\xfb"
        )
        result = types.Part(function_response=types.FunctionResponse(id="c", name="f", response={"y": [1.5]}))
        events = [
            Event(
                author="user",
                timestamp=1700000000.1234567,
                content=types.Content(role="user", parts=[picture]),
            ),
            Event(
                author="a",
                branch="a.b",
                long_running_tool_ids={"c"},
                content=types.ModelContent(parts=[call]),
            ),
            Event(
                author="a",
                actions=EventActions(artifact_delta={"f": 0}, transfer_to_agent="b"),
                output={"k": 1},
            ),
            Event(author="a", content=types.UserContent(parts=[result]), custom_metadata={"m": "naïve \0"}),
        ]
        for event in events:
            assert await service.append_event(session, event) is event
        loaded = await service.get_session(**ONE)
        assert [event.model_dump() for event in loaded.events] == [event.model_dump() for event in events]
        assert session.events == events
        assert loaded.last_update_time == session.last_update_time == events[-1].timestamp

    async def test_partial_and_repeated_events_are_not_stored(self, service):
        session, event = await service.create_session(**ONE), said("whole")
        for given in (said("who", partial=True, state={"a": 1}), event, event):
            await service.append_event(session, given)
        loaded = await service.get_session(**ONE)
        assert texts(loaded) == texts(session) == ["whole"] and loaded.state == {}

    async def test_state_is_shared_by_its_prefix(self, service):
        session = await service.create_session(**ONE, state={"own": {"a": 1}, "gone": 1, "user:plan": "free"})
        delta = {"own": {"b": 2}, "gone": None, "app:sale": True, "user:plan": "pro", "temp:draft": "x"}
        await service.append_events(session, [said("Hi", state=delta), said("Hello", "a", state={"n": 1})])
        stored = {"own": {"b": 2}, "gone": None, "app:sale": True, "user:plan": "pro", "n": 1}
        loaded = await service.get_session(**ONE)
        assert loaded.state == stored and session.state == stored | {"temp:draft": "x"}
        assert "temp:draft" not in loaded.events[0].actions.state_delta
        await service.delete_session(**ONE)
        assert (await service.create_session(**ADA)).state == {"app:sale": True, "user:plan": "pro"}
        assert (await service.create_session(app_name="shop", user_id="bob")).state == {"app:sale": True}
        assert (await service.create_session(app_name="bank", user_id="ada")).state == {}
        assert await service.get_user_state(**ADA) == {"plan": "pro"}
        assert await service.get_user_state(app_name="shop", user_id="eve") == {}

    async def test_a_config_filters_by_time_and_then_takes_the_newest(self, service):
        session = await service.create_session(**ONE)
        await service.append_events(session, [said(str(n), timestamp=n, state={"n": n}) for n in range(1, 5)])
        for count, since, wanted in [
            (0, None, ""),
            (2, None, "34"),
            (9, None, "1234"),
            (None, 2, "234"),
            (1, 2, "4"),
        ]:
            config = GetSessionConfig(num_recent_events=count, after_timestamp=since)
            loaded = await service.get_session(**ONE, config=config)
            assert ("".join(texts(loaded)), loaded.state, loaded.last_update_time) == (wanted, {"n": 4}, 4)

    async def test_tasks_may_share_one_session_object(self, service):
        session = await service.create_session(**ONE)
        await asyncio.gather(*(service.append_event(session, said(str(n))) for n in range(6)))
        assert texts(await service.get_session(**ONE)) == texts(session) == list("012345")


async def test_a_stale_session_is_refused_unless_that_is_switched_off(new_client):
    client = new_client(scope=ADK_SCOPE)
    service = MemspaceSessionService(client)
    session, stale = await service.create_session(**ONE), await service.get_session(**ONE)
    await service.create_session(**ADA, state={"user:plan": "pro"})
    await service.append_event(session, said("first"))
    with pytest.raises(StaleSessionError):
        await service.append_event(stale, said("second", state={"a": 1}))
    assert (stale.events, stale.state) == ([], {})
    await MemspaceSessionService(client, reject_stale=False).append_event(stale, said("third"))
    assert texts(await service.get_session(**ONE)) == ["first", "third"]


async def test_state_that_is_not_json_does_not_lose_the_event(ours):
    session = await ours.create_session(**ONE)
    await ours.append_event(
        session, said("Hi", state={"day": datetime.date(2027, 1, 2), "raw": b"\xff", "f": len})
    )
    loaded = await ours.get_session(**ONE)
    assert texts(loaded) == ["Hi"] and loaded.state["day"] == "2027-01-02"


async def test_half_an_emoji_does_not_lose_the_event(ours):
    await ours.append_event(await ours.create_session(**ONE), said("a\ud83d", state={"k": "\ud83d"}))
    loaded = await ours.get_session(**ONE)
    assert (texts(loaded), loaded.state) == (["a\ufffd"], {"k": "\ufffd"})
