"""Sends with aiohttp. Every client shares the connections of the event loop that it is called on."""

import asyncio
import atexit
import contextlib
import os
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

import aiohttp
from yarl import URL

from memspace._wire.protocol import CHUNK, CONNECT_TIMEOUT, Request, Response, Stream, failure
from memspace._wire.settings import Settings
from memspace.errors import ConnectionFailed

NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
LONGEST_HEADER = 1 << 17  # an artifact's metadata comes in one

Keeper = AsyncGenerator[aiohttp.ClientSession, None]
_pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, Keeper]] = {}


async def send(settings: Settings, request: Request) -> Response | ConnectionFailed:
    try:
        async with asyncio.timeout(None) as stall:
            return await _send(settings, request, stall)
    except (aiohttp.ClientError, TimeoutError) as error:
        return failure(settings, error, sent=not isinstance(error, NEVER_SENT))


async def _send(settings: Settings, request: Request, stall: asyncio.Timeout) -> Response:
    body = request.body
    async with (await _session()).request(
        request.method,
        URL(settings.origin + request.target, encoded=True),
        data=_Upload(body, stall, settings.timeout) if isinstance(body, Stream) else body,
        headers=request.headers,
        timeout=aiohttp.ClientTimeout(
            sock_connect=CONNECT_TIMEOUT, sock_read=settings.timeout + request.wait
        ),
        allow_redirects=False,
        ssl=settings.ssl_context or True,
    ) as answer:
        if request.sink is None or answer.status >= 300:
            return Response(answer.status, answer.headers, await answer.read())
        async for chunk in answer.content.iter_chunked(CHUNK):
            await asyncio.to_thread(request.sink.write, chunk)
        return Response(answer.status, answer.headers, b"")


@dataclass
class _Upload:
    stream: Stream
    stall: asyncio.Timeout  # aiohttp has no timeout for a server that stops reading
    patience: float

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # aiohttp itself resends a PUT that met a dead connection, and must not send just the rest.
        if not self.stream.rewind():
            raise aiohttp.ClientPayloadError("The connection broke, and the file cannot be read again.")
        while chunk := await asyncio.to_thread(self.stream.read):
            self.stall.reschedule(asyncio.get_running_loop().time() + self.patience)
            yield chunk
            self.stall.reschedule(None)


async def _session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _close_pools(only_dead=True)
        keeper = _keep(loop)
        _pools[loop] = await anext(keeper), keeper
    return _pools[loop][0]


async def _keep(loop: asyncio.AbstractEventLoop) -> Keeper:
    """Holds a loop's session. A loop that shuts down closes its async generators, and so the session."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # calls that `wait` must not make others queue
        cookie_jar=aiohttp.DummyCookieJar(),
        max_field_size=LONGEST_HEADER,
    ) as session:
        try:
            yield session
        finally:
            _pools.pop(loop, None)


def _close_pools(*, only_dead: bool = False) -> None:
    """For loops that were closed or left without that shutdown, as `run_until_complete` leaves them."""
    for loop in list(_pools):
        idle = loop.is_closed() or not (only_dead or loop.is_running())
        if not (idle and (pool := _pools.pop(loop, None))):
            continue
        if loop.is_closed():
            with contextlib.suppress(StopIteration):
                pool[1].aclose().send(None)  # nothing is left to wait for
        else:
            loop.run_until_complete(pool[1].aclose())


atexit.register(_close_pools)

# A child must neither use nor close its parent's connections, so it only keeps them from being collected.
_inherited: list[object] = []


def _disown_pools() -> None:
    _inherited.extend(_pools.values())
    _pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_pools)
