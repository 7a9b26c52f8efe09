"""Where the server is, and how patiently to call it."""

import os
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from memspace.errors import ConfigurationError

DEFAULT_URL = "http://127.0.0.1:8000"
API_ROOT = "/api/v1"


@dataclass(frozen=True, slots=True)
class Settings:
    origin: str
    prefix: str  # the path that a reverse proxy serves Memspace under
    key: str = field(repr=False)
    timeout: float
    retries: int
    ssl_context: ssl.SSLContext | None


def read_settings(
    url: str | None, key: str | None, timeout: float, retries: int, ssl_context: ssl.SSLContext | None
) -> Settings:
    origin, prefix = _split(_setting(url, "MEMSPACE_URL") or DEFAULT_URL)
    key = _setting(key, "MEMSPACE_API_KEY")
    if not key:
        raise ConfigurationError("No access key: pass key=, or set MEMSPACE_API_KEY.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigurationError("The access key holds a character that no key has. Copy it again.")
    if timeout <= 0 or retries < 0:
        raise ConfigurationError("timeout must be above 0, and retries 0 or more.")
    return Settings(origin, prefix, key, timeout, retries, ssl_context)


def default_space() -> str:
    return _setting(None, "MEMSPACE_SPACE")


def _setting(given: str | None, variable: str) -> str:
    return (os.environ.get(variable, "") if given is None else given).strip()


def _split(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or parts.query or parts.fragment:
        raise ConfigurationError(f"The server's URL must look like {DEFAULT_URL}, with no user or query.")
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/").removesuffix(API_ROOT)
