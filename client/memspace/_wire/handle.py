"""The base of every object that makes calls, and the decorator that makes one method both sync and async."""

from __future__ import annotations

import functools
import os
import types
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload
from uuid import UUID

import msgspec

from memspace._wire.protocol import Request, Response, Steps, T, escape, exchange, query_string, to_json
from memspace._wire.settings import API_ROOT
from memspace.errors import ConfigurationError, NotFound

if TYPE_CHECKING:
    from memspace._wire.awaiting import Awaiting
    from memspace._wire.blocking import Blocking

Mode = TypeVar("Mode", bound="Blocking | Awaiting")
P = ParamSpec("P")
ScopeValue = str | int | UUID


class Handle(Generic[Mode]):
    """A place in the API: a path, and the parameters that every call there carries."""

    _idempotent = True  # writes under a space take an idempotency key; administration does not

    def __init__(self, transport: Mode, path: str, params: Mapping[str, ScopeValue]) -> None:
        self._transport = transport
        self._path = path
        self._params = scope_of(params)
        self._query = query_string(self._params)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._path}{'?' if self._query else ''}{self._query}>"

    def _request(
        self, method: str, path: str = "", json: Any = None, key: str | None = None, /, **options: Any
    ) -> Request:
        settings = self._transport.settings
        headers = {"Authorization": f"Bearer {settings.key}"}
        if method != "GET" and self._idempotent:
            headers["Idempotency-Key"] = os.urandom(16).hex() if key is None else escape(key)
        query = "&".join(filter(None, (self._query, query_string(options)))) if options else self._query
        target = f"{settings.prefix}{API_ROOT}{self._path}{path}{'?' if query else ''}{query}"
        request = Request(method, target, headers)
        if json is not None:
            headers["Content-Type"] = "application/json"
            request.attach(to_json(json))
        return request

    def _send(self, request: Request) -> Steps[Response]:
        return exchange(request, self._transport.settings)

    def _call(
        self,
        kind: type[T],
        method: str,
        path: str = "",
        json: Any = None,
        key: str | None = None,
        /,
        **options: Any,
    ) -> Steps[T]:
        return (yield from self._send(self._request(method, path, json, key, **options))).parse(kind)

    def _do(self, method: str, path: str = "", json: Any = None, /, **options: Any) -> Steps[None]:
        yield from self._send(self._request(method, path, json, None, **options))


class operation(Generic[P, T]):
    """A generator method that blocks on a sync client and is awaited on an async one.

    Read from the class, it is the plain generator function, so that one call can `yield from` another.
    """

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @functools.wraps(steps)
        def call(handle: Handle[Any], /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return handle._transport.drive(steps(handle, *args, **kwargs))

        self._steps, self._call = steps, call

    @overload
    def __get__(self, handle: None, owner: type) -> Callable[Concatenate[Any, P], Steps[T]]: ...
    @overload
    def __get__(self, handle: Handle[Blocking], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, handle: Handle[Awaiting], owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, handle: Any, owner: type) -> Any:
        return self._steps if handle is None else types.MethodType(self._call, handle)


class Page(msgspec.Struct, Generic[T]):
    data: list[T]
    has_more: bool = False
    next_cursor: str | None = None


# Given the page before it (None at first) and the number of items so far, fetches the next page.
Fetch = Callable[[Page[T] | None, int], Steps[Page[T]]]


class Pages(Handle[Mode], Generic[Mode, T]):
    """A list that is fetched as it is read, with `for` or `async for`. `all()` reads the whole of it."""

    def __init__(self, transport: Mode, fetch: Fetch[T]) -> None:
        self._transport, self._fetch = transport, fetch

    def __repr__(self) -> str:
        return "<Pages: loop over it, or call all()>"

    def __iter__(self: Pages[Blocking, T]) -> Iterator[T]:
        page, count = None, 0
        while page is None or page.has_more:
            page = self._transport.drive(self._fetch(page, count))
            count += len(page.data)
            yield from page.data

    async def __aiter__(self: Pages[Awaiting, T]) -> AsyncIterator[T]:
        page, count = None, 0
        while page is None or page.has_more:
            page = await self._transport.drive(self._fetch(page, count))
            count += len(page.data)
            for item in page.data:
                yield item

    @operation
    def all(self) -> Steps[list[T]]:
        return self._all()

    def _all(self) -> Steps[list[T]]:
        page = yield from self._fetch(None, 0)
        items = list(page.data)
        while page.has_more:
            page = yield from self._fetch(page, len(items))
            items += page.data
        return items


def listing(handle: Handle[Mode], kind: type[T], path: str, /, **options: Any) -> Pages[Mode, T]:
    def fetch(previous: Page[T] | None, count: int) -> Steps[Page[T]]:
        cursor = previous and previous.next_cursor
        return handle._call(Page[kind], "GET", path, cursor=cursor, **options)  # type: ignore[valid-type]

    return Pages(handle._transport, fetch)


def or_none(steps: Steps[T]) -> Steps[T | None]:
    """None for a thing that is missing. A missing space is still an error."""
    try:
        return (yield from steps)
    except NotFound as error:
        if error.code == "space_not_found":
            raise
        return None


def scope_of(params: Mapping[str, ScopeValue]) -> dict[str, str]:
    """Refuses None: dropped, it would widen a filter, and sent as "None" it would be shared by everyone."""
    for name, value in params.items():
        if not isinstance(value, ScopeValue) or isinstance(value, bool):
            raise ConfigurationError(f"{name} must be a string, an integer or a UUID, not {value!r}.")
    return {name: str(value) for name, value in params.items()}


def segment(value: ScopeValue, name: str) -> str:
    """One step of a path. The server reads %2F as a slash, so a slash here could name another route."""
    text = scope_of({name: value})[name]
    if "/" in text or text in ("", ".", ".."):
        raise ConfigurationError(f"{text!r} is not a valid {name}.")
    return f"/{escape(text)}"


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
