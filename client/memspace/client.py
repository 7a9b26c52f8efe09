"""The two entry points. They hold settings only: connections are shared, and need no closing."""

import ssl
from typing import Any, ClassVar

from memspace._wire.awaiting import Awaiting
from memspace._wire.blocking import Blocking
from memspace._wire.handle import Mode, ScopeValue, segment
from memspace._wire.settings import default_space, read_settings
from memspace.admin import Resource
from memspace.errors import ConfigurationError
from memspace.space import Space
from memspace.types import AgentRecord, FlowRecord, KeyRecord, NewKeyRecord, ProviderRecord, SpaceRecord


class Client(Space[Mode]):
    """The server, and also its default space."""

    _mode: ClassVar[Any]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        space: str | None = None,
        timeout: float = 30,
        retries: int = 4,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        """`url`, `key` and `space` default to MEMSPACE_URL, MEMSPACE_API_KEY and MEMSPACE_SPACE."""
        self._transport = transport = self._mode(read_settings(url, key, timeout, retries, ssl_context))
        self._slug = default_space() if space is None else space
        self._params, self._query = {}, ""
        self.spaces: Resource[Mode, SpaceRecord, SpaceRecord] = Resource(transport, "/spaces", {})
        self.keys: Resource[Mode, KeyRecord, NewKeyRecord] = Resource(transport, "/keys", {})
        self.providers: Resource[Mode, ProviderRecord, ProviderRecord] = Resource(transport, "/providers", {})
        self.flows: Resource[Mode, FlowRecord, FlowRecord] = Resource(transport, "/flows", {})
        self.agents: Resource[Mode, AgentRecord, AgentRecord] = Resource(transport, "/agents", {})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._transport.settings.origin} space={self._slug!r}>"

    def space(self, slug: str | None = None, **params: ScopeValue) -> Space[Mode]:
        """A space, with parameters that go on every call, such as the partition or a `user_id`."""
        return Space(self._transport, self._path if slug is None else _path_of(slug), params)

    @property
    def _path(self) -> str:  # type: ignore[override]  # so that a client for administration needs no space
        return _path_of(self._slug)


def _path_of(slug: str) -> str:
    if not slug:
        raise ConfigurationError("No space: pass its slug as space=, or set MEMSPACE_SPACE.")
    return f"/spaces{segment(slug, 'space')}"


class Memspace(Client[Blocking]):
    """Safe to share between threads."""

    _mode = Blocking


class AsyncMemspace(Client[Awaiting]):
    """The same calls, awaited. Safe to share between event loops."""

    _mode = Awaiting
