"""Key-value memory, and chat bindings."""

from typing import Any, Literal

from msgspec import Struct

from memspace._wire.handle import Handle, Mode, Page, Pages, given, operation
from memspace._wire.protocol import Steps, escape
from memspace.errors import ConfigurationError
from memspace.types import Binding, MemoryItem

MemoryType = Literal["session", "long_term"]
PAGE_SIZE = 100


class _Found(Struct):
    status: str
    output: Any = None


class _Listed(Struct):
    output: list[MemoryItem] | None = None
    next_cursor: str | None = None


class _Unbound(Struct):
    existed: bool


class Memory(Handle[Mode]):
    def __init__(self, space: Handle[Mode], memory_id: str, type: MemoryType, run_id: str | None) -> None:
        super().__init__(space._transport, f"{space._path}/memory", space._params)
        self._address = given(memory_id=memory_id, type=type, run_id=run_id)

    @operation
    def put(
        self, key: str, value: Any, *, ttl_seconds: float | None = None, merge: bool = False
    ) -> Steps[None]:
        """`merge` merges objects deeply, and replaces arrays."""
        body = given(**self._address, key=key, ttl_seconds=ttl_seconds, merge=merge)
        return self._do("PUT", "", body | {"value": value})

    @operation
    def get(self, key: str, default: Any = None) -> Steps[Any]:
        found = yield from self._call(_Found, "GET", key=_one(key), **self._address)
        return found.output if found.status == "found" else default

    def items(self) -> Pages[Mode, MemoryItem]:
        def fetch(previous: Page[MemoryItem] | None, count: int) -> Steps[Page[MemoryItem]]:
            cursor = previous and previous.next_cursor
            found = yield from self._call(_Listed, "GET", limit=PAGE_SIZE, cursor=cursor, **self._address)
            return Page(found.output or [], found.next_cursor is not None, found.next_cursor)

        return Pages(self._transport, fetch)

    @operation
    def delete(self, key: str) -> Steps[None]:
        return self._do("DELETE", key=_one(key), **self._address)

    @operation
    def clear(self) -> Steps[None]:
        return self._do("DELETE", key="*", **self._address)


def _one(key: str) -> str:
    if not isinstance(key, str) or key == "*":
        raise ConfigurationError(f"{key!r} is not one key. For all keys, use items() or clear().")
    return key


class Bindings(Handle[Mode]):
    """Which chat a caller's session belongs to, for as long as it keeps being used."""

    @operation
    def put(self, session_id: str, chat_id: str, *, duration_minutes: float | None = None) -> Steps[None]:
        body = given(chat_id=chat_id, duration_minutes=duration_minutes)
        return self._do("PUT", f"/{escape(session_id)}", body)

    @operation
    def get(self, session_id: str, *, duration_minutes: float | None = None) -> Steps[Binding]:
        """Reading renews the binding."""
        return self._call(Binding, "GET", f"/{escape(session_id)}", duration_minutes=duration_minutes)

    @operation
    def delete(self, session_id: str) -> Steps[bool]:
        """Whether there was one."""
        return (yield from self._call(_Unbound, "DELETE", f"/{escape(session_id)}")).existed
