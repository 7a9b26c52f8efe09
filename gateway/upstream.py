"""Calls the space's provider. urllib3 takes a third less time and memory for this than httpx does."""

import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import urllib3
from django.conf import settings

from spaces.errors import ApiError
from spaces.lease import Lease
from spaces.models import Provider, Space
from summarizer.writers import provider_of

CONNECT_SECONDS = 10
LINGER_SECONDS = 0.1
PASSED_ON = ("content-type", "retry-after", "x-should-retry", "x-ratelimit-", "openai-processing-ms")
FAILURES = (urllib3.exceptions.HTTPError, OSError, ValueError)


class Target(NamedTuple):
    base_url: str
    api_key: str
    default_model: str


def failed(message: str) -> ApiError:
    return ApiError(503, "provider_failed", f"{message} Nothing was stored.", retry_after=1)


def _load(provider_id: int | None) -> Target:
    provider: Provider | None = provider_of(Space(provider_id=provider_id))
    if provider is None:
        message = "This space has no provider to forward to. Choose one in its settings, or set a default."
        raise ApiError(400, "no_provider", message)
    return Target(provider.base_url.rstrip("/"), provider.api_key, provider.default_model)


_targets = Lease(_load)


def target_of(space: Space) -> Target:
    return _targets.get(space.provider_id)


class Answer:
    """The provider's answer, with its body still to be read."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response
        self.status = response.status
        self.is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")

    def headers(self) -> list[tuple[str, str]]:
        given = [(name.lower(), value) for name, value in self._response.headers.items()]
        passed = [(name, value) for name, value in given if name.startswith(PASSED_ON)]
        passed += [("x-provider-request-id", value) for name, value in given if name == "x-request-id"]
        return [(name, value) for name, value in passed if value.isascii() and value.isprintable()]

    def pieces(self) -> Iterator[bytes]:
        try:
            while piece := self._response.read1(2**16):
                yield piece
        except FAILURES as error:
            raise failed(f"The provider's answer broke off ({type(error).__name__}).") from None

    def read(self) -> bytes:
        body = bytearray()
        for piece in self.pieces():
            body += piece
            if len(body) > settings.MAX_REQUEST_BYTES:
                raise failed(f"The provider's answer is larger than {settings.MAX_REQUEST_BYTES} bytes.")
        return bytes(body)

    def finish(self) -> None:
        """Reads the few bytes that end a stream, so that its connection can be used again."""
        if socket := getattr(self._response.connection, "sock", None):
            with suppress(*FAILURES):
                socket.settimeout(LINGER_SECONDS)
                self._response.read1(2**16)

    def close(self) -> None:
        """If the answer is still coming, this hangs up, so that the provider stops making it."""
        self._response.close()
        self._response.release_conn()


def send(target: Target, path: str, body: bytes | None = None) -> Answer:
    """No header of the caller's goes along, and a redirect is not followed."""
    headers = {"Content-Type": "application/json", "User-Agent": "memspace"}
    if target.api_key:
        headers["Authorization"] = f"Bearer {target.api_key}"
    try:
        response = _pool(target.base_url).urlopen(
            "GET" if body is None else "POST",
            target.base_url + path,
            body=body,
            headers=headers,
            redirect=False,
            preload_content=False,
        )
    except FAILURES as error:
        # Only the kind of error: its text may quote the provider's key or address.
        raise failed(f"The provider could not be reached ({type(error).__name__}).") from None
    return Answer(response)


@lru_cache(maxsize=64)
def _pool(base_url: str) -> urllib3.PoolManager:
    timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=settings.PROXY_TIMEOUT)
    options = {"maxsize": 128, "retries": False, "timeout": timeout}
    # HTTPS_PROXY only tunnels, but a proxy for plain HTTP would read the key and the conversation.
    tunnel = urllib.request.getproxies().get("https") if base_url.startswith("https:") else None
    if not tunnel or urllib.request.proxy_bypass(urlsplit(base_url).netloc):
        return urllib3.PoolManager(**options)  # type: ignore[arg-type]
    login = urllib3.util.parse_url(tunnel).auth
    headers = urllib3.make_headers(proxy_basic_auth=unquote(login) if login else None)
    return urllib3.ProxyManager(tunnel, proxy_headers=headers, **options)  # type: ignore[arg-type]
