"""The `openai` client, cut off from the environment. Importing this is slow, so `model` does it on demand."""

import logging
import threading
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import httpx2
import openai

MAX_ANSWER = 8_000_000  # bytes

# OPENAI_LOG=debug would write conversations to the log.
logging.getLogger("openai").setLevel(logging.WARNING)

_this_call = threading.local()
_making = threading.Lock()


class Unreachable(Exception):
    """No HTTP answer came, or no whole one."""


class Client(openai.OpenAI):
    """Sends the provider's key, if it has one, and no header from an OPENAI_* variable."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "memspace"}

    def _validate_headers(self, headers: Any, custom_headers: Any) -> None:
        """Local servers need no key."""


class BoundedBody(httpx2.SyncByteStream):
    def __init__(self, body: Any, deadline: float) -> None:
        self.body, self.deadline = body, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self.body:
            size += len(chunk)
            if size > MAX_ANSWER:
                raise httpx2.ReadError(f"the answer is over {MAX_ANSWER:,} bytes")
            if time.monotonic() > self.deadline:
                raise httpx2.ReadTimeout("the answer came too slowly")
            yield chunk

    def close(self) -> None:
        self.body.close()


def _bound(response: httpx2.Response) -> None:
    if deadline := getattr(_this_call, "deadline", 0):
        response.stream = BoundedBody(response.stream, deadline)


def client(base_url: str, api_key: str, timeout: float) -> openai.OpenAI:
    with _making:  # or a burst of first folds would each load the certificates, for a client of its own
        return _client(base_url, api_key, timeout)


@lru_cache(maxsize=64)
def _client(base_url: str, api_key: str, timeout: float) -> openai.OpenAI:
    http = httpx2.Client(
        follow_redirects=False,
        # HTTPS_PROXY only tunnels, but a proxy for plain HTTP would read the key and the conversation.
        trust_env=base_url.startswith("https:"),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=128),
        event_hooks={"response": [_bound]},
    )
    made = Client(
        base_url=base_url,
        api_key=api_key,
        admin_api_key="",
        organization="",
        project="",
        webhook_secret="",
        timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
        max_retries=0,
        http_client=http,
        _enforce_credentials=False,
    )
    made._custom_headers = {}
    return made


def send(to: openai.OpenAI, path: str, body: dict[str, Any] | None, deadline: float) -> httpx2.Response:
    """One request, whatever its status. It must have a thread to itself, which keeps the deadline."""
    _this_call.deadline = deadline
    options: Any = {"security": {"bearer_auth": True}}
    try:
        if body is None:
            return to.get(path, cast_to=httpx2.Response, options=options)
        return to.post(path, cast_to=httpx2.Response, body=body, options=options)
    except openai.APIStatusError as error:
        return error.response
    except (openai.APITimeoutError, httpx2.TimeoutException) as error:
        raise TimeoutError from error
    except (openai.OpenAIError, httpx2.HTTPError, ValueError) as error:
        raise Unreachable(str(error.__cause__ or error)) from error
