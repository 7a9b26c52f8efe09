"""One contract, for ADK's own artifact service and ours."""

import asyncio

import pytest
from google.adk.agents import BaseAgent
from google.adk.artifacts import InMemoryArtifactService
from google.adk.errors.input_validation_error import InputValidationError
from google.adk.events import Event, EventActions
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

from memspace import ConfigurationError
from memspace.adapters.adk import MemspaceArtifactService
from tests.client.shop import ADK_SCOPE

ADA = {"app_name": "shop", "user_id": "ada"}
ONE = ADA | {"session_id": "one"}


def text(words):
    return types.Part(text=words)


def reference(filename, user="ada", version=0):
    uri = f"artifact://apps/shop/users/{user}/sessions/one/artifacts/{filename}/versions/{version}"
    return types.Part(file_data=types.FileData(file_uri=uri))


@pytest.fixture(params=["memspace", "in memory"])
def service(request):
    if request.param == "in memory":
        return InMemoryArtifactService()
    return MemspaceArtifactService(request.getfixturevalue("new_client")(scope=ADK_SCOPE))


async def test_each_kind_of_part_comes_back_with_its_metadata(service):
    parts = [
        types.Part(inline_data=types.Blob(data=b"\xff\0", mime_type="image/png", display_name="Café.png")),
        types.Part.from_bytes(data=b"bytes, not text", mime_type="text/plain"),
        text("naïve 🌍"),
        text(""),
        types.Part(file_data=types.FileData(file_uri="gs://bucket/a.pdf", mime_type="application/pdf")),
    ]
    file = ONE | {"filename": "reports/2027 é.bin"}
    for number, part in enumerate(parts):
        assert (
            await service.save_artifact(**file, artifact=part, custom_metadata={"n": [number, "é"]}) == number
        )
    assert [await service.load_artifact(**file, version=n) for n in range(5)] == parts
    assert await service.load_artifact(**file) == parts[-1]
    versions = await service.list_artifact_versions(**file)
    assert [found.mime_type for found in versions] == ["image/png", *["text/plain"] * 3, "application/pdf"]
    assert [found.custom_metadata for found in versions] == [{"n": [n, "é"]} for n in range(5)]
    assert await service.get_artifact_version(**file) == versions[-1]
    assert await service.get_artifact_version(**file, version=0) == versions[0]


async def test_what_is_missing_or_deleted_is_none(service):
    file = ONE | {"filename": "a"}
    await service.save_artifact(**file, artifact={"inlineData": {"data": "aGk=", "mimeType": "text/csv"}})
    for version in (1, -1):
        assert await service.load_artifact(**file, version=version) is None
        assert await service.get_artifact_version(**file, version=version) is None
    for _ in range(2):
        await service.delete_artifact(**file)
    assert (await service.load_artifact(**file), await service.list_versions(**file)) == (None, [])
    assert await service.save_artifact(**file, artifact=text("anew")) == 0


async def test_a_users_files_are_shared_by_that_users_sessions(service):
    await service.save_artifact(**ONE, filename="z", artifact=text("session"))
    await service.save_artifact(**ONE, filename="user:a", artifact=text("user"))
    await service.save_artifact(**ADA, filename="b", artifact=text("no session"))
    assert await service.list_artifact_keys(**ONE) == ["user:a", "user:b", "z"]
    assert await service.list_artifact_keys(**ADA) == ["user:a", "user:b"]
    assert await service.load_artifact(**ADA, session_id="two", filename="user:b") == text("no session")
    assert await service.load_artifact(**ADA, session_id="two", filename="z") is None
    assert await service.list_artifact_keys(**ONE | {"user_id": "bob"}) == []
    assert await service.list_artifact_keys(**ONE | {"app_name": "bank"}) == []


async def test_references_are_followed_within_the_scope_and_not_for_ever(service):
    await service.save_artifact(**ONE, filename="a", artifact=text("target"))
    await service.save_artifact(**ONE, filename="link", artifact=reference("a"))
    assert await service.load_artifact(**ONE, filename="link") == text("target")
    with pytest.raises(InputValidationError):
        await service.save_artifact(**ONE, filename="theirs", artifact=reference("a", user="bob"))
    await service.save_artifact(**ONE, filename="loop", artifact=reference("loop"))
    with pytest.raises(InputValidationError):
        await service.load_artifact(**ONE, filename="loop")


async def test_bad_input_is_refused(service):
    for scope in ({"user_id": ""}, {"session_id": "../two"}, {"app_name": "a\0"}):
        with pytest.raises(InputValidationError):
            await service.save_artifact(**ONE | scope, filename="a", artifact=text("x"))
    with pytest.raises(InputValidationError):
        await service.save_artifact(**ONE, filename="a", artifact=types.Part())


async def test_concurrent_saves_each_get_a_version(service):
    saves = (service.save_artifact(**ONE, filename="a", artifact=text(str(n))) for n in range(6))
    assert (
        sorted(await asyncio.gather(*saves))
        == await service.list_versions(**ONE, filename="a")
        == [*range(6)]
    )


async def test_a_rewind_restores_old_files_and_removes_new_ones(service):
    sessions = InMemorySessionService()
    session = await sessions.create_session(**ONE)
    for invocation, names in [("first", ["a"]), ("second", ["a", "b"])]:
        saved = {
            name: await service.save_artifact(**ONE, filename=name, artifact=text(invocation))
            for name in names
        }
        event = Event(author="desk", invocation_id=invocation, actions=EventActions(artifact_delta=saved))
        await sessions.append_event(session, event)
    runner = Runner(
        app_name="shop", agent=BaseAgent(name="desk"), session_service=sessions, artifact_service=service
    )
    await runner.rewind_async(user_id="ada", session_id="one", rewind_before_invocation_id="second")
    assert [await service.load_artifact(**ONE, filename=name) for name in "ab"] == [text("first"), None]


async def test_a_uri_names_the_space_and_its_partition(production, monkeypatch):
    space = production.make_space(scope=ADK_SCOPE, partition_key="tenant_id")
    monkeypatch.setenv("MEMSPACE_URL", production.url)
    monkeypatch.setenv("MEMSPACE_API_KEY", production.admin_key)
    a, b = (MemspaceArtifactService(uri=f"memspace://{space.slug}?tenant_id={name}") for name in "ab")
    await a.save_artifact(**ONE, filename="f", artifact=text("x"))
    assert (await a.list_artifact_keys(**ONE), await b.list_artifact_keys(**ONE)) == (["f"], [])
    with pytest.raises(ConfigurationError, match="MEMSPACE_URL"):
        MemspaceArtifactService(uri="memspace://localhost:8000/shop")
