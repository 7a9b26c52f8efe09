"""What the two services share: being made from code, or by ADK's registry from a URI."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from memspace._wire.awaiting import Awaiting
from memspace.adapters._address import open_space
from memspace.errors import ConfigurationError
from memspace.space import Space


def space_for(space: str | Space[Any] | None, uri: str | None) -> Space[Awaiting]:
    """The URI is `memspace://SLUG?tenant_id=acme`. The server and key stay out of the command line."""
    if uri is None:
        return open_space(Awaiting, space)
    parts = urlsplit(uri)
    if parts.path.strip("/") or not {":", "@"}.isdisjoint(parts.netloc):
        raise ConfigurationError(
            "Write the URI as memspace://SLUG, and set MEMSPACE_URL and MEMSPACE_API_KEY."
        )
    found = open_space(Awaiting, parts.netloc or None)
    return Space(found._transport, found._path, dict(parse_qsl(parts.query, keep_blank_values=True)))
