"""Our ADK and OpenAI Agents adapters beside those frameworks' own PostgreSQL sessions, for `peers`.

Ours cross HTTP, and share the machine's cores with the server. Theirs talk to PostgreSQL directly.
"""

import asyncio
import gc
import itertools
import os
import statistics
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "client"))
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", NO_GCE_CHECK="true")

from agents.extensions.memory import SQLAlchemySession
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, DatabaseSessionService
from google.genai import types
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.wrk import CONNECTIONS, CONVERSATIONS, MESSAGES, Figures, Row, median, message, text
from memspace import AsyncMemspace
from memspace.adapters.adk import MemspaceSessionService
from memspace.adapters.openai_agents import MemspaceSession

TASKS = CONNECTIONS

Call = Callable[[int], Awaitable[Any]]  # given a conversation's number


def event(position: int) -> Event:
    content = types.Content(role="model" if position % 2 else "user", parts=[types.Part(text=text())])
    return Event(
        author="desk" if position % 2 else "user", invocation_id=f"i{position // 2}", content=content
    )


async def adk_calls(service: BaseSessionService) -> tuple[Call, Call]:
    """Appends and reads use different sessions, so that each read finds the same number of events."""
    app = uuid.uuid4().hex
    sessions = [await service.create_session(app_name=app, user_id=f"u{n}") for n in range(2 * CONVERSATIONS)]

    async def fill(task: int) -> None:
        for session in sessions[task:CONVERSATIONS:TASKS]:
            await service.append_events(session, [event(position) for position in range(MESSAGES)])

    async def append(number: int) -> None:
        session = sessions[CONVERSATIONS + number]
        await service.append_event(session, event(len(session.events)))

    async def read(number: int) -> None:
        session = await service.get_session(
            app_name=app, user_id=f"u{number}", session_id=sessions[number].id
        )
        assert session and len(session.events) == MESSAGES

    await asyncio.gather(*map(fill, range(TASKS)))
    return append, read


async def agents_calls(open_session: Callable[[str], Any]) -> tuple[Call, Call]:
    sessions = [open_session(uuid.uuid4().hex) for _ in range(2 * CONVERSATIONS)]
    positions = [itertools.count() for _ in range(CONVERSATIONS)]

    async def fill(task: int) -> None:
        for number in range(task, CONVERSATIONS, TASKS):
            await sessions[number].add_items([message(position) for position in range(MESSAGES)])
            await append(number)

    async def append(number: int) -> None:
        await sessions[CONVERSATIONS + number].add_items([message(next(positions[number]))])

    async def read(number: int) -> None:
        assert len(await sessions[number].get_items()) == MESSAGES

    await asyncio.gather(*map(fill, range(TASKS)))
    return append, read


async def load(call: Call, seconds: float) -> Figures:
    """Each task has conversations of its own, because ADK refuses a second writer."""
    durations: list[float] = []
    gc.collect()
    gc.freeze()  # or each side would pay to collect among the events that the other one holds
    start = time.perf_counter()

    async def task(first: int) -> None:
        for number in itertools.cycle(range(first, CONVERSATIONS, TASKS)):
            if (began := time.perf_counter()) > start + seconds:
                return
            await call(number)
            durations.append(1000 * (time.perf_counter() - began))

    await asyncio.gather(*map(task, range(TASKS)))
    percentiles = statistics.quantiles(durations, n=100, method="inclusive")
    return Figures(len(durations) / (time.perf_counter() - start), percentiles[49], percentiles[98])


async def compare(ours: Call, theirs: Call, seconds: float, rounds: int) -> list[Figures]:
    """Each side's median round, after a warm-up."""
    for call in (ours, theirs):
        await load(call, seconds / 3)
    results = [[await load(call, seconds) for call in (ours, theirs)] for _ in range(rounds)]
    return [median(side) for side in zip(*results, strict=True)]


async def agent_client(
    admin: AsyncMemspace, url: str, stack: AsyncExitStack, scope: list[str]
) -> AsyncMemspace:
    """A space that does not summarize, as the peers do not, and an ordinary key for it."""
    slug = f"adapters-{uuid.uuid4().hex[:8]}"
    await admin.spaces.create(slug=slug, scope=scope, summarize=False)
    stack.push_async_callback(admin.spaces.delete, slug)
    key = await admin.keys.create(name=slug, spaces=[slug], permissions=["read", "write"])
    stack.push_async_callback(admin.keys.delete, key["id"])
    return AsyncMemspace(url, key["key"], space=slug, retries=0)


async def _measure(url: str, admin_key: str, database_url: str, seconds: float, rounds: int) -> list[Row]:
    admin = AsyncMemspace(url, admin_key, timeout=600)
    engine = create_async_engine(f"postgresql+asyncpg://{database_url.partition('://')[2]}", pool_size=TASKS)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(engine.dispose)
        adk = await agent_client(admin, url, stack, ["app_name", "user_id", "session_id"])
        agents = await agent_client(admin, url, stack, ["thread_id"])
        await SQLAlchemySession("tables", engine=engine, create_tables=True).get_items()
        adk_append, adk_read = zip(
            await adk_calls(MemspaceSessionService(adk)),
            await adk_calls(DatabaseSessionService(db_engine=engine)),
            strict=True,
        )
        agents_append, agents_read = zip(
            await agents_calls(lambda name: MemspaceSession(name, agents)),
            await agents_calls(lambda name: SQLAlchemySession(name, engine=engine)),
            strict=True,
        )
        return [
            Row(name, peer, *await compare(*calls, seconds, rounds), goal)
            for name, peer, calls, goal in [
                ("ADK append_event", "DatabaseSessionService", adk_append, 2),
                ("ADK get_session", "DatabaseSessionService", adk_read, 2),
                ("Agents add_items", "SQLAlchemySession", agents_append, 2),
                ("Agents get_items", "SQLAlchemySession", agents_read, None),
            ]
        ]


def measure(url: str, admin_key: str, database_url: str, seconds: float = 3, rounds: int = 3) -> list[Row]:
    """`url` is a running Memspace. The peers make their tables in PostgreSQL, at `database_url`."""
    try:
        return asyncio.run(_measure(url, admin_key, database_url, seconds, rounds))
    finally:
        gc.unfreeze()
