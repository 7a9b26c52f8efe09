"""Spaces, keys, providers, flows and agents, for a key with the `admin` permission."""

from typing import Any, Generic, TypeVar

from memspace._wire.handle import Handle, Mode, Pages, listing, operation, segment
from memspace._wire.protocol import Steps

Record = TypeVar("Record")
Created = TypeVar("Created")
ANY: Any = dict[str, Any]  # records stay dictionaries, so that a newer server's fields come through


class Resource(Handle[Mode], Generic[Mode, Record, Created]):
    """Records are found by slug, and keys by id."""

    _idempotent = False

    def list(self) -> Pages[Mode, Record]:
        return listing(self, ANY, "")

    @operation
    def create(self, /, **fields: Any) -> Steps[Created]:
        return self._call(ANY, "POST", "", fields)

    @operation
    def get(self, slug: str | int, /) -> Steps[Record]:
        return self._call(ANY, "GET", segment(slug, "slug"))

    @operation
    def update(self, slug: str | int, /, **fields: Any) -> Steps[Record]:
        return self._call(ANY, "PATCH", segment(slug, "slug"), fields)

    @operation
    def delete(self, slug: str | int, /) -> Steps[None]:
        return self._do("DELETE", segment(slug, "slug"))
