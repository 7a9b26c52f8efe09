"""Versioned files, kept with a conversation or, if the name starts with `user:`, with its user."""

import json
from collections.abc import Mapping
from typing import IO, Any

from msgspec import Struct

from memspace._wire.handle import Handle, Mode, Pages, listing, operation, or_none
from memspace._wire.protocol import Steps, Stream, escape, to_json
from memspace.errors import ConfigurationError
from memspace.types import Artifact, ArtifactInfo

METADATA, VERSION = "X-Artifact-Metadata", "X-Artifact-Version"


class _Saved(Struct):
    version: int


class Artifacts(Handle[Mode]):
    @operation
    def put(
        self,
        name: str,
        data: bytes | IO[bytes],
        *,
        content_type: str = "application/octet-stream",
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[int]:
        """Save a new version and give its number, from 0. A file is streamed from where it stands."""
        if not (content_type.isascii() and content_type.isprintable()):
            raise ConfigurationError(f"{content_type!r} is not a content type.")
        request = self._request("PUT", _path_of(name), None, idempotency_key)
        request.headers["Content-Type"] = content_type
        if metadata:
            request.headers[METADATA] = json.dumps(json.loads(to_json(metadata)))  # headers are ASCII
        request.attach(data)
        return (yield from self._send(request)).parse(_Saved).version

    @operation
    def get(
        self, name: str, *, version: int | None = None, into: IO[bytes] | None = None
    ) -> Steps[Artifact | None]:
        """The newest version by default. With `into`, the content is streamed into that file."""
        request = self._request("GET", _path_of(name), version=version)
        request.sink = None if into is None else Stream(into)
        if (answer := (yield from or_none(self._send(request)))) is None:
            return None
        headers = answer.headers
        metadata = json.loads(headers.get(METADATA, "{}"))
        return Artifact(answer.body, int(headers[VERSION]), headers["Content-Type"], metadata)

    def list(self, name: str | None = None) -> Pages[Mode, ArtifactInfo]:
        return listing(self, ArtifactInfo, "/artifacts", name=name)

    @operation
    def delete(self, name: str) -> Steps[None]:
        """Every version. Silent if there is none."""
        return self._do("DELETE", _path_of(name))


def _path_of(name: str) -> str:
    if not name:
        raise ConfigurationError("An artifact needs a name.")
    return f"/artifacts/{escape(name)}"
